// The controls that filter and sort the grid, and the threshold's slider. They write the address, and follow it.

import { address, go, NO_FILTERS, threshold } from "./address.js";
import { ask, folder, messageOf } from "./api.js";
import { currentStatus, items, poll } from "./catalogue.js";
import { byId, setOptions, setText } from "./dom.js";
import { remark, tell } from "./notices.js";
import { LABELLED, LABELLED_STATES, STATE_NAMES } from "./states.js";

const LISTS = /** @type {const} */ (["holds", "state", "kind", "camera", "sort"]);
const FIELDS = /** @type {const} */ (["search", "from", "to"]);
const slider = byId("threshold", HTMLInputElement);

/**
 * @param {"kind" | "camera"} name
 * @param {Iterable<string>} values
 */
function offer(name, values) {
  const choices = [...new Set([...values, address[name]])].filter(Boolean);
  const select = byId(name, HTMLSelectElement);
  setOptions(select, [
    ["", `Any ${name}`],
    ...choices.map((value) => /** @type {[string, string]} */ ([value, value])),
  ]);
  select.hidden = !choices.length;
  select.value = address[name];
}

/** Offers the cameras that the folder has. */
export function showCameras() {
  offer("camera", new Set(Array.from(items.values(), (item) => item.camera ?? "")));
}

/** Makes the controls say what the address says. */
export function showFilters() {
  offer("kind", currentStatus().kinds);
  for (const name of LISTS) byId(name, HTMLSelectElement).value = address[name];
  for (const name of FIELDS) {
    const field = byId(name, HTMLInputElement);
    if (field.value !== address[name]) field.value = address[name];
  }
  slider.value = String(threshold());
  setText("threshold-value", threshold().toFixed(2));
  byId("keep-threshold").hidden = !folder.reviewing || threshold() === currentStatus().threshold;
  byId("sample-filter").hidden = !address.sample;
  byId("sort").hidden = Boolean(address.sample);
  byId("reset").hidden = !Object.entries(address).some(([name, value]) => value && name in NO_FILTERS);
}

setOptions(byId("state", HTMLSelectElement), [
  ["", folder.reviewing ? "Any verdict" : "Any label"],
  ["new", STATE_NAMES.new],
  ["labelled", `All ${LABELLED}`],
  ...LABELLED_STATES.filter((state) => state !== "changed").map(
    (state) => /** @type {[string, string]} */ ([state, STATE_NAMES[state]]),
  ),
  ["changed", folder.reviewing ? "Changed by you" : "Changed since"],
  ["failed", "Failed"],
]);

for (const name of LISTS) {
  const select = byId(name, HTMLSelectElement);
  select.onchange = () => go({ [name]: select.value, at: "" });
}
for (const name of FIELDS) {
  const field = byId(name, HTMLInputElement);
  field.oninput = () => go({ [name]: field.value, at: "" }, Boolean(address[name] && field.value));
}
byId("search").onkeydown = (event) => {
  if (!["Enter", "ArrowDown"].includes(event.key)) return;
  event.stopPropagation();
  byId("grid").focus();
};
slider.oninput = () => go({ threshold: slider.value }, true);
byId("reset").onclick = () => go({ ...NO_FILTERS, at: "" });
byId("sample-filter").onclick = () => go({ sample: "", at: "" });
byId("keep-threshold").onclick = async () => {
  try {
    await ask("threshold", { threshold: threshold() });
    await poll();
    remark(`The reports and masks now follow the threshold ${threshold().toFixed(2)}.`);
  } catch (error) {
    tell("threshold", messageOf(error));
  }
};
