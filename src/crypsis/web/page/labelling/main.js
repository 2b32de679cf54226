// Starts the page, and shows the view that the address asks for.

import { address, go, moved, NO_FILTERS } from "./address.js";
import { folder } from "./api.js";
import { currentStatus, follow, items, itemsChanged, polled, relisted } from "./catalogue.js";
import { editorShortcuts } from "./commands.js";
import { byId, setText } from "./dom.js";
import { endStroke } from "./drawing.js";
import * as editor from "./editor.js";
import { showCameras, showFilters } from "./filters.js";
import { gridShortcuts, hideGrid, showGrid } from "./grid.js";
import { listenForKeys } from "./keys.js";
import { kindShortcuts, showKinds } from "./kinds.js";
import { list, rebuild, resume } from "./list.js";
import { loadSample, openMisses } from "./misses.js";
import { tell, withdraw } from "./notices.js";
import { resumeSending } from "./outbox.js";
import { searchName } from "./query.js";
import { LABELLED } from "./states.js";
import { openTakeaway } from "./takeaway.js";
import { openTraining, showTraining } from "./training.js";
import * as walk from "./walk.js";

const LIST_PARTS = [...Object.keys(NO_FILTERS), "sort"];
/** @type {string[]} */
let notices = [];
let editing = false;

const focusView = () => byId(address.photo ? "board" : "grid").focus();
const openHelp = () => byId("help-dialog", HTMLDialogElement).showModal();

/** @param {boolean} isNewList whether the filters or the photos have changed */
function showView(isNewList) {
  const switches = editing !== Boolean(address.photo);
  editing = Boolean(address.photo);
  byId("editor").hidden = !editing;
  byId("browser").hidden = editing;
  byId("sample-tally").hidden = !address.sample;
  setText("switch-words", editing ? "Grid" : "Editor");
  if (switches) focusView();
  if (!editing) {
    editor.close();
    return showGrid(address.at);
  }
  const item = items.get(address.photo);
  if (!item && address.photo !== walk.END) return go({ photo: "" }, true);
  const isFlip = !switches && item?.burst && item.burst === walk.anchor()?.burst;
  const isListed = !item || isFlip || list.photos.includes(item);
  if (isNewList || !isListed) rebuild();
  if (switches) hideGrid();
  if (switches || isNewList || !isListed) walk.begin();
  else if (!isFlip) walk.locate();
  if (item && editor.currentVisit()?.item === item) editor.refresh();
  else editor.open();
}

function showCount() {
  let done = 0;
  for (const item of items.values()) done += Number(item.state !== "new");
  setText("count", `${done.toLocaleString("en")} of ${items.size.toLocaleString("en")} ${LABELLED}`);
}

function showNotices() {
  const earlier = notices;
  ({ notices } = currentStatus());
  for (const text of earlier) if (!notices.includes(text)) withdraw(text);
  for (const text of notices) if (!earlier.includes(text)) tell(text, text);
}

moved.listen((changed) => {
  if (changed.has("photo")) endStroke();
  showFilters();
  const parts = [...changed].filter((part) => part !== "at" && part !== "size"); // the grid follows those itself
  if (parts.length) showView(parts.some((part) => LIST_PARTS.includes(part)));
});
relisted.listen(() => {
  showCameras();
  showCount();
  const isSame = list.photos.every((item) => items.has(item.key));
  showView(!isSame);
});
itemsChanged.listen(showCount);
polled.listen(showNotices);
polled.listen(() => document.activeElement?.matches("input, select") || showFilters());

listenForKeys(() => ({
  ...(address.photo ? editorShortcuts : gridShortcuts()),
  ...kindShortcuts(),
  ...(folder.reviewing ? { m: openMisses } : {}),
  t: openTraining,
  e: openTakeaway,
  "?": openHelp,
  f1: openHelp,
}));
// After a click, keys must act on the photos again, and not on the control that was clicked.
addEventListener("click", ({ target, detail }) => {
  const control = target instanceof Element && target.closest("button, input[type=range]");
  if (detail && control && !document.querySelector("dialog[open]")) focusView();
});
for (const dialog of document.querySelectorAll("dialog")) dialog.onclose = focusView;
byId("open-help").onclick = openHelp;
byId("switch").onclick = () => (address.photo ? editorShortcuts : gridShortcuts()).g(new KeyboardEvent("keydown"));

document.title = `${folder.name} · Crypsis`;
document.body.className = folder.reviewing ? "reviewing" : "labelling";
setText("folder", folder.name);
if (address.sample) await loadSample();
resume();
for (const show of [showCameras, showFilters, showCount, showKinds, showTraining, showNotices, resumeSending]) show();
// Labelling starts with a photo, and reviewing with the overview.
if (!folder.reviewing && !location.href.includes("?")) go({ photo: list.photos[0].key }, true);
else showView(false);
focusView();
follow();
setTimeout(() => items.forEach(searchName), 200); // so that the first search does not wait for it
