// Selecting and moving cards on the board, by pointer and by keyboard, and loading long columns.

import { post } from "./forms.js";
import { redraw, refresh } from "./live.js";
import { loaded } from "./morph.js";

/** @typedef {import("./forms.js").Fields} Fields */

/** @param {ParentNode} within */
const boxes = (within) => /** @type {HTMLInputElement[]} */ ([...within.querySelectorAll(".tile > input")]);
const selected = () => boxes(document).filter((box) => box.checked);

/**
 * @param {EventTarget | null} target
 * @param {string} selector
 */
const closest = (target, selector) =>
  target instanceof Element ? /** @type {HTMLElement | null} */ (target.closest(selector)) : null;

/**
 * The whole selection if the tile is in it, and otherwise the tile alone.
 * @param {HTMLElement} tile
 */
function handful(tile) {
  return boxes(tile)[0]?.checked ? selected() : boxes(tile);
}

function count() {
  const label = document.getElementById("selected");
  if (label) label.textContent = `${selected().length}`;
}

/**
 * A card that is refused stays selected, and does not stop the others.
 * @param {HTMLInputElement[]} cards
 * @param {string} verb
 * @param {Fields} fields
 */
async function act(cards, verb, fields) {
  const stopsRuns = verb !== "assign" && cards.some((box) => box.closest("#column-running"));
  if (stopsRuns && !confirm(document.getElementById("bulk")?.dataset.stopsRuns)) return;
  for (const box of cards) {
    if (await post(`api/board/cards/${box.value}/${verb}`, fields)) box.checked = false;
  }
  await refresh();
}

/** @type {HTMLInputElement | undefined} */
let lastPicked;

/**
 * @param {HTMLInputElement} box
 * @param {boolean} asRange
 */
function pick(box, asRange) {
  const column = boxes(box.closest(".column") ?? document);
  const ends = [column.indexOf(box), lastPicked ? column.indexOf(lastPicked) : -1].toSorted((a, b) => a - b);
  if (asRange && ends[0] >= 0) for (const other of column.slice(ends[0], ends[1] + 1)) other.checked = box.checked;
  lastPicked = box;
  count();
}

function deselect() {
  for (const box of selected()) box.checked = false;
  count();
}

/** @param {MouseEvent} event */
function click(event) {
  const action = closest(event.target, "[data-bulk]");
  if (action) {
    action.closest("details")?.removeAttribute("open");
    void act(selected(), action.dataset.bulk ?? "", JSON.parse(action.dataset.send ?? "{}"));
  }
  if (event.target instanceof HTMLInputElement && closest(event.target, ".tile")) pick(event.target, event.shiftKey);
  if (closest(event.target, "[data-deselect]")) deselect();
  if (closest(event.target, "[data-load]")) void load(closest(event.target, ".further"));
  const jump = closest(event.target, "[data-jump]")?.dataset.jump;
  if (jump) document.getElementById(jump)?.scrollIntoView({ behavior: "smooth", inline: "start", block: "nearest" });
}

/**
 * @param {HTMLElement} tile
 * @param {1 | -1} side
 * @param {(column: HTMLElement) => boolean} fits
 */
function columnBeside(tile, side, fits) {
  const columns = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(".column")]);
  if (side < 0) columns.reverse();
  return columns.slice(columns.findIndex((column) => column.contains(tile)) + 1).find(fits);
}

/** @param {KeyboardEvent} event */
function key(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || closest(event.target, "dialog")) return;
  if (event.key === "Escape") deselect();
  const tile = closest(event.target, ".tile");
  if (!tile) return;
  const side = /** @type {const} */ ({ ArrowLeft: -1, ArrowRight: 1 })[event.key];
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  const column = [...(tile.closest(".column")?.querySelectorAll(".tile") ?? [])];
  if (side && event.shiftKey) {
    // Only a claim makes a card running, and the keyboard has no other way past that column.
    const status = columnBeside(tile, side, (other) => other.dataset.status !== "running")?.dataset.status;
    if (status) void act(handful(tile), "move", { status });
  } else if (side) {
    const tiles = columnBeside(tile, side, (other) => boxes(other).length > 0)?.querySelectorAll(".tile") ?? [];
    tiles[Math.min(column.indexOf(tile), tiles.length - 1)]?.querySelector("a")?.focus();
  } else if (step) {
    column[column.indexOf(tile) + step]?.querySelector("a")?.focus();
  } else if (event.key === "x") {
    boxes(tile)[0]?.click();
  } else return;
  event.preventDefault();
}

/** @param {HTMLElement | null} column */
function highlight(column) {
  for (const other of document.querySelectorAll(".column")) other.toggleAttribute("data-over", other === column);
}

function allowDragging() {
  /** @type {HTMLElement | null} */
  let dragged = null;
  document.addEventListener("dragstart", (event) => {
    dragged = closest(event.target, ".tile");
    if (dragged) event.dataTransfer?.setDragImage(dragged, 20, 20);
  });
  document.addEventListener("dragover", (event) => {
    const column = closest(event.target, ".column");
    const takes = dragged && column && !column.contains(dragged);
    highlight(takes ? column : null);
    if (takes) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    const status = closest(event.target, ".column")?.dataset.status;
    if (!dragged || !status) return;
    event.preventDefault();
    void act(handful(dragged), "move", { status });
  });
  document.addEventListener("dragend", () => {
    dragged = null;
    highlight(null);
  });
}

const ends = new IntersectionObserver((seen) => {
  for (const { target, isIntersecting } of seen) if (isIntersecting) void load(closest(target, ".further"));
});

function watchEnds() {
  ends.disconnect();
  for (const button of document.querySelectorAll("[data-load]")) ends.observe(button);
}

/** @param {HTMLElement | null} page */
async function load(page) {
  if (!page || loaded.has(page)) return;
  loaded.add(page);
  await redraw(page).then(watchEnds, () => loaded.delete(page));
}

export function start() {
  document.addEventListener("click", click);
  document.addEventListener("keydown", key);
  document.addEventListener("redrawn", count);
  document.addEventListener("redrawn", watchEnds);
  allowDragging();
  watchEnds();
}
