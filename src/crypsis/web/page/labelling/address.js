// What the page shows, kept in its address so that Back, reload and bookmarks work.

import { currentStatus } from "./catalogue.js";
import { Signal } from "./signal.js";

export const NO_FILTERS = { search: "", holds: "", state: "", kind: "", camera: "", from: "", to: "", sample: "" };
// `photo` is open in the editor; without one the grid shows, with its cursor `at` a photo.
const DEFAULTS = { ...NO_FILTERS, sort: "doubt", threshold: "", size: "", photo: "", at: "" };

/** @typedef {typeof DEFAULTS} Address */

const NAMES = /** @type {(keyof Address)[]} */ (Object.keys(DEFAULTS));
let retry = 0;

function read() {
  const given = new URLSearchParams(location.search);
  return /** @type {Address} */ (Object.fromEntries(NAMES.map((name) => [name, given.get(name) ?? DEFAULTS[name]])));
}

export const address = read();

/**
 * Carries the names of the parts that changed.
 * @type {Signal<Set<keyof Address>>}
 */
export const moved = new Signal();

/** The threshold on the slider. */
export function threshold() {
  const chosen = Number.parseFloat(address.threshold);
  return chosen >= 0 && chosen <= 1 ? chosen : currentStatus().threshold;
}

/** @param {"pushState" | "replaceState"} how */
function write(how) {
  const parts = NAMES.filter((name) => address[name] !== DEFAULTS[name]).map((name) => [name, address[name]]);
  clearTimeout(retry);
  try {
    history[how](null, "", `?${new URLSearchParams(parts)}`);
  } catch {
    retry = setTimeout(write, 1000, how); // browsers limit how often a page may do this
  }
}

/** @param {Partial<Address>} changes */
function take(changes) {
  const changed = new Set(NAMES.filter((name) => name in changes && changes[name] !== address[name]));
  Object.assign(address, changes);
  return changed;
}

/**
 * Changes what the page shows. Back undoes it, unless it is a `smallStep`.
 * @param {Partial<Address>} changes
 */
export function go(changes, smallStep = false) {
  const changed = take(changes);
  if (!changed.size) return;
  write(smallStep ? "replaceState" : "pushState");
  moved.send(changed);
}

addEventListener("popstate", () => {
  const target = read();
  if (address.photo && !target.photo) target.at = address.photo;
  moved.send(take(target));
});
