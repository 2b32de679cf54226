// The page's copy of the folder's photos and of the server's status, which it keeps up to date.

import { ask, messageOf } from "./api.js";
import { announce, withdraw } from "./notices.js";
import { pause, Signal } from "./signal.js";

const POLL_MILLISECONDS = 1000;
const PATIENCE = 15_000;

/** @type {News} */
const first = await ask("news");
let { listing, serial, status } = first;

/** The photos by key, in the natural order of their names. */
export const items = new Map(first.items.map((item) => [item.key, item]));

export const currentStatus = () => status;

/** @type {Signal<Item[]>} */
export const itemsChanged = new Signal();
/** The server has started again, or photos have come or gone. */
export const relisted = new Signal();
/** The server has answered a poll. */
export const polled = new Signal();

/**
 * Takes what the server says of some photos, unless an answer that overtook this one said something newer.
 * @param {Item[]} news
 */
export function updateItems(news) {
  const changed = [];
  for (const item of news) {
    const known = items.get(item.key);
    if (known && known.serial < item.serial) changed.push(Object.assign(known, item));
  }
  if (changed.length) itemsChanged.send(changed);
}

/** @param {Item[]} all */
function relist(all) {
  const earlier = new Map(items);
  items.clear();
  for (const item of all) {
    const known = earlier.get(item.key);
    items.set(item.key, known && known.serial > item.serial ? known : Object.assign(known ?? {}, item));
  }
  relisted.send();
}

/** Asks the server what is new. */
export async function poll() {
  /** @type {News} */
  const news = await ask(`news?listing=${listing}&since=${serial}`, undefined, PATIENCE);
  if (news.serial < serial && news.listing === listing) return;
  const isNewListing = news.listing !== listing;
  ({ listing, serial, status } = news);
  if (isNewListing) relist(news.items);
  else updateItems(news.items);
  polled.send();
}

/** Polls for as long as the page is open. */
export async function follow() {
  for (;;) {
    await pause(POLL_MILLISECONDS);
    try {
      await poll();
      withdraw("server");
    } catch (error) {
      announce("server", messageOf(error));
    }
  }
}
