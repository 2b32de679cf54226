// The results, and which of them a view shows in which order.

/**
 * @typedef {object} Part An object, or a candidate for one.
 * @property {number} score It is an object from this threshold down.
 * @property {string} outline An SVG path in the photo's pixels.
 * @property {string} [kind]
 * @property {boolean} [static]
 *
 * @typedef {object} Card A photo, a frame of a video, or an input that failed.
 * @property {string} path
 * @property {string} name Short enough for a caption, as is the folder.
 * @property {string} folder
 * @property {Part[]} parts
 * @property {string} [error]
 * @property {number} [score]
 * @property {number[]} [size] Width and height.
 * @property {string} [taken]
 * @property {number} [frame]
 * @property {number} [time] Seconds into the video.
 * @property {string} [verdict] A person's, which no threshold changes.
 * @property {string} [absent] Why the photo is not at its path.
 * @property {string} [camera]
 * @property {number} [event] Its place in `events`.
 * @property {string} [thumbnail] A relative address, as are the next two.
 * @property {string} [large]
 * @property {string} [video]
 * @property {boolean} [old] Whether the thumbnail may be tinted by an earlier result.
 *
 * @typedef {{camera: string, number: number, count: number, kinds: string[], start?: string, end?: string}} Visit
 * @typedef {{search: string, show: string, camera: string, kind: string, order: string, threshold: number}} View
 */

/** @type {{threshold: number, faintest: number, events: Visit[], cards: Card[]}} */
export const data = JSON.parse(document.getElementById("data").textContent);

export const objectsOf = (card, threshold) => card.parts.filter((part) => part.score >= threshold);
/** Its objects, and its candidates but for the faintest: even a blank frame has a likeliest place. */
export const partsOf = (card, threshold) => objectsOf(card, Math.min(threshold, data.faintest));
export const kindsOf = (parts) => [...new Set(parts.map((part) => part.kind).filter(Boolean))];

/** Text as a search compares it: without capitals and accents, and with one kind of slash. */
const folded = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .replaceAll("\\", "/");
const searchTexts = new Map(
  data.cards.map((card) => {
    const words = [card.path, card.folder, card.taken, card.camera, card.verdict, card.absent, card.error];
    return [card, folded([...words, ...kindsOf(objectsOf(card, data.threshold))].join("\n"))];
  }),
);

export function statusOf(card, threshold) {
  if (card.error) return "failed";
  return card.parts.some((part) => part.score >= threshold) ? "found" : "empty";
}

/** With two digits after its leading nines or zeros. It is never rounded up, which could cross the threshold. */
export function scoreText(score) {
  const fromAnEnd = Math.min(score, 1 - score);
  const digits = fromAnEnd > 0 ? Math.min(Math.max(Math.ceil(-Math.log10(fromAnEnd)) + 1, 2), 6) : 2;
  return score.toFixed(7).slice(0, digits + 2);
}

function isShown(card, { show, threshold }) {
  if (show === "candidates") return partsOf(card, threshold).some((part) => part.score < threshold);
  if (show === "reviewed") return Boolean(card.verdict);
  if (show === "unreviewed") return !card.verdict && !card.error;
  return !show || statusOf(card, threshold) === show;
}

function doubtOrder(card, threshold) {
  if (card.error || card.verdict) return 2;
  return card.parts.reduce((nearest, part) => Math.min(nearest, Math.abs(part.score - threshold)), 1);
}

const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
const compareTexts = (first, second) => (first < second ? -1 : Number(first > second));
const byTime = (first, second) => compareTexts(first.taken ?? "~", second.taken ?? "~");
const COMPARISONS = {
  score: (first, second) => (second.score ?? -1) - (first.score ?? -1),
  name: (first, second) => compareNames(first.path, second.path),
  time: byTime,
  event: (first, second) =>
    (first.event ?? data.events.length) - (second.event ?? data.events.length) ||
    Number(Boolean(first.error)) - Number(Boolean(second.error)) ||
    compareTexts(first.camera ?? "", second.camera ?? "") ||
    byTime(first, second),
};
const sortedBefore = new Map();

function sortedCards({ order, threshold }) {
  if (order === "doubt") {
    const keyed = data.cards.map((card) => ({ card, key: doubtOrder(card, threshold) }));
    return keyed.sort((first, second) => first.key - second.key).map(({ card }) => card);
  }
  if (!sortedBefore.has(order)) sortedBefore.set(order, [...data.cards].sort(COMPARISONS[order]));
  return sortedBefore.get(order);
}

/** @param {View} view @returns {Card[]} */
export function cardsOf(view) {
  const words = folded(view.search).split(/\s+/).filter(Boolean);
  return sortedCards(view).filter(
    (card) =>
      isShown(card, view) &&
      (!view.camera || card.camera === view.camera) &&
      (!view.kind || objectsOf(card, view.threshold).some((part) => part.kind === view.kind)) &&
      words.every((word) => searchTexts.get(card).includes(word)),
  );
}

/** The title and the details of the group that a card is in, when the order is by event. */
export function headingOf(card) {
  if (card.error) return ["Failed", ""];
  const event = data.events[card.event];
  if (!event) return [`${card.camera}, in no event`, `at the threshold of ${data.threshold}`];
  const end = event.end?.slice(0, 10) === event.start?.slice(0, 10) ? event.end?.slice(11) : event.end;
  const span = event.start === event.end ? event.start : `${event.start} to ${end}`;
  return [`${event.camera}, event ${event.number}`, joined(span, `count ${event.count}`, event.kinds.join(", "))];
}

export const joined = (...texts) => texts.filter(Boolean).join(" · ");

/** When and where in its video a card was taken, and what is amiss with its photo. */
export function circumstancesOf(card) {
  const inVideo = card.frame === undefined ? "" : `frame ${card.frame}, ${card.time.toFixed(2)} s`;
  return joined(inVideo, card.taken, card.absent, card.old && "old picture");
}
