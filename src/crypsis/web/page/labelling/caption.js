// What stands around the photo in the editor: its name, place and state, the strip below, and the page at the end.

import { address, go, NO_FILTERS } from "./address.js";
import { folder } from "./api.js";
import { placeCards } from "./cards.js";
import { items } from "./catalogue.js";
import { byId, count, setText } from "./dom.js";
import { list } from "./list.js";
import { Signal } from "./signal.js";
import { LABELLED, STATE_NAMES, scoreText } from "./states.js";
import { burstOf, END, position, walkTo } from "./walk.js";

const [CARD_WIDTH, CARD_HEIGHT] = [116, 140]; // in a row below the photo, and in a column beside it
const strip = byId("strip");

/** @type {Map<string, import("./cards.js").Card>} */
const cards = new Map();

/**
 * The user picks a frame of the open photo's burst.
 * @type {Signal<Item>}
 */
export const framePicked = new Signal();

/** @param {Item} item */
function stateText(item) {
  if (item.state === "changed") return "Changed: Enter keeps the new mask";
  if (item.state !== "new" || item.score === null) return STATE_NAMES[item.state];
  return `Model's score ${scoreText(item.score)}`;
}

/** @param {Item | undefined} item */
function showStrip(item) {
  const burst = item ? burstOf(item) : [];
  const isBurst = burst.length > 1;
  const [photos, middle] = item && isBurst ? [burst, burst.indexOf(item)] : [list.photos, position()];
  const room = Math.floor(Math.max(strip.clientWidth / CARD_WIDTH, strip.clientHeight / CARD_HEIGHT, 1));
  const first = Math.max(Math.min(middle - Math.floor(room / 3), photos.length - room), 0);
  for (const [offset, card] of placeCards(strip, cards, photos.slice(first, first + room)).entries()) {
    card.element.classList.toggle("cursor", card.item === item);
    card.element.onclick = () => (isBurst ? framePicked.send(card.item) : walkTo(first + offset));
  }
  byId("burst").hidden = !isBurst;
  setText("burst-place", `Frame ${middle + 1} of ${burst.length}`);
}

function showEnd() {
  const left = list.photos.filter((item) => item.state === "new" && !item.fault).length;
  const rest = left ? `${left.toLocaleString("en")} of them ${left === 1 ? "is" : "are"} not` : "All of them are";
  setText("end-text", `That was the last of ${count(list.photos.length, "photo")}. ${rest} ${LABELLED}.`);
  byId("end-rest").hidden = !left;
}

/**
 * @param {Item | undefined} item
 * @param {string} waiting why the photo cannot be worked on yet, if so
 */
export function showCaption(item, waiting) {
  const total = list.photos.length.toLocaleString("en");
  setText("name", item?.name ?? "");
  setText("position", item ? `${(position() + 1).toLocaleString("en")} of ${total}` : "");
  setText("taken", item?.taken ?? "");
  setText("photo-state", item ? waiting || stateText(item) : "");
  byId("photo-state").dataset.state = waiting ? "" : (item?.state ?? "");
  byId("end").hidden = address.photo !== END;
  if (address.photo === END) showEnd();
  showStrip(item);
}

export const hideCaption = () => placeCards(strip, cards, []);

setText("accept-words", folder.reviewing ? "Confirm" : "Accept");
setText("end-rest", `Show those that are not ${LABELLED}`);
byId("end-rest").onclick = () => go({ photo: "", state: "new" });
byId("end-grid").onclick = () => go({ ...(list.photos.length ? {} : NO_FILTERS), photo: "" });
new ResizeObserver(() => address.photo && showStrip(items.get(address.photo))).observe(strip);
