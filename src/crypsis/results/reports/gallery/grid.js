// The grid of cards. Only the rows near the window exist, so it is as quick with 20,000 photos as with 20.

import { circumstancesOf, headingOf, joined, kindsOf, objectsOf, scoreText, statusOf } from "./cards.js";
import { make, picture } from "./picture.js";

const CARD_WIDTH = 270; // pixels, at least
const CARD_HEIGHT = 286;
const HEADING_HEIGHT = 40;
const SPARE_ROWS = 2; // around the window and around the focus, so that Tab always finds the next card

export class Grid {
  /** `onOpen` is called with the card that the user chose. */
  constructor(element, onOpen) {
    this.element = element;
    this.onOpen = onOpen;
    /** @type {{top: number, height: number, cards: object[], heading?: object}[]} A heading is its first card. */
    this.rows = [];
    this.drawn = new Map(); // elements by the number of their row
    this.cards = [];
    this.view = null;
    this.columns = 0;
    addEventListener("scroll", () => this.draw());
    addEventListener("resize", () => (this.fittingColumns() === this.columns ? this.draw() : this.layOut()));
    element.addEventListener("focusin", () => this.draw());
  }

  show(cards, view) {
    this.cards = cards;
    this.view = view;
    this.layOut();
  }

  /** Scrolls to a card if it is out of sight, and gives it the focus. */
  focus(card) {
    const number = this.rows.findIndex((row) => row.cards.includes(card));
    if (number < 0) return;
    this.draw(number);
    this.drawn.get(number).children[this.rows[number].cards.indexOf(card)].focus();
  }

  fittingColumns() {
    return Math.max(1, Math.floor(this.element.clientWidth / CARD_WIDTH));
  }

  layOut() {
    this.columns = this.fittingColumns();
    this.rows = [];
    let top = 0;
    const addRow = (height, heading) => {
      this.rows.push({ top, height, heading, cards: [] });
      top += height;
    };
    this.cards.forEach((card, place) => {
      const before = this.cards[place - 1];
      const isOtherGroup = !before || before.event !== card.event || before.camera !== card.camera;
      if (this.view.order === "event" && isOtherGroup) addRow(HEADING_HEIGHT, card);
      const last = this.rows.at(-1);
      if (!last || last.heading || last.cards.length === this.columns) addRow(CARD_HEIGHT);
      this.rows.at(-1).cards.push(card);
    });
    this.element.style.cssText = `height: ${top}px; --columns: ${this.columns}`;
    this.drawn.clear();
    this.element.replaceChildren();
    this.draw();
  }

  /** Adds and removes rows, and leaves the others alone: an element that is moved loses the focus. */
  draw(focused = [...this.drawn].find(([, row]) => row.contains(document.activeElement))?.[0]) {
    const windowTop = scrollY - this.element.offsetTop;
    const spans = [[this.rowAt(windowTop), this.rowAt(windowTop + innerHeight)]];
    if (focused !== undefined) spans.push([focused, focused]);
    const wanted = new Set();
    for (const [first, last] of spans) {
      for (let number = first - SPARE_ROWS; number <= last + SPARE_ROWS; number++) {
        if (this.rows[number]) wanted.add(number);
      }
    }
    for (const [number, row] of this.drawn) {
      if (!wanted.has(number)) {
        this.drawn.delete(number);
        row.remove();
      }
    }
    let below = null;
    for (const number of [...wanted].sort((first, second) => second - first)) {
      if (!this.drawn.has(number)) {
        this.drawn.set(number, this.element.insertBefore(this.rowElement(this.rows[number]), below));
      }
      below = this.drawn.get(number);
    }
  }

  rowAt(top) {
    const number = this.rows.findIndex((row) => row.top + row.height > top);
    return number < 0 ? this.rows.length - 1 : number;
  }

  rowElement({ top, height, heading = null, cards }) {
    const [title, details] = heading ? headingOf(heading) : [];
    const element = heading
      ? make("h2", { title: joined(title, details) }, title, make("span", {}, details))
      : make("div", { className: "row" }, ...cards.map((card) => this.cardElement(card)));
    element.style.cssText = `top: ${top}px; height: ${height}px`;
    return element;
  }

  cardElement(card) {
    const { threshold } = this.view;
    const objects = objectsOf(card, threshold);
    const isStatic = objects.length > 0 && objects.every((part) => part.static);
    const badge = card.error ? "failed" : card.verdict ? `✓ ${card.verdict}` : scoreText(card.score);
    const link = make(
      "a",
      { className: statusOf(card, threshold), title: card.path, href: card.large ?? card.thumbnail ?? "#" },
      picture(card, threshold, card.thumbnail && make("img", { src: card.thumbnail, alt: "" })),
      make("b", { className: card.verdict ? "reviewed" : "" }, joined(badge, isStatic && "static")),
      make("div", { className: "name" }, card.name),
      make("small", {}, card.folder),
      make("small", {}, joined(kindsOf(objects).join(", "), circumstancesOf(card))),
    );
    link.addEventListener("click", (click) => {
      if (click.ctrlKey || click.metaKey || click.shiftKey) return; // the picture opens in a tab of its own
      click.preventDefault();
      this.onOpen(card);
    });
    return link;
  }
}
