// Keeps the page current. The event stream says when to look again; a slow poll underneath catches
// what makes no event, such as a log line, an age, or a connection that has died without a word.

import { loaded, morph } from "./morph.js";
import { toast } from "./toast.js";

const SLOW_POLL = 10_000;
const GIVE_UP = 8_000;
const RETRY = 2_000;
/** How long a button that has just appeared or moved ignores a press that was meant for another. */
const SETTLE = 500;

const stale = /** @type {HTMLElement} */ (document.getElementById("stale"));
/** @type {WeakMap<Element, number>} */
const settling = new WeakMap();
/** Why the server would not draw a part, once the person has been told. @type {WeakMap<Element, string>} */
const refusals = new WeakMap();
/** @type {EventSource | undefined} */
let stream;
/** @type {Promise<void> | undefined} */
let running;
let again = false;
let timer = 0;
let restUntil = 0;
let currentAt = new Date();

/** @param {Element} wait */
function settle(wait) {
  wait.setAttribute("data-settling", "");
  clearTimeout(settling.get(wait));
  settling.set(wait, setTimeout(() => wait.removeAttribute("data-settling"), SETTLE));
}

export const hasDrafts = () => document.querySelector("form[data-changed]") !== null;

/** @param {string} address */
async function get(address) {
  const reply = await fetch(address, { signal: AbortSignal.timeout(GIVE_UP) });
  if (reply.status >= 500 || reply.status === 429) throw new Error(reply.statusText);
  return reply;
}

/**
 * Fetches a view, and gives its element with this id, or else the reason why there is none.
 * @param {string} address
 * @param {string} id
 */
export async function fetchPart(address, id) {
  const reply = await get(address);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const language = page.documentElement.lang;
  const isAnotherPage = reply.status === 401 || (language !== "" && language !== document.documentElement.lang);
  if (isAnotherPage && !hasDrafts()) location.reload();
  return page.getElementById(id) ?? page.getElementById("trouble")?.textContent ?? "";
}

/** @param {HTMLElement} part */
export async function redraw(part) {
  const address = () => part.dataset.src ?? location.href;
  const asked = address();
  const fresh = await fetchPart(asked, part.id);
  if (asked !== address() || !part.isConnected) return;
  if (typeof fresh === "string") {
    if (refusals.get(part) !== fresh) toast(fresh, "bad");
    refusals.set(part, fresh);
    throw new Error(fresh);
  }
  refusals.delete(part);
  const waits = () => [...part.querySelectorAll(".ask, .fix")];
  const before = new Map(waits().map((wait) => [wait, wait.getBoundingClientRect().bottom]));
  morph(part, fresh);
  for (const wait of waits()) {
    if (before.get(wait) !== wait.getBoundingClientRect().bottom) settle(wait);
  }
}

async function showCount() {
  const { title, count, countAt = "" } = document.getElementById("app")?.dataset ?? {};
  const stuck = Number(count ?? (await (await get(countAt)).json()).stuck);
  document.title = stuck > 0 ? `(${stuck}) ${title}` : `${title}`;
  const badge = document.getElementById("count");
  if (badge) badge.textContent = stuck > 0 ? `${stuck > 99 ? "99+" : stuck}` : "";
}

/** @param {boolean} isStale */
function mark(isStale) {
  if (!isStale) currentAt = new Date();
  const time = stale.querySelector("time");
  if (time) time.textContent = currentAt.toLocaleTimeString(document.documentElement.lang);
  stale.hidden = !isStale;
  document.body.toggleAttribute("data-stale", isStale);
}

async function redrawAll() {
  const began = performance.now();
  const parts = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#app, [data-src]")]);
  const shown = parts.filter((part) => part.id === "app" || (loaded.has(part) && !part.closest("dialog:not([open])")));
  const results = await Promise.allSettled(shown.map(redraw));
  const counted = await Promise.allSettled([showCount()]);
  const isStale = [results[0], ...counted].some((result) => result.status === "rejected");
  mark(isStale);
  document.dispatchEvent(new Event("redrawn"));
  // A busy fleet never stops making events, so the page leaves the server most of its time.
  restUntil = performance.now() + Math.min(2_000, Math.max(200, 4 * (performance.now() - began)));
  const every = Number(document.querySelector("#app [data-every], dialog[open] [data-every]")?.getAttribute("data-every") ?? SLOW_POLL);
  later(isStale ? RETRY : document.hidden ? 3 * SLOW_POLL : every);
  if (!isStale) listen();
}

/** @param {number} milliseconds */
function later(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(refresh, milliseconds);
}

/** Redraws everything that is on show, now. */
export async function refresh() {
  while (running) await running;
  again = false;
  running = redrawAll().finally(() => (running = undefined));
  await running;
}

async function refreshSoon() {
  if (again) return;
  again = true;
  await running;
  if (again) later(restUntil - performance.now());
}

/** A browser allows only six connections to a server, so a hidden tab gives its stream up. */
function listen() {
  if (document.hidden) stream?.close();
  if (document.hidden || (stream && stream.readyState !== EventSource.CLOSED)) return;
  const opened = (stream = new EventSource("api/board/events"));
  // What happened while it was closed is made up for by a redraw, and need not be replayed.
  opened.addEventListener("open", refreshSoon);
  opened.addEventListener("message", refreshSoon);
  opened.addEventListener("error", () => {
    opened.close();
    later(RETRY / 4);
  });
}

export function start() {
  document.addEventListener("visibilitychange", () => (document.hidden ? listen() : refresh()));
  addEventListener("online", refresh);
  addEventListener("offline", refresh);
  if (document.getElementById("app")?.dataset.count) void showCount();
  later(SLOW_POLL);
  listen();
}
