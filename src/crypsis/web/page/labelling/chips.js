// The small labels above the objects in the editor, with which one object is chosen, removed or taken in.

import { board, painted, repaint, viewport } from "./board.js";
import { byId, make } from "./dom.js";
import { Signal } from "./signal.js";
import { scoreText } from "./states.js";

const MOST = 24;
const HEIGHT = 26;

/**
 * The user removes an object, or takes in a candidate.
 * @type {Signal<Outline>}
 */
export const toggled = new Signal();

/** @type {Map<Outline, HTMLElement>} */
let chips = new Map();
/** @type {View | undefined} */
let made;

/** Chooses the next object or candidate and zooms to it, and after the last one none. */
export function chooseNext() {
  const outlines = board.view?.outlines ?? [];
  board.chosen = outlines[board.chosen ? outlines.indexOf(board.chosen) + 1 : 0];
  if (board.chosen) viewport.frameBox(board.chosen.box);
  else viewport.fit();
}

/** @param {Outline} outline */
function chipOf(outline) {
  const words = [outline.kind, outline.score !== null && scoreText(outline.score)].filter(Boolean).join(" ");
  const choose = () => {
    board.chosen = board.chosen === outline ? undefined : outline;
    repaint();
  };
  const [sign, title] = outline.candidate ? ["+", "This is an object"] : ["×", "This is no object"];
  return make(
    "div",
    { className: outline.candidate ? "chip candidate" : "chip" },
    make("button", { tabIndex: -1, onclick: choose, title: "Choose it, to give it a kind (O)" }, words || "object"),
    make("button", { tabIndex: -1, onclick: () => toggled.send(outline), title, ariaLabel: title }, sign),
  );
}

painted.listen(() => {
  if (made !== board.view) {
    made = board.view;
    chips = new Map(made?.outlines.slice(0, MOST).map((outline) => [outline, chipOf(outline)]));
    byId("chips").replaceChildren(...chips.values());
  }
  byId("chips").hidden = board.hidden || Boolean(board.drawing);
  for (const [outline, chip] of chips) {
    const [left, top] = viewport.toScreen([outline.box[0], outline.box[1]]);
    const [right, bottom] = viewport.toScreen([outline.box[2], outline.box[3]]);
    const { clientWidth, clientHeight } = viewport.frame;
    const fitsBelow = bottom + HEIGHT < clientHeight;
    chip.hidden = right < 0 || left > clientWidth || bottom < 0 || top > clientHeight;
    const across = `clamp(0px, ${left}px, ${clientWidth}px - 100%)`; // so that an edge of the board never cuts it off
    chip.style.translate = `${across} ${top > HEIGHT ? top - HEIGHT : fitsBelow ? bottom + 4 : 4}px`;
    chip.classList.toggle("chosen", outline === board.chosen);
  }
});
