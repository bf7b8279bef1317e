// Sends forms and buttons as requests to the API. The server has put the address in `data-post`
// and the fixed fields in `data-send`; this adds what the person typed.

import { hasDrafts, refresh } from "./live.js";
import { fieldsOf, isChanged } from "./morph.js";
import { offline, toast } from "./toast.js";

/** @typedef {Record<string, unknown>} Fields */

/** A write needs this beside the cookie. Signing in leaves it in the address, after the `#`. */
const KEY = `andon-key ${document.baseURI}`;
if (location.hash.startsWith("#key=")) {
  localStorage.setItem(KEY, location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname + location.search);
}

/**
 * Gives the reply, or nothing once the person has been told why there is none.
 * @param {string} address
 * @param {Fields} fields
 * @returns {Promise<Fields | undefined>}
 */
export async function post(address, fields) {
  try {
    const reply = await fetch(address, {
      method: "POST",
      headers: { "content-type": "application/json", "x-andon-key": localStorage.getItem(KEY) ?? "" },
      body: JSON.stringify(fields),
      signal: AbortSignal.timeout(120_000),
    });
    const json = await reply.json();
    if (reply.ok) return json;
    toast(json.error.message, "bad");
  } catch {
    toast(offline, "bad");
  }
  return undefined;
}

/** @param {import("./morph.js").Field} field */
function valueOf(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked;
  if (field.type === "number") return Number(field.value);
  return "list" in field.dataset ? field.value.split(/[\s,]+/).filter(Boolean) : field.value;
}

/** @param {HTMLFormElement} form */
function typedIn(form) {
  const given = fieldsOf(form).filter((field) => ("edit" in form.dataset ? isChanged(field) : field.value !== ""));
  const fields = Object.fromEntries(given.map((field) => [field.name, valueOf(field)]));
  if (!("keyed" in form.dataset)) return fields;
  form.dataset.key ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  return { ...fields, idempotency_key: form.dataset.key };
}

/**
 * @param {HTMLElement} sender A form, or a button with a request of its own.
 * @param {Fields} typed
 * @param {HTMLFormElement | null} form The form that it came from.
 */
async function send(sender, typed, form) {
  const { post: address = "", send: fixed = "{}", confirm: question, done, then } = sender.dataset;
  const busy = form ?? sender;
  if (busy.ariaBusy || sender.closest("[data-settling]") || (question && !confirm(question))) return;
  busy.ariaBusy = "true";
  const box = form?.querySelector("textarea");
  const sent = box?.value ?? "";
  const reply = await post(address, { ...JSON.parse(fixed), ...typed });
  busy.ariaBusy = null;
  sender.closest("details.menu")?.removeAttribute("open");
  form?.toggleAttribute("data-refused", !reply);
  if (reply) {
    const since = box && box.value !== sent ? box.value : "";
    form?.reset();
    if (then) return location.assign(then);
    // What was typed while the reply was on its way is the start of the next text.
    if (box && since) box.value = since.startsWith(sent) && !box.defaultValue ? since.slice(sent.length).trimStart() : since;
    box?.dispatchEvent(new Event("input", { bubbles: true }));
    form?.closest("dialog.sheet")?.dispatchEvent(new Event("done"));
    // What an answer did is said in the person's language.
    const message = "resolved" in reply ? reply.message : done;
    if (message) toast(String(message), "good");
  }
  await refresh();
}

/** @param {HTMLButtonElement} button */
function press(button) {
  const { textAs } = button.dataset;
  const box = textAs ? button.form?.querySelector("textarea") : undefined;
  if (!textAs || !box) return send(button, {}, null);
  if (textAs === "reason" && !box.reportValidity()) return undefined;
  return send(button, box.value.trim() ? { [textAs]: box.value } : {}, button.form);
}

/** @param {HTMLInputElement} input */
function upload(input) {
  const [file, form, reader] = [input.files?.[0], input.form, new FileReader()];
  if (!file || !form) return;
  reader.addEventListener("load", () => {
    const content = String(reader.result).replace(/^[^,]*,?/, "");
    void send(form, { filename: file.name, content_type: file.type || null, content_base64: content }, form);
  });
  reader.readAsDataURL(file);
}

export function start() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || !form.dataset.post) return;
    event.preventDefault();
    void send(form, typedIn(form), form);
  });
  document.addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("button[data-post]");
    if (button instanceof HTMLButtonElement) void press(button);
  });
  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element ? target.closest("form") : null;
    form?.toggleAttribute("data-changed", fieldsOf(form).some(isChanged));
    // What is sent now is another request, and not a repeat of the last.
    form?.removeAttribute("data-key");
    if (target instanceof HTMLInputElement && target.type === "file") upload(target);
  });
  document.addEventListener("reset", ({ target }) => {
    if (!(target instanceof HTMLFormElement)) return;
    for (const name of ["data-changed", "data-refused", "data-key"]) target.removeAttribute(name);
    target.closest("details[data-folds]")?.removeAttribute("open");
    if (target.closest("[data-gone]")) setTimeout(refresh);
  });
  addEventListener("beforeunload", (event) => hasDrafts() && event.preventDefault());
  // Only a button marked as the default answers to the keyboard, and that is never one that approves.
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || !(event.target instanceof Element)) return;
    const button = event.target.closest("form")?.querySelector("[data-default]");
    if (button instanceof HTMLElement) button.click();
  });
}
