// Drawing, panning and zooming on the board: by mouse, pen, fingers or keys.

import { BACKGROUND, board, ERASER, OBJECT, repaint, viewport } from "./board.js";
import { byId } from "./dom.js";
import { refuse } from "./notices.js";
import { Signal } from "./signal.js";

const [MIDDLE_BUTTON, RIGHT_BUTTON, PEN_ERASER] = [1, 2, 5];
const KEY_STEP = 10; // screen pixels
const LEAST_BOX = 3; // screen pixels
const FOCUS_MILLISECONDS = 100;
const canvas = byId("canvas");

/** @type {Signal<Stroke>} */
export const strokeEnded = new Signal();
export const modes = { spaceDown: false, fingerDraws: false, paints: false, boxes: false };

/** @type {Map<number, Point>} */
const dragging = new Map(); // the pointers that pan, with their last places
/** @type {PointerEvent | undefined} */
let drawer;

/**
 * @param {MouseEvent} event
 * @returns {Point}
 */
function placeOf({ clientX, clientY }) {
  const { left, top } = canvas.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/**
 * @param {number} label
 * @param {Point} place on the screen
 */
function beginStroke(label, place) {
  if (!board.view) return refuse("the photo is not ready for strokes.");
  board.hidden = false;
  const name = modes.boxes && label === OBJECT ? "box" : modes.paints ? "paint" : "stroke";
  board.drawing = { name, label, width: board.brush / viewport.scale, points: [viewport.toPhoto(place)] };
}

/** Ends the stroke that is being drawn, if there is one. */
export function endStroke() {
  const stroke = board.drawing;
  cancelStroke();
  if (stroke?.name === "box") {
    const [first, last] = [stroke.points[0], stroke.points[stroke.points.length - 1]];
    const isDragged = [0, 1].every((axis) => Math.abs(first[axis] - last[axis]) * viewport.scale >= LEAST_BOX);
    if (isDragged) strokeEnded.send({ ...stroke, points: [first, last] });
    else refuse("a box is dragged from corner to corner.");
  } else if (stroke) strokeEnded.send(stroke);
}

export function cancelStroke() {
  board.drawing = drawer = undefined;
  repaint();
}

/** @param {PointerEvent} event */
function labelOf({ button }) {
  if (button === PEN_ERASER) return ERASER;
  if (button === RIGHT_BUTTON) return board.tool === BACKGROUND ? OBJECT : BACKGROUND;
  return board.tool;
}

canvas.onpointerdown = (event) => {
  const isTouch = event.pointerType === "touch";
  if (drawer?.pointerType === "touch") {
    // That was a palm, or the first of two fingers.
    if (isTouch && board.pointer) dragging.set(drawer.pointerId, board.pointer);
    cancelStroke();
  }
  if (drawer) return;
  canvas.setPointerCapture(event.pointerId);
  const pans = isTouch ? !modes.fingerDraws || dragging.size : modes.spaceDown || event.button === MIDDLE_BUTTON;
  if (pans) dragging.set(event.pointerId, placeOf(event));
  else {
    endStroke();
    dragging.clear(); // a palm that lies beside the pen must not move the photo
    drawer = event;
    board.pointer = placeOf(event);
    beginStroke(labelOf(event), board.pointer);
  }
  repaint();
};

/**
 * Pans with one pointer, and also zooms with two.
 * @param {number} id
 * @param {Point} from
 * @param {Point} to
 */
function drag(id, from, to) {
  const other = [...dragging].find(([otherId]) => otherId !== id)?.[1];
  viewport.pan((to[0] - from[0]) / dragging.size, (to[1] - from[1]) / dragging.size);
  if (other) {
    const apart = (/** @type {Point} */ [x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    viewport.zoomBy(apart(to) / apart(from), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
  }
  dragging.set(id, to);
}

canvas.onpointermove = (event) => {
  const from = dragging.get(event.pointerId);
  const draws = event.pointerId === drawer?.pointerId;
  if (from) drag(event.pointerId, from, placeOf(event));
  if (draws) {
    const steps = event.getCoalescedEvents?.() ?? [];
    board.drawing?.points.push(...(steps.length ? steps : [event]).map((step) => viewport.toPhoto(placeOf(step))));
  }
  if (draws || event.pointerType !== "touch") board.pointer = placeOf(event);
  repaint();
};

canvas.onpointerup = canvas.onpointercancel = (event) => {
  dragging.delete(event.pointerId);
  if (event.pointerId === drawer?.pointerId) endStroke();
};

// A click is no stroke if it only brings the window to the front, or ends the double click that opened the photo.
let pressedElsewhere = false;
let focusedAt = Number.NEGATIVE_INFINITY;
addEventListener("focus", ({ timeStamp }) => {
  focusedAt = timeStamp;
});
addEventListener("mousedown", ({ target, detail, timeStamp }) => {
  const isStray = (detail > 1 && pressedElsewhere) || timeStamp - focusedAt < FOCUS_MILLISECONDS;
  if (target === canvas && isStray) cancelStroke();
  pressedElsewhere = target !== canvas;
});

canvas.onpointerleave = () => {
  if (!board.drawing) board.pointer = undefined;
  repaint();
};

canvas.oncontextmenu = (event) => event.preventDefault();

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    viewport.zoomBy(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), placeOf(event));
    repaint();
  },
  { passive: false },
);

/** @returns {Point} */
const brushPlace = () => board.pointer ?? [canvas.clientWidth / 2, canvas.clientHeight / 2];

/**
 * Moves the brush by a key's step. At the board's edge, the photo moves instead.
 * @param {number} right
 * @param {number} down
 */
export function nudgeBrush(right, down) {
  const [x, y] = brushPlace();
  const [newX, newY] = [x + right * KEY_STEP, y + down * KEY_STEP];
  const isOnBoard = newX >= 0 && newY >= 0 && newX <= canvas.clientWidth && newY <= canvas.clientHeight;
  if (!isOnBoard) viewport.pan(-right * KEY_STEP, -down * KEY_STEP);
  board.pointer = isOnBoard ? [newX, newY] : [x, y];
  board.drawing?.points.push(viewport.toPhoto(board.pointer));
}

/** Puts the brush down, or lifts it. */
export function toggleBrush() {
  if (board.drawing) return endStroke();
  board.pointer = brushPlace();
  beginStroke(board.tool, board.pointer);
}

addEventListener("keyup", (event) => {
  if (event.key === " ") modes.spaceDown = false;
});
addEventListener("blur", () => {
  modes.spaceDown = false;
});
