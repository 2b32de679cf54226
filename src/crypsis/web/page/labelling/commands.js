// What the editor's buttons and keys do. A change is made only to a photo that the user has seen.

import { address, go } from "./address.js";
import { BACKGROUND, board, ERASER, OBJECT, painted, repaint, viewport } from "./board.js";
import { framePicked } from "./caption.js";
import { chooseNext, toggled } from "./chips.js";
import { decide, forgetDecisions, undoDecision } from "./decisions.js";
import { byId } from "./dom.js";
import { cancelStroke, endStroke, modes, nudgeBrush, strokeEnded, toggleBrush } from "./drawing.js";
import { currentVisit, refresh } from "./editor.js";
import { showHistory } from "./history.js";
import { kindGiven } from "./kinds.js";
import { list } from "./list.js";
import { refuse, remark } from "./notices.js";
import { actionOf, submit, waitingFor } from "./outbox.js";
import { anchor, burstOf, locate, position, walkTo } from "./walk.js";

const GLIMPSE_MILLISECONDS = 150; // nobody has judged a photo in less
const ZOOM_STEP = 1.3;
const brushSlider = byId("brush", HTMLInputElement);

/**
 * The action that makes a change to the open photo; none, and the user is told, if they cannot have seen it.
 * @param {Change} change
 */
function tied(change) {
  endStroke();
  const visit = currentVisit();
  if (!visit) return void refuse("no photo is open.");
  const { item, version } = visit;
  const since = change.name === "empty" ? (visit.pictureSince ?? Number.POSITIVE_INFINITY) : visit.since;
  const isReady = board.view || (change.name === "empty" && board.picture && !waitingFor(item.key).length);
  if (!isReady) return void refuse(`${item.name} ${visit.fault ? "cannot be shown" : "is not ready"}.`);
  const isDecision = ["accept", "empty", "kind", "clear"].includes(change.name);
  if (isDecision && performance.now() - since < GLIMPSE_MILLISECONDS) {
    return void refuse(`${item.name} had only just appeared. Press again if you mean it.`);
  }
  return actionOf(change, { key: item.key, version }, board.view);
}

/**
 * Changes the open photo, and stays on it.
 * @param {Change} change
 */
function edit(change) {
  const action = tied(change);
  if (!action) return;
  forgetDecisions();
  submit([action]);
  refresh();
}

/**
 * Decides the open photo, with `wholeBurst` also its burst's undecided frames, and goes on.
 * @param {"accept" | "empty"} name
 */
function decideAndGoOn(name, wholeBurst = false) {
  const action = tied({ name });
  const item = currentVisit()?.item;
  if (!action || !item) return;
  const frames = wholeBurst ? burstOf(item) : [item];
  const others = frames.filter((frame) => frame !== item && frame.state === "new" && !waitingFor(frame.key).length);
  decide([action, ...others.map((frame) => actionOf({ name }, frame))]);
  let next = position();
  while (frames.includes(list.photos[next])) next++;
  walkTo(next);
}

function undo() {
  endStroke();
  const [decided] = undoDecision();
  if (!decided) return edit({ name: "undo" });
  go({ photo: decided.key }, true);
  locate();
  refresh();
  remark("Took back your last decision.");
}

/** @param {number} by */
function step(by) {
  endStroke();
  forgetDecisions();
  if (by < 0 && !position() && anchor()?.key === address.photo) remark("This is the first photo.");
  walkTo(position() + by);
}

/** @param {Item} frame */
function showFrame(frame) {
  endStroke();
  forgetDecisions();
  const { hidden } = board;
  go({ photo: frame.key }, true);
  board.hidden = hidden;
}

/** @param {number} by */
function flip(by) {
  const item = currentVisit()?.item;
  const frames = item ? burstOf(item) : [];
  if (item && frames.length > 1) showFrame(frames[(frames.indexOf(item) + by + frames.length) % frames.length]);
}

function toggleChosen() {
  const outlines = board.view?.outlines ?? [];
  const objects = outlines.filter((outline) => !outline.candidate);
  const [only] = [objects, outlines].find((group) => group.length === 1) ?? [];
  const outline = board.chosen ?? only;
  if (outline) edit({ name: "toggle", at: outline.point });
  else refuse("choose an object first, with O.");
}

/** @param {number} size */
function setBrush(size) {
  brushSlider.value = String(size);
  board.brush = brushSlider.valueAsNumber;
}

/** @param {number} tool */
function setTool(tool, boxes = false) {
  board.tool = tool;
  modes.boxes = boxes;
}

function leave() {
  if (board.drawing) cancelStroke();
  else if (board.chosen) board.chosen = undefined;
  else go({ photo: "", at: address.photo });
}

/** What each button does, by its id. */
const buttons = {
  object: () => setTool(OBJECT),
  background: () => setTool(BACKGROUND),
  eraser: () => setTool(ERASER),
  box: () => setTool(OBJECT, !modes.boxes),
  paint: () => Object.assign(modes, { paints: !modes.paints, boxes: false }),
  finger: () => Object.assign(modes, { fingerDraws: !modes.fingerDraws }),
  hide: () => Object.assign(board, { hidden: !board.hidden }),
  brighten: () => byId("picture").classList.toggle("brightened"),
  fit: () => viewport.fit(),
  undo,
  redo: () => edit({ name: "redo" }),
  history: () => showHistory(currentVisit()?.item, edit),
  previous: () => step(-1),
  next: () => step(1),
  flip: () => flip(1),
  empty: () => decideAndGoOn("empty"),
  accept: () => decideAndGoOn("accept"),
  "empty-burst": () => decideAndGoOn("empty", true),
  "accept-burst": () => decideAndGoOn("accept", true),
};

/** @type {import("./keys.js").Shortcuts} */
export const editorShortcuts = {
  1: buttons.object,
  2: buttons.background,
  3: buttons.eraser,
  "[": () => setBrush(Math.floor(board.brush / ZOOM_STEP)),
  "]": () => setBrush(Math.ceil(board.brush * ZOOM_STEP)),
  m: buttons.box,
  p: buttons.paint,
  d: toggleBrush,
  "shift+d": toggleBrush,
  "shift+arrowleft": () => nudgeBrush(-1, 0),
  "shift+arrowright": () => nudgeBrush(1, 0),
  "shift+arrowup": () => nudgeBrush(0, -1),
  "shift+arrowdown": () => nudgeBrush(0, 1),
  "+": () => viewport.zoomBy(ZOOM_STEP, board.pointer),
  "=": () => viewport.zoomBy(ZOOM_STEP, board.pointer),
  "-": () => viewport.zoomBy(1 / ZOOM_STEP, board.pointer),
  " ": () => Object.assign(modes, { spaceDown: true }),
  f: buttons.fit,
  h: buttons.hide,
  b: buttons.brighten,
  o: chooseNext,
  r: toggleChosen,
  "shift+r": () => edit({ name: "empty" }),
  z: undo,
  "ctrl+z": undo,
  y: buttons.redo,
  "ctrl+y": buttons.redo,
  "shift+z": buttons.redo,
  "ctrl+shift+z": buttons.redo,
  v: buttons.history,
  delete: () => edit({ name: "clear" }),
  backspace: () => edit({ name: "clear" }),
  enter: buttons.accept,
  x: buttons.empty,
  "shift+enter": buttons["accept-burst"],
  "shift+x": buttons["empty-burst"],
  arrowleft: buttons.previous,
  arrowright: buttons.next,
  arrowup: () => flip(-1),
  arrowdown: buttons.flip,
  escape: leave,
  g: () => go({ photo: "", at: address.photo }),
};

for (const [id, command] of Object.entries(buttons)) {
  byId(id).onclick = (event) => {
    if (event.detail === 2 && /^(accept|empty)/.test(id)) refuse("the second click of a double click.");
    else command();
    repaint();
  };
}

addEventListener("keydown", () => address.photo && repaint());
brushSlider.oninput = () => setBrush(brushSlider.valueAsNumber);
strokeEnded.listen(edit);
toggled.listen((outline) => edit({ name: "toggle", at: outline.point }));
kindGiven.listen((kind) => address.photo && edit({ name: "kind", kind, at: board.chosen?.point }));
framePicked.listen(showFrame);
painted.listen(() => {
  const object = board.tool === OBJECT && !modes.boxes;
  const tools = { object, box: modes.boxes, eraser: board.tool === ERASER, background: board.tool === BACKGROUND };
  const brighten = byId("picture").classList.contains("brightened");
  const pressed = { ...tools, brighten, hide: board.hidden, finger: modes.fingerDraws, paint: modes.paints };
  for (const [id, isPressed] of Object.entries(pressed)) byId(id).ariaPressed = String(isPressed);
});
