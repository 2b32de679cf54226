// A photo with the outlines of its objects and candidates.

import { partsOf } from "./cards.js";

const SVG = "http://www.w3.org/2000/svg";

/** A new element with these properties and children. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function shape(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** `medium` is the image or video to draw on. Without one, the outlines stand alone. */
export function picture(card, threshold, medium) {
  const frame = make("div", { className: "picture" });
  if (card.error || !medium) frame.append(make("p", { textContent: card.error ?? "No picture was saved." }));
  if (medium) frame.append(medium);
  if (card.parts.length) {
    const outlines = shape("svg", { viewBox: `0 0 ${card.size.join(" ")}`, "aria-hidden": true });
    for (const { outline, score } of partsOf(card, threshold)) {
      const role = score >= threshold ? "object" : "candidate";
      outlines.append(shape("path", { d: outline }), shape("path", { d: outline, class: role }));
    }
    frame.append(outlines);
  }
  return frame;
}
