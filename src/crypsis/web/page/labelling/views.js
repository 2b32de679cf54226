// Photos that are ready for the editor: their decoded pictures, and what is drawn over them.

import { threshold } from "./address.js";
import { ask, download, picturePath } from "./api.js";
import { currentStatus, updateItems } from "./catalogue.js";
import { settled, waitingFor } from "./outbox.js";

const KEPT = 12;

/**
 * @typedef {object} Entry
 * @property {string} stamp
 * @property {ImageBitmap} [picture]
 * @property {Promise<void>} [decoding]
 * @property {View} [view]
 * @property {Promise<void>} [asking]
 */

/** @type {Map<string, Entry>} */
const entries = new Map();

/** @param {Item} item */
function entryOf({ key, stamp }) {
  const known = entries.get(key);
  const entry = known?.stamp === stamp ? known : { stamp };
  entries.delete(key);
  entries.set(key, entry);
  for (const old of [...entries.keys()].slice(0, -KEPT)) entries.delete(old);
  return entry;
}

/** @param {Item} item */
export const pictureOf = (item) => entryOf(item).picture;

/**
 * A photo's view, if it shows the label, model and threshold of this moment.
 * @param {Item} item
 */
export function viewOf(item) {
  const { view } = entryOf(item);
  if (!view || waitingFor(item.key).length || view.threshold !== threshold()) return undefined;
  const sameLabel = view.item.version === item.version || view.item.serial > item.serial;
  return sameLabel && [null, currentStatus().model.id].includes(view.model) ? view : undefined;
}

/**
 * @param {Item} item
 * @param {"screen" | "full"} size
 */
export const decode = async (item, size) => createImageBitmap(await download(picturePath(item, size)));

/** @param {Item} item */
export function loadPicture(item) {
  const entry = entryOf(item);
  entry.decoding ??= decode(item, "screen").then(
    (picture) => {
      entry.picture = picture;
    },
    (error) => {
      entry.decoding = undefined;
      throw error;
    },
  );
  return entry.decoding;
}

/**
 * @param {Entry} entry
 * @param {View} view
 */
function keep(entry, view) {
  if (!entry.view || entry.view.item.serial <= view.item.serial) entry.view = view; // replies can overtake each other
}

/**
 * Asks for a photo's view, unless it is ready or on its way.
 * @param {Item} item
 */
export async function loadView(item) {
  const entry = entryOf(item);
  if (viewOf(item)) return;
  entry.asking ??= ask(`photos/${item.key}?threshold=${threshold()}`)
    .then((/** @type {View} */ view) => {
      keep(entry, view);
      updateItems([view.item]);
    })
    .finally(() => {
      entry.asking = undefined;
    });
  await entry.asking;
}

let wave = 0;

/**
 * Makes photos ready one after another, until it is called again.
 * @param {Item[]} photos
 */
export async function prefetch(photos) {
  const own = ++wave;
  for (const item of photos) {
    if (own !== wave) return;
    await Promise.allSettled([loadPicture(item), loadView(item)]); // opening the photo will name any fault
  }
}

settled.listen(({ action, outcome }) => {
  const entry = entries.get(action.key);
  if (entry && outcome.view) keep(entry, outcome.view);
  else if (entry) entry.view = undefined;
});
