// The grid. Only the cards in sight are in the document, so its speed does not depend on the size of the folder.

import { address, go } from "./address.js";
import { placeCards } from "./cards.js";
import { items, itemsChanged, polled } from "./catalogue.js";
import { byId, count, setText } from "./dom.js";
import { list, rebuild, refilter } from "./list.js";
import { drained } from "./outbox.js";
import { bulk, select, selected, selectionChanged, undoInGrid } from "./selection.js";

const CARD_WIDTHS = { small: 140, "": 210, large: 320, huge: 440 }; // by the address's size
const CAPTION_HEIGHT = 54;
const grid = byId("grid");
const sheet = byId("cards");

/** @type {Map<string, import("./cards.js").Card>} */
const cards = new Map();
let cursor = 0; // the place of the card that keys act on
let anchor = 0; // where a range that Shift selects begins
let scrollTimer = 0;

function measure() {
  const wanted = new Map(Object.entries(CARD_WIDTHS)).get(address.size) ?? CARD_WIDTHS[""];
  const columns = Math.max(Math.floor(sheet.clientWidth / wanted), address.size ? 1 : 2);
  const width = sheet.clientWidth / columns;
  const height = Math.round(width * 0.72) + CAPTION_HEIGHT;
  return { columns, width, height, rows: Math.ceil(grid.clientHeight / height) };
}

function render() {
  if (address.photo) return;
  const { photos } = list;
  const { columns, width, height, rows } = measure();
  sheet.style.height = `${Math.ceil(photos.length / columns) * height}px`;
  const first = Math.max(Math.floor(grid.scrollTop / height) - 1, 0) * columns;
  const inSight = photos.slice(first, first + (rows + 3) * columns);
  for (const [offset, { item, element }] of placeCards(sheet, cards, inSight).entries()) {
    const place = first + offset;
    const translate = `${(place % columns) * width}px ${Math.floor(place / columns) * height}px`;
    Object.assign(element.style, { translate, width: `${width}px`, height: `${height}px` });
    Object.assign(element, { id: `card-${place}`, role: "option", ariaSelected: String(selected.has(item)) });
    element.classList.toggle("cursor", place === cursor);
    element.classList.toggle("joins-previous", item.burst !== null && photos[place - 1]?.burst === item.burst);
    element.classList.toggle("joins-next", item.burst !== null && photos[place + 1]?.burst === item.burst);
  }
  grid.setAttribute("aria-activedescendant", `card-${cursor}`);
  byId("nothing").hidden = photos.length > 0;
  const all = count(items.size, "photo");
  setText("matches", photos.length === items.size ? all : `${photos.length.toLocaleString("en")} of ${all}`);
}

/**
 * Puts the cursor on a card, and scrolls no further than is needed to see it.
 * @param {number} place
 */
function moveCursor(place) {
  const { columns, height } = measure();
  cursor = Math.max(Math.min(place, list.photos.length - 1), 0);
  sheet.style.height = `${Math.ceil(list.photos.length / columns) * height}px`;
  const top = Math.floor(cursor / columns) * height;
  grid.scrollTop = Math.min(Math.max(grid.scrollTop, top + height - grid.clientHeight), top);
  render();
}

/**
 * Shows the list that the address asks for.
 * @param {string} key the photo to put the cursor on; the first if it is not in the list
 */
export function showGrid(key) {
  rebuild();
  moveCursor(list.photos.findIndex((item) => item.key === key));
  anchor = cursor;
  if (selected.size) select(list.photos.filter((item) => selected.has(item)));
}

export function hideGrid() {
  placeCards(sheet, cards, []);
  select([]);
}

/** @param {number} by */
function resize(by) {
  const sizes = Object.keys(CARD_WIDTHS);
  go({ size: sizes[sizes.indexOf(address.size) + by] ?? address.size }, true);
  moveCursor(cursor);
}

const selectRange = () => select(list.photos.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1));

function toggleAtCursor() {
  const item = list.photos[cursor];
  anchor = cursor;
  if (item) select(selected.has(item) ? [...selected].filter((other) => other !== item) : [...selected, item]);
}

function openAtCursor() {
  const item = list.photos[cursor];
  if (item) go({ photo: item.key, at: "" });
}

sheet.onclick = (event) => {
  const element = event.target instanceof Element && event.target.closest(".card");
  if (!element) return;
  const { left, top } = element.getBoundingClientRect();
  const onCorner = event.clientX - left < 44 && event.clientY - top < 44;
  cursor = Number(element.id.replace("card-", ""));
  if (event.shiftKey) selectRange();
  else if (onCorner || event.ctrlKey || event.metaKey || selected.size) toggleAtCursor();
  else openAtCursor();
};

grid.onscroll = () => {
  render();
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(() => {
    const { columns, height } = measure();
    const lastRow = Math.floor((grid.scrollTop + grid.clientHeight) / height) - 1;
    if (!address.photo) go({ at: grid.scrollTop ? (list.photos[lastRow * columns]?.key ?? "") : "" }, true);
  }, 300);
};

/** @returns {import("./keys.js").Shortcuts} */
export function gridShortcuts() {
  const { columns, rows } = measure();
  const [page, all] = [columns * Math.max(rows - 1, 1), list.photos.length];
  const steps = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns };
  const leaps = { pageup: -page, pagedown: page, home: -all, end: all };
  const moves = Object.entries({ ...steps, ...leaps }).flatMap(([key, step]) => {
    const move = (/** @type {KeyboardEvent} */ { shiftKey }) => {
      grid.focus();
      moveCursor(cursor + step);
      if (shiftKey) selectRange();
      else anchor = cursor;
    };
    return [key, `shift+${key}`].map((name) => [name, move]);
  });
  return {
    ...Object.fromEntries(moves),
    enter: openAtCursor,
    g: openAtCursor,
    " ": toggleAtCursor,
    "ctrl+a": bulk.all,
    escape: bulk.none,
    c: bulk.confirm,
    x: bulk.empty,
    delete: bulk.clear,
    backspace: bulk.clear,
    z: undoInGrid,
    "ctrl+z": undoInGrid,
    "+": () => resize(1),
    "=": () => resize(1),
    "-": () => resize(-1),
    "/": () => byId("search").focus(),
  };
}

byId("larger").onclick = () => resize(1);
byId("smaller").onclick = () => resize(-1);
new ResizeObserver(render).observe(grid);
itemsChanged.listen(render);
polled.listen(render);
selectionChanged.listen(render);
drained.listen(() => {
  if (address.photo) return;
  refilter();
  cursor = Math.max(Math.min(cursor, list.photos.length - 1), 0);
  render();
});
