// The editor's way through the list: where it stands, what comes next, and the other frames of a burst.

import { address, go } from "./address.js";
import { items, relisted } from "./catalogue.js";
import { list, resortFrom } from "./list.js";

/** In place of a photo's key: the page after the last photo. */
export const END = "end";
const AHEAD = 3;

let place = 0; // in the list; a flip within a burst does not move it
let furthest = 0;
/** @type {Map<string, Item[]> | undefined} */
let bursts;

/**
 * All frames of a photo's burst, whatever the filters; the photo alone if it is in none.
 * @param {Item} item
 */
export function burstOf(item) {
  if (item.burst === null) return [item];
  bursts ??= Map.groupBy(items.values(), (frame) => frame.burst ?? "");
  return bursts.get(item.burst) ?? [item];
}

export const position = () => place;

/** The photo at the walk's place, which the open one is or shares a burst with. */
export const anchor = () => /** @type {Item | undefined} */ (list.photos[place]);

/** Finds the open photo's place in the list. */
export function locate() {
  const found = list.photos.findIndex((item) => item.key === address.photo);
  if (found >= 0) place = found;
  else if (address.photo === END) place = list.photos.length;
  furthest = Math.max(furthest, place);
}

/** Starts a walk at the open photo. */
export function begin() {
  place = furthest = 0;
  locate();
}

/**
 * Opens the photo at a place; beyond the last, the end.
 * @param {number} target
 */
export function walkTo(target) {
  place = Math.min(Math.max(target, 0), list.photos.length);
  go({ photo: anchor()?.key ?? END }, true);
}

/** The photos to make ready. Those further on are sorted again first, as the model goes on scoring them. */
export function upcoming() {
  furthest = Math.max(furthest, place);
  resortFrom(furthest + 1 + AHEAD);
  return [...list.photos.slice(place + 1, place + 1 + AHEAD), ...list.photos.slice(Math.max(place - 1, 0), place)];
}

relisted.listen(() => {
  bursts = undefined;
});
