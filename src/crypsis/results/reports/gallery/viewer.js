// One card, as large as the window.

import { circumstancesOf, joined, partsOf, scoreText } from "./cards.js";
import { make, picture } from "./picture.js";

const dialog = document.querySelector("dialog");
const inViewer = (id) => dialog.querySelector(`#${id}`);

export class Viewer {
  /** `onStep` is called with the card to show next, and `onClose` when the user wants the grid. */
  constructor(onStep, onClose) {
    this.card = null;
    this.neighbours = [];
    const step = (side) => this.neighbours[side] && onStep(this.neighbours[side]);
    inViewer("previous").addEventListener("click", () => step(0));
    inViewer("next").addEventListener("click", () => step(1));
    inViewer("viewer-outlines").addEventListener("click", () => document.getElementById("outlines").click());
    inViewer("close").addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => this.card && !dialog.open && onClose());
    addEventListener("keydown", (key) => {
      const side = ["ArrowLeft", "ArrowRight"].indexOf(key.key);
      const isTheBrowsers = key.altKey || key.metaKey || key.target instanceof HTMLVideoElement;
      if (dialog.open && side >= 0 && !isTheBrowsers) step(side);
    });
  }

  /** `cards` are those that the arrows go through. */
  show(card, cards, threshold) {
    const place = cards.indexOf(card);
    this.card = card;
    this.neighbours = [cards[place - 1], cards[place + 1]];
    const parts = partsOf(card, threshold).map((part) => {
      const role = part.score >= threshold ? "object" : "candidate";
      const score = !card.verdict && scoreText(part.score);
      return [part.static && "static", role, part.kind && `(${part.kind})`, score].filter(Boolean).join(" ");
    });
    inViewer("viewer-path").textContent = card.path;
    inViewer("viewer-details").textContent = joined(
      `${place + 1} of ${cards.length}`,
      circumstancesOf(card),
      card.verdict && `a person's verdict: ${card.verdict}`,
      parts.join(", "),
    );
    Object.assign(inViewer("viewer-file"), { href: card.large ?? "", hidden: !card.large });
    inViewer("previous").toggleAttribute("disabled", !this.neighbours[0]);
    inViewer("next").toggleAttribute("disabled", !this.neighbours[1]);
    inViewer("stage").replaceChildren(picture(card, threshold, largeMedium(card)));
    if (!dialog.open) dialog.showModal();
  }

  hide() {
    this.card = null;
    inViewer("stage").replaceChildren();
    dialog.close();
  }
}

/** A frame without a still is shown by its video, paused there; or by its thumbnail if the browser cannot play it. */
function largeMedium(card) {
  const address = card.large ?? card.thumbnail;
  const image = address && make("img", { src: address, alt: card.path });
  if (card.large || !card.video) return image;
  const video = make("video", { src: card.video, controls: true, muted: true, playsInline: true, preload: "auto" });
  const start = Number(card.video.split("#t=").at(-1));
  video.addEventListener("error", () => video.replaceWith(image ?? ""));
  video.addEventListener("timeupdate", () => {
    const outlines = video.parentElement?.querySelector("svg");
    outlines?.toggleAttribute("hidden", !video.paused || Math.abs(video.currentTime - start) > 0.01);
  });
  return video;
}
