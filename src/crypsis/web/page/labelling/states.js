// What the state of a photo means, and what the page calls it.

import { folder } from "./api.js";

/** @type {Record<State, string>} */
export const STATE_NAMES = {
  new: folder.reviewing ? "Not reviewed" : "No label",
  boxed: "Boxes",
  scribbled: "Scribbled",
  accepted: "Accepted",
  changed: "Changed",
  empty: "Empty",
  confirmed: "Confirmed",
  corrected: "Corrected",
  rejected: "Rejected",
};

/** @type {State[]} */
export const LABELLED_STATES = folder.reviewing
  ? ["confirmed", "corrected", "rejected", "empty"]
  : ["accepted", "scribbled", "changed", "empty"];

export const LABELLED = folder.reviewing ? "reviewed" : "labelled";

/**
 * Whether a photo holds something, by its label or else by its score; null if neither is known.
 * @param {Item} item
 * @param {number} threshold
 */
export function holdsSomething(item, threshold) {
  if (item.state !== "new") return item.state !== "empty" && item.state !== "rejected";
  return item.score === null ? null : item.score >= threshold;
}

/**
 * A score, which is never rounded to a certainty.
 * @param {number} score
 */
export const scoreText = (score) => (score >= 0.995 ? ">0.99" : score < 0.005 ? "<0.01" : score.toFixed(2));
