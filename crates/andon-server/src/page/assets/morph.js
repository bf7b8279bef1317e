// Brings a part of the page up to date by changing only what differs, so that focus, scroll,
// selections and open menus stay. A form that someone has typed in is never changed or removed, and
// nor is an element marked `data-own`, which the script fills.

/** The lazily loaded parts that have their content, which they keep up to date themselves. */
export const loaded = new WeakSet();

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

/**
 * The value that the server gave.
 * @param {Field} field
 */
function given(field) {
  if (!(field instanceof HTMLSelectElement)) return field.defaultValue;
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
}

/** @param {Field} field */
export function isChanged(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.value !== given(field).replaceAll(/\r\n?/g, "\n");
}

/** @param {Element} form */
export function fieldsOf(form) {
  return /** @type {Field[]} */ ([...form.querySelectorAll("input[name], textarea[name], select[name]")]);
}

/** @param {Node} node */
function isDraft(node) {
  return node instanceof HTMLFormElement && fieldsOf(node).some(isChanged);
}

/** @param {Node} node */
function holdsDraft(node) {
  return node instanceof Element && [node, ...node.querySelectorAll("form")].some(isDraft);
}

/**
 * @param {Element} old
 * @param {Element} fresh It is used up.
 */
export function morph(old, fresh) {
  const around = [];
  for (let element = document.activeElement; element; element = element.parentElement) around.push(element);
  update(old, fresh, new Map([...old.querySelectorAll("[id]")].map((element) => [element.id, element])));
  // Moving an element takes the focus from it. If it is gone, the keyboard goes on from where it was.
  const focused = around.find((element) => element.isConnected);
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    if (focused.tabIndex < 0) focused.tabIndex = -1;
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 * @param {Map<string, Element>} known The old elements that have an id, wherever they are.
 */
function update(old, fresh, known) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (isDraft(old)) {
    renewVersion(old, fresh);
  } else if (!old.hasAttribute("data-own") && !keepsItself(old, fresh)) {
    copyAttributes(old, fresh);
    updateChildren(old, fresh, known);
    // A field that was typed in and put back no longer follows the server by itself.
    if (old instanceof HTMLFormElement) for (const field of fieldsOf(old).filter(isChanged)) field.value = given(field);
  }
}

/**
 * An edit goes on naming the version that the person saw if someone else has changed the same
 * field, so that it is refused. Once they have been told, they may save over it.
 * @param {Element} form
 * @param {Element} fresh
 */
function renewVersion(form, fresh) {
  const twins = fieldsOf(fresh);
  const clashes = fieldsOf(form).some((field, place) => isChanged(field) && given(field) !== given(twins[place] ?? field));
  if (clashes && !form.hasAttribute("data-refused")) return;
  form.setAttribute("data-send", fresh.getAttribute("data-send") ?? "{}");
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function keepsItself(old, fresh) {
  if (!fresh.hasAttribute("data-src")) return false;
  if (old.getAttribute("data-src") !== fresh.getAttribute("data-src")) loaded.delete(old);
  return loaded.has(old);
}

/** What the browser or the script sets, and the server knows nothing of. */
const OWN_ATTRIBUTES = new Set(["open", "data-src", "data-over", "data-settling", "tabindex", "aria-busy"]);

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

/**
 * What two elements without an id must share to be the same one.
 * @param {Node} node
 */
function kind(node) {
  if (!(node instanceof Element)) return node.nodeName;
  return [node.nodeName, node.classList[0], node.getAttribute("data-post"), node.getAttribute("name")].join();
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @param {Map<string, Element>} known
 */
function updateChildren(old, fresh, known) {
  const unnamed = Map.groupBy([...old.childNodes].filter((node) => !(node instanceof Element && node.id)), kind);
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = child instanceof Element && child.id ? known.get(child.id) : unnamed.get(kind(child))?.shift();
    if (twin?.nodeName !== child.nodeName) return adopt(child, known);
    update(twin, child, known);
    return twin;
  });
  const staying = new Set(wanted);
  for (const node of Array.from(old.childNodes)) {
    if (staying.has(node) || (node instanceof Element && node.hasAttribute("data-own"))) continue;
    if (node instanceof Element && holdsDraft(node)) node.setAttribute("data-gone", "");
    else node.remove();
  }
  let next = old.firstChild;
  for (const node of wanted) {
    while (next && !staying.has(next)) next = next.nextSibling;
    if (node === next) next = node.nextSibling;
    else old.insertBefore(node, next);
  }
}

/**
 * A new element may be a new place for old ones, and for the drafts in them.
 * @param {ChildNode} node
 * @param {Map<string, Element>} known
 */
function adopt(node, known) {
  if (!(node instanceof Element)) return node;
  for (const inner of node.querySelectorAll("[id]")) {
    const twin = known.get(inner.id);
    if (twin?.nodeName !== inner.nodeName || !node.contains(inner)) continue;
    inner.replaceWith(twin);
    update(twin, inner, known);
  }
  return node;
}
