// Starts the page's parts, and handles what every view has: filters, dialogs, menus and shortcuts.

import * as board from "./board.js";
import * as drawer from "./drawer.js";
import * as forms from "./forms.js";
import * as live from "./live.js";
import { toast } from "./toast.js";

/** @param {string} id */
function open(id) {
  const dialog = document.getElementById(id);
  if (!(dialog instanceof HTMLDialogElement)) return;
  dialog.showModal();
  dialog.addEventListener("done", () => dialog.close(), { once: true });
}

/** @param {MouseEvent} event */
function click({ target }) {
  if (!(target instanceof Element)) return;
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target)) menu.removeAttribute("open");
  }
  const button = /** @type {HTMLElement | null} */ (target.closest("button"));
  const { open: dialog, close, unfold, copy, done = "" } = button?.dataset ?? {};
  if (dialog) open(dialog);
  if (close !== undefined) target.closest("dialog")?.close();
  if (copy) void navigator.clipboard?.writeText(copy).then(() => toast(done, "good"));
  const fold = unfold ? document.getElementById(unfold) : null;
  if (fold?.toggleAttribute("open")) fold.querySelector("input")?.focus();
}

/** @param {KeyboardEvent} event */
function key(event) {
  const menu = document.querySelector("details.menu[open]");
  const isTyping = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key === "Escape" && menu) menu.removeAttribute("open");
  else if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  else if (event.key === "c") open("new-card");
  else if (event.key === "/" && document.getElementById("search")) document.getElementById("search")?.focus();
  else return;
  event.preventDefault();
}

let pause = 0;

/**
 * A filter lives in the address, so that a reload or a link shows the same.
 * @param {Event} event
 */
function filter({ target: field }) {
  if (!(field instanceof HTMLInputElement || field instanceof HTMLSelectElement) || !("filter" in field.dataset)) return;
  const address = new URL(location.href);
  const isOff = field instanceof HTMLInputElement && field.type === "checkbox" && !field.checked;
  if (isOff || field.value.trim() === "") address.searchParams.delete(field.name);
  else address.searchParams.set(field.name, field.value.trim());
  address.searchParams.delete("skip");
  history.replaceState(null, "", address);
  clearTimeout(pause);
  pause = setTimeout(live.refresh, 120);
}

document.addEventListener("click", click);
document.addEventListener("keydown", key);
document.addEventListener("input", filter);
// A press on the backdrop closes a dialog. A click would also count a drag that began inside it.
document.addEventListener("pointerdown", ({ target, clientX: x, clientY: y }) => {
  if (!(target instanceof HTMLDialogElement)) return;
  const { left, right, top, bottom } = target.getBoundingClientRect();
  if (x < left || x > right || y < top || y > bottom) target.close();
});
for (const part of [forms, live, drawer, board]) part.start();
