// A photo as a card, for the grid and the editor's strip: its thumbnail, outlines, state and score.

import { threshold } from "./address.js";
import { ask, picturePath, urlOf } from "./api.js";
import { pathData } from "./board.js";
import { make } from "./dom.js";
import { holdsSomething, STATE_NAMES, scoreText } from "./states.js";

const SVG = "http://www.w3.org/2000/svg";
const GATHER_MILLISECONDS = 120;
const AT_ONCE = 24;

/** @type {Set<Card>} */
const undrawn = new Set();
let fetching = false;

/** Fetches outlines for the cards that are still in the page, a few at a time. */
async function drawOutlines() {
  const cards = [...undrawn].slice(0, AT_ONCE);
  for (const card of cards) undrawn.delete(card);
  try {
    const drawings = await ask("outlines", { keys: cards.map((card) => card.item.key), threshold: threshold() });
    for (const card of cards) card.draw(drawings[card.item.key]);
  } catch {
    for (const card of cards) card.drawn = ""; // the next update asks again
  }
  fetching = undrawn.size > 0;
  if (fetching) drawOutlines();
}

export class Card {
  drawn = "";
  #image = make("img", { alt: "", draggable: false, fetchPriority: "low" });
  #outlines = document.createElementNS(SVG, "svg");
  #badge = make("span", { className: "badge" });
  #score = make("span", { className: "score" });

  /** @param {Item} item */
  constructor(item) {
    this.item = item;
    const name = make("span", { className: "name" }, make("bdi", {}, item.name));
    const picture = make("div", { className: "thumbnail" }, this.#image, this.#outlines);
    this.element = make(
      "div",
      { className: "card" },
      picture,
      this.#badge,
      make("div", { className: "caption" }, name, this.#score),
    );
    this.element.dataset.key = item.key;
    this.#image.onerror = () => this.#image.removeAttribute("src");
    this.update();
  }

  /** Shows the photo as it is now. */
  update() {
    const { item, element } = this;
    const source = urlOf(picturePath(item, "thumbnail"));
    const wanted = `${item.version} ${item.score} ${item.state === "new" && threshold()}`;
    element.dataset.state = item.state;
    element.classList.toggle("failed", item.fault !== null);
    element.classList.toggle("found", item.state === "new" && holdsSomething(item, threshold()) === true);
    element.title = [item.name, item.taken, item.fault].filter(Boolean).join("\n");
    const fault = item.fault && (item.score === null ? "Failed" : "⚠");
    const state = item.state !== "new" && STATE_NAMES[item.state];
    this.#badge.textContent = [fault, state, item.kinds.join(", ")].filter(Boolean).join(" · ");
    this.#score.textContent = item.score === null ? "" : scoreText(item.score);
    if (this.drawn === wanted) return;
    this.drawn = wanted;
    // Not at once, as a card that scrolling or typing takes away again should cost the server nothing.
    setTimeout(() => {
      if (element.isConnected && this.#image.getAttribute("src") !== source) this.#image.src = source;
    }, GATHER_MILLISECONDS);
    undrawn.add(this);
    if (!fetching) setTimeout(drawOutlines, GATHER_MILLISECONDS);
    fetching = true;
  }

  /** @param {Drawing | undefined} drawing */
  draw(drawing) {
    const paths = (drawing?.outlines ?? []).flatMap(({ rings, candidate }) =>
      ["halo", candidate ? "candidate" : "object"].map((role) => {
        const path = document.createElementNS(SVG, "path");
        path.setAttribute("d", pathData(rings));
        path.setAttribute("class", role);
        return path;
      }),
    );
    if (drawing) this.#outlines.setAttribute("viewBox", `0 0 ${drawing.width} ${drawing.height}`);
    this.#outlines.replaceChildren(...paths);
  }

  /** Takes the card out of the page, and stops what it was loading. */
  remove() {
    undrawn.delete(this);
    this.#image.removeAttribute("src");
    this.element.remove();
  }
}

/**
 * Makes a parent hold the cards of just these photos, and keeps the cards that it has.
 * @param {HTMLElement} parent
 * @param {Map<string, Card>} cards its cards, by key
 * @param {Item[]} photos
 */
export function placeCards(parent, cards, photos) {
  const wanted = new Set(photos);
  for (const [key, card] of cards) {
    if (wanted.has(card.item)) continue;
    card.remove();
    cards.delete(key);
  }
  return photos.map((item, place) => {
    const card = cards.get(item.key) ?? new Card(item);
    cards.set(item.key, card);
    card.update();
    if (parent.children[place] !== card.element) parent.insertBefore(card.element, parent.children[place] ?? null);
    return card;
  });
}
