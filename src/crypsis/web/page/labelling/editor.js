// The photo that is open: loading it, showing it, and knowing what the user has seen of it.

import { address } from "./address.js";
import { ask, Fault, folder, messageOf } from "./api.js";
import { board, painted, repaint, viewport } from "./board.js";
import { hideCaption, showCaption } from "./caption.js";
import { items, itemsChanged, polled } from "./catalogue.js";
import { byId, setText } from "./dom.js";
import { remark } from "./notices.js";
import { settled, waitingFor } from "./outbox.js";
import { decode, loadPicture, loadView, pictureOf, prefetch, viewOf } from "./views.js";
import { burstOf, upcoming } from "./walk.js";

const DWELL_MILLISECONDS = 500; // a photo that stays this long may get a stroke, so the model starts on it

/**
 * One showing of a photo.
 * @typedef {object} Visit
 * @property {Item} item
 * @property {string} version of the label that is on the screen
 * @property {string} stamp of the picture that is on the screen
 * @property {number} since when the label came on the screen; Infinity until it has
 * @property {number} [pictureSince] when the picture did
 * @property {boolean} [loading]
 * @property {Fault | Error} [fault]
 * @property {boolean} [sharpened]
 */

/** @type {Visit | undefined} */
let visit;
let dwellTimer = 0;

export const currentVisit = () => visit;

/**
 * Puts a view on the board.
 * @param {Visit} shown
 * @param {View} view
 */
function showView(shown, view) {
  if (view === board.view) return;
  const isAnotherGuess = view.model && board.view?.model && view.model !== board.view.model;
  if (!board.view || isAnotherGuess) shown.since = Number.POSITIVE_INFINITY;
  if (view.item.version !== shown.version) shown.pictureSince = undefined;
  shown.version = view.item.version;
  board.view = view;
  board.chosen = undefined;
}

/** Shows what is ready of the open photo, and fetches the rest. */
export function refresh() {
  if (!address.photo) return;
  const shown = visit;
  if (shown) {
    const { item } = shown;
    const [picture, view] = [pictureOf(item), viewOf(item)];
    const waiting = waitingFor(item.key);
    if (shown.stamp !== item.stamp) return open();
    board.picture ??= picture;
    board.unsaved = waiting.flatMap(({ change }) => ("points" in change ? [change] : []));
    if (picture && view) {
      if (board.view && view.item.version !== shown.version) {
        shown.since = Number.POSITIVE_INFINITY;
        remark("This photo was changed elsewhere. You now see it as it is.");
      }
      showView(shown, view);
    } else if (!waiting.length && !shown.loading && !shown.fault) load(shown);
  }
  const fault = shown?.fault?.message ?? shown?.item.fault ?? "";
  setText("fault", fault);
  byId("fault").hidden = !fault;
  byId("redo").ariaDisabled = String(!board.view?.can_redo);
  showCaption(shown?.item, board.view ? "" : shown?.fault ? "Failed" : "Loading…");
  repaint();
}

/** @param {Visit} shown */
async function load(shown) {
  shown.loading = true;
  try {
    await Promise.all([loadPicture(shown.item).then(refresh), loadView(shown.item)]);
  } catch (error) {
    shown.fault = error instanceof Fault ? error : new Error(messageOf(error));
  }
  shown.loading = false;
  // A view that is out of date on arrival is asked for again after the next poll.
  if (visit === shown && (shown.fault || viewOf(shown.item))) refresh();
  if (visit === shown) prepare(shown.item);
}

/**
 * Makes ready what the user may want after this photo.
 * @param {Item} item
 */
function prepare(item) {
  const burst = burstOf(item);
  const at = burst.indexOf(item);
  prefetch([...new Set([...upcoming(), ...burst.slice(Math.max(at - 2, 0), at + 3)])]);
  clearTimeout(dwellTimer);
  dwellTimer = setTimeout(() => ask(`photos/${item.key}/encode`, {}).catch(() => {}), DWELL_MILLISECONDS);
}

/** Opens the photo that the address names. Within a burst, the zoom stays. */
export function open() {
  const item = items.get(address.photo);
  const sameBurst = folder.reviewing && item?.burst && item.burst === visit?.item.burst;
  if (!sameBurst) viewport.fit();
  const opened = item && { item, version: item.version, stamp: item.stamp, since: Number.POSITIVE_INFINITY };
  visit = opened;
  Object.assign(board, { picture: undefined, view: undefined, drawing: undefined, chosen: undefined, hidden: false });
  refresh();
  if (opened && board.view) setTimeout(() => visit === opened && prepare(opened.item), 30); // after the paint
}

export function close() {
  visit = undefined;
  clearTimeout(dwellTimer);
  prefetch([]);
  hideCaption();
}

/**
 * Fetches the photo with all its pixels, once the zoom asks for more than the first picture has.
 * @param {Visit} shown
 */
async function sharpen(shown) {
  const { picture, view } = board;
  if (shown.sharpened || !picture || !view || view.width <= picture.width) return;
  if (viewport.zoom <= 1 || view.width * viewport.scale * devicePixelRatio <= picture.width) return;
  shown.sharpened = true;
  const full = await decode(shown.item, "full").catch(() => picture);
  if (visit !== shown) return;
  board.picture = full;
  repaint();
}

painted.listen(() => {
  if (!visit || !board.picture) return;
  visit.since = Math.min(visit.since, performance.now());
  visit.pictureSince ??= visit.since;
  sharpen(visit);
});

settled.listen(({ action, outcome }) => {
  if (visit?.item.key !== action.key || outcome.refusal || !outcome.item) return;
  visit.version = outcome.item.version;
  if (outcome.view && board.view) showView(visit, outcome.view);
});
settled.listen(({ action }) => visit?.item.key === action.key && queueMicrotask(refresh));
itemsChanged.listen(refresh);
polled.listen(() => {
  if (visit?.fault instanceof Fault && visit.fault.passing) visit.fault = undefined;
  refresh();
});
