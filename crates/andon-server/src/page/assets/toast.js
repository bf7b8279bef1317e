// Short messages about what a person has just done.

const MOST = 3;
const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));

/** What to say when a request got no reply. */
export const offline = toasts.dataset.offline ?? "";

/**
 * @param {string} text
 * @param {"good" | "bad"} tone
 */
export function toast(text, tone) {
  // Whatever is outside an open dialog is covered by it, and is not read aloud.
  const host = document.querySelector("dialog[open]") ?? document.body;
  if (toasts.parentElement !== host) host.append(toasts);
  const line = Object.assign(document.createElement("p"), { className: tone, role: tone === "bad" ? "alert" : "status" });
  // A first word that is an id or a key stays as it is.
  line.textContent = text.replace(/^\p{Ll}(?=[\p{L}']* )/u, (letter) => letter.toUpperCase());
  line.addEventListener("click", () => getSelection()?.isCollapsed && line.remove());
  toasts.append(line);
  if (toasts.childElementCount > MOST) toasts.firstElementChild?.remove();
  setTimeout(() => line.remove(), tone === "bad" ? 15_000 : 4_000);
}

document.addEventListener("close", () => document.body.append(toasts), true);
