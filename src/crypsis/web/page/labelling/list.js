// The photos that the filters give, in order. The grid shows this list, and the editor walks through it.
// It is made anew only when the user asks for another, so that nothing moves under their hands.

import { address, threshold } from "./address.js";
import { folder } from "./api.js";
import { items } from "./catalogue.js";
import { matcher, sorted } from "./query.js";

const STORED = `list ${folder.id}`;

export const list = {
  /** @type {Item[]} */
  photos: [],
  /**
   * The keys of the random sample of frames called empty, in the order in which they were drawn.
   * @type {string[]}
   */
  sample: [],
};

/** @param {string[]} keys */
const known = (keys) => keys.flatMap((key) => items.get(key) ?? []);

/** Filters and sorts all photos. The one in the editor stays, whether it passes or not. */
export function rebuild() {
  const passes = matcher(address, threshold());
  const all = address.sample ? known(list.sample) : [...items.values()];
  const passing = all.filter((item) => item.key === address.photo || passes(item));
  list.photos = address.sample ? passing : sorted(passing, address.sort, threshold());
}

/** Drops the photos that no longer pass, and moves none. */
export function refilter() {
  list.photos = list.photos.filter(matcher(address, threshold()));
}

/**
 * Sorts the photos from a place on by the doubts that the model has found out meanwhile.
 * @param {number} start
 */
export function resortFrom(start) {
  if (folder.reviewing || address.sort !== "doubt") return;
  list.photos = [...list.photos.slice(0, start), ...sorted(list.photos.slice(start), "doubt", threshold())];
}

/** After a reload in the editor, takes up the list as it was; else makes it anew. */
export function resume() {
  const stored = JSON.parse(sessionStorage.getItem(STORED) ?? "null");
  if (address.photo && stored?.search === location.search) list.photos = known(stored.keys);
  else rebuild();
}

addEventListener("pagehide", () => {
  const keys = list.photos.map((item) => item.key);
  if (address.photo) sessionStorage.setItem(STORED, JSON.stringify({ search: location.search, keys }));
});
