// The photos that are selected in the grid, and what can be done to them all at once.

import { address } from "./address.js";
import { folder } from "./api.js";
import { decide, undoDecision } from "./decisions.js";
import { byId, count, setText } from "./dom.js";
import { kindGiven } from "./kinds.js";
import { list } from "./list.js";
import { refuse, remark } from "./notices.js";
import { actionOf } from "./outbox.js";
import { Signal } from "./signal.js";

/** @type {Set<Item>} */
export const selected = new Set();
export const selectionChanged = new Signal();

/** @param {Item[]} photos */
export function select(photos) {
  selected.clear();
  for (const item of photos) selected.add(item);
  setText("selected", `${selected.size.toLocaleString("en")} selected`);
  byId("bulk").hidden = !selected.size;
  selectionChanged.send();
}

/** The selected photos in the list's order, or the whole list if none is selected. */
export const selectedOrAll = () => (selected.size ? list.photos.filter((item) => selected.has(item)) : list.photos);

/**
 * @param {Change} change
 * @param {string} words what it does
 */
function applyToSelection(change, words) {
  if (!selected.size) return refuse("select photos first, with Space or by their corners.");
  decide([...selected].map((item) => actionOf(change, item)));
  remark(`${words}: ${count(selected.size, "photo")}. Z undoes it.`);
  select([]);
}

export const bulk = {
  confirm: () => folder.reviewing && applyToSelection({ name: "accept" }, "Confirming"),
  empty: () => applyToSelection({ name: "empty" }, "Marking as empty"),
  clear: () => applyToSelection({ name: "clear" }, folder.reviewing ? "Taking back the verdict" : "Removing the label"),
  all: () => select(list.photos),
  none: () => select([]),
};

export function undoInGrid() {
  const { length } = undoDecision();
  if (length) remark(`Undoing the last decision: ${count(length, "photo")}.`);
  else refuse("there is nothing to undo here. Each photo's History has its earlier labels.");
}

for (const [name, onclick] of Object.entries(bulk)) byId(`bulk-${name}`).onclick = onclick;
byId("grid-undo").onclick = undoInGrid;
kindGiven.listen((kind) => address.photo || applyToSelection({ name: "kind", kind }, `Giving the kind ${kind}`));
