// Shows a card over the view that it was opened from. The address names it, as `?card=ID`.

import { fetchPart, refresh } from "./live.js";
import { loaded } from "./morph.js";
import { offline, toast } from "./toast.js";

const drawer = /** @type {HTMLDialogElement} */ (document.getElementById("drawer"));
/** The cards that have been open, so that what was typed in one is there when it is opened again. */
const opened = /** @type {Map<string, HTMLElement>} */ (new Map());

const named = () => new URLSearchParams(location.search).get("card");

/**
 * An open drawer is one step in the history, so Back closes it, and does not open it again.
 * @param {string | null} id
 */
function name(id) {
  if (id === named()) return;
  const address = new URL(location.href);
  if (id) address.searchParams.set("card", id);
  else address.searchParams.delete("card");
  if (!named()) history.pushState("drawer", "", address);
  else if (!id && history.state === "drawer") history.back();
  else history.replaceState(history.state, "", address);
}

async function follow() {
  const id = named();
  if (!id) return drawer.close();
  const source = `cards/${encodeURIComponent(id)}`;
  const kept = opened.get(id)?.querySelector("[data-changed]") ? opened.get(id) : undefined;
  const card = kept ?? (await fetchPart(source, "card").catch(() => offline));
  if (id !== named()) return undefined;
  if (typeof card === "string") {
    toast(card, "bad");
    return name(null);
  }
  card.dataset.src = source;
  loaded.add(card);
  opened.set(id, card);
  drawer.querySelector("#card")?.remove();
  drawer.prepend(card);
  drawer.showModal();
  drawer.scrollTop = 0;
  Object.assign(card, { tabIndex: -1 }).focus({ preventScroll: true });
  return kept || "every" in card.dataset ? refresh() : undefined;
}

export function start() {
  // A card's own page has the same ids in it as the drawer would, so there its links are plain ones.
  if (document.getElementById("card")) return;
  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a[data-card]") : null;
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.defaultPrevented) return;
    event.preventDefault();
    name(link.getAttribute("data-card"));
    void follow();
  });
  drawer.addEventListener("close", () => name(null));
  addEventListener("popstate", follow);
  if (named()) void follow();
}
