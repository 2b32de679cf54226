// What the page tells the user: errors, which stay until they are mended or dismissed, and passing remarks.

import { byId, make } from "./dom.js";

const REMARK_MILLISECONDS = 4000;

/** @type {Map<string, HTMLElement>} */
const shown = new Map();
let remarkTimer = 0;

/**
 * Shows a notice until `withdraw` is called with its topic. It replaces an earlier one on the same topic.
 * @param {string} topic
 * @param {string} text
 * @param {Record<string, () => void>} buttons by their label
 * @param {"error" | "news"} tone
 */
export function announce(topic, text, buttons = {}, tone = "error") {
  if (shown.get(topic)?.firstChild?.textContent === text) return;
  withdraw(topic);
  const controls = Object.entries(buttons).map(([label, onclick]) => make("button", { onclick }, label));
  const role = tone === "error" ? "alert" : "status";
  const notice = make("div", { className: `notice ${tone}`, role }, make("span", {}, text), ...controls);
  shown.set(topic, notice);
  byId("notices").append(notice);
}

/** @param {string} topic */
export function withdraw(topic) {
  shown.get(topic)?.remove();
  shown.delete(topic);
}

/**
 * Shows a notice until the user dismisses it.
 * @param {string} topic
 * @param {string} text
 * @param {"error" | "news"} [tone]
 */
export function tell(topic, text, tone) {
  announce(topic, text, { Dismiss: () => withdraw(topic) }, tone);
}

/**
 * Says something for a moment.
 * @param {string} text
 */
export function remark(text, isRefusal = false) {
  Object.assign(byId("remark"), { textContent: text, hidden: false, className: isRefusal ? "refusal" : "" });
  clearTimeout(remarkTimer);
  remarkTimer = setTimeout(() => {
    byId("remark").hidden = true;
  }, REMARK_MILLISECONDS);
}

/**
 * Says that a key or a click did nothing, and why.
 * @param {string} reason
 */
export const refuse = (reason) => remark(`Not applied: ${reason}`, true);
