// Which photos the filters let through, and in what order.

import { folder } from "./api.js";
import { holdsSomething } from "./states.js";

/** @typedef {import("./address.js").Address} Address */

/**
 * Text without capitals and accents, however those are composed.
 * @param {string} text
 */
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** @type {Map<string, string>} */
const foldedNames = new Map();

/**
 * A photo's name as a search compares it.
 * @param {Item} item
 */
export function searchName({ name }) {
  let text = foldedNames.get(name);
  if (text === undefined) {
    text = folded(name);
    foldedNames.set(name, text);
  }
  return text;
}

/**
 * @param {Item} item
 * @param {string} wanted a state, or one of the wider choices of the filter
 */
function hasState(item, wanted) {
  if (wanted === "failed") return item.fault !== null;
  if (wanted === "labelled") return item.state !== "new";
  if (wanted === "changed") return ["changed", "corrected", "rejected"].includes(item.state);
  return item.state === wanted;
}

/**
 * The test that a photo must pass.
 * @param {Address} filters
 * @param {number} threshold
 * @returns {(item: Item) => boolean}
 */
export function matcher({ search, holds, state, kind, camera, from, to }, threshold) {
  const words = folded(search).split(/\s+/).filter(Boolean);
  return (item) =>
    (!holds || holdsSomething(item, threshold) === (holds === "something")) &&
    (!state || hasState(item, state)) &&
    (!kind || item.kinds.includes(kind)) &&
    (!camera || item.camera === camera) &&
    (!from || (item.taken !== null && item.taken >= from)) &&
    (!to || (item.taken !== null && item.taken.slice(0, 10) <= to)) &&
    words.every((word) => searchName(item).includes(word));
}

const LAST = 2; // beyond any score or doubt

/**
 * Lower for a photo that needs a look sooner.
 * @param {Item} item
 * @param {number} threshold
 */
function urgency(item, threshold) {
  if (folder.reviewing) return item.score === null ? LAST : Math.abs(item.score - threshold);
  return item.state === "new" && !item.fault ? 1 - (item.doubt ?? -0.5) : LAST;
}

/**
 * Sorts by a rank, and keeps a burst's frames together at the place of the one that ranks first.
 * @param {Item[]} photos
 * @param {(item: Item) => number} rankOf
 */
function byRank(photos, rankOf) {
  /** @type {Map<string, {rank: number, frames: Item[]}>} */
  const bursts = new Map();
  for (const item of photos) {
    const burst = bursts.get(item.burst ?? item.key);
    if (burst) {
      burst.rank = Math.min(burst.rank, rankOf(item));
      burst.frames.push(item);
    } else bursts.set(item.burst ?? item.key, { rank: rankOf(item), frames: [item] });
  }
  return [...bursts.values()].sort((one, other) => one.rank - other.rank).flatMap((burst) => burst.frames);
}

/**
 * @param {Item} one
 * @param {Item} other
 */
function byTime(one, other) {
  const [first, second] = [one.taken ?? "never", other.taken ?? "never"];
  return first < second ? -1 : Number(first > second);
}

/**
 * The photos in the chosen order. Ties stay as they are given.
 * @param {Item[]} photos
 * @param {string} sort
 * @param {number} threshold
 */
export function sorted(photos, sort, threshold) {
  if (sort === "doubt") return byRank(photos, (item) => urgency(item, threshold));
  if (sort === "high") return byRank(photos, (item) => -(item.score ?? -LAST));
  if (sort === "low") return byRank(photos, (item) => item.score ?? LAST);
  return sort === "time" ? photos.toSorted(byTime) : photos;
}
