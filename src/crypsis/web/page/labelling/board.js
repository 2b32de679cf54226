// The editor's canvases: the photo below, and outlines, strokes and the brush above it.

import { byId } from "./dom.js";
import { Signal } from "./signal.js";
import { Viewport } from "./viewport.js";

export const [ERASER, OBJECT, BACKGROUND] = [0, 1, 2];
const INKS = ["#ffffff", "#ff3b6b", "#22d3ee"]; // by label
const [GUESSED, LABELLED] = ["#ff5cf0", "#5cff8d"];

const below = byId("picture", HTMLCanvasElement);
const above = byId("canvas", HTMLCanvasElement);

export const viewport = new Viewport(byId("board"));
export const painted = new Signal();

/** What is painted. Call `repaint` after a change. */
export const board = {
  /** @type {ImageBitmap | undefined} */
  picture: undefined,
  /** @type {View | undefined} */
  view: undefined,
  /** @type {Stroke[]} */
  unsaved: [], // strokes that the view does not hold yet
  /** @type {Stroke | undefined} */
  drawing: undefined,
  /** @type {Outline | undefined} */
  chosen: undefined,
  /** @type {Point | undefined} */
  pointer: undefined, // on the screen
  hidden: false,
  tool: OBJECT,
  brush: 12, // on the screen, so that zooming in makes it finer
};

/**
 * Rings as the data of an SVG path.
 * @param {Ring[]} rings
 */
export const pathData = (rings) => rings.map((ring) => `M${ring.join(" ")}Z`).join("");

/** @type {WeakMap<Ring[], Path2D>} */
const paths = new WeakMap();

/** @param {Ring[]} rings */
function pathOf(rings) {
  const path = paths.get(rings) ?? new Path2D(pathData(rings));
  paths.set(rings, path);
  return path;
}

/**
 * The canvas, cleared, and set to draw in the photo's pixels.
 * @param {HTMLCanvasElement} canvas
 */
function cleared(canvas) {
  const ratio = devicePixelRatio;
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio) || 1);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [left, top] = viewport.toScreen([0, 0]);
  context.reset();
  context.setTransform(ratio * viewport.scale, 0, 0, ratio * viewport.scale, ratio * left, ratio * top);
  context.lineCap = context.lineJoin = "round";
  return context;
}

/**
 * A bright line on a dark one, which shows on any ground.
 * @param {CanvasRenderingContext2D} context
 * @param {Path2D} path
 * @param {string} colour
 * @param {number} width on the screen
 */
function trace(context, path, colour, width, dashed = false) {
  const pixel = 1 / viewport.scale;
  Object.assign(context, { strokeStyle: "#000c", lineWidth: (width + 2.5) * pixel }).stroke(path);
  context.setLineDash(dashed ? [4 * pixel, 6 * pixel] : []);
  Object.assign(context, { strokeStyle: colour, lineWidth: width * pixel }).stroke(path);
  context.setLineDash([]);
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {View} view
 */
function paintView(context, view) {
  const colour = ["new", "boxed", "scribbled", "changed"].includes(view.item.state) ? GUESSED : LABELLED;
  for (const { box, kind } of view.boxes) {
    const path = new Path2D();
    path.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    trace(context, path, LABELLED, 1.25);
    Object.assign(context, { font: `bold ${13 / viewport.scale}px system-ui`, fillStyle: LABELLED });
    const corner = /** @type {Point} */ ([box[0] + 4 / viewport.scale, box[3] - 6 / viewport.scale]);
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3 / viewport.scale }).strokeText(kind ?? "", ...corner);
    context.fillText(kind ?? "", ...corner);
  }
  for (const outline of view.outlines) {
    const path = pathOf(outline.rings);
    const isChosen = outline === board.chosen;
    if (!outline.candidate) {
      Object.assign(context, { fillStyle: colour + (isChosen ? "55" : "1c") }).fill(path, "evenodd");
    }
    trace(context, path, outline.candidate ? "#fff" : colour, isChosen ? 3.5 : 1.75, outline.candidate);
  }
  for (const [label, rings] of /** @type {const} */ ([
    [BACKGROUND, view.strokes.background],
    [OBJECT, view.strokes.object],
  ])) {
    Object.assign(context, { fillStyle: `${INKS[label]}b0` }).fill(pathOf(rings), "evenodd");
  }
}

function paintAbove() {
  const context = cleared(above);
  if (!board.view) return;
  if (!board.hidden) paintView(context, board.view);
  for (const { name, label, width, points } of board.drawing ? [...board.unsaved, board.drawing] : board.unsaved) {
    if (name === "box") {
      const [[left, top], [right, bottom]] = [points[0], points[points.length - 1]];
      trace(context, new Path2D(`M${left},${top}H${right}V${bottom}H${left}Z`), INKS[label], 1.75);
      continue;
    }
    Object.assign(context, { lineWidth: width, strokeStyle: `${INKS[label]}b0` });
    context.stroke(new Path2D(`M${points[0]}l0.01,0L${points.join(" ")}`)); // the short line leaves a click's dot
  }
  if (!board.pointer) return;
  const brush = new Path2D();
  brush.arc(...viewport.toPhoto(board.pointer), board.brush / 2 / viewport.scale, 0, 2 * Math.PI);
  trace(context, brush, INKS[board.tool], 1.25);
}

/** @type {unknown[]} */
let paintedBelow = [];

function paintBelow() {
  const { width, height } = viewport.photo;
  const wanted = [board.picture, viewport.scale, ...viewport.toScreen([0, 0]), below.clientWidth, below.clientHeight];
  if (wanted.every((part, place) => part === paintedBelow[place])) return;
  paintedBelow = wanted;
  const context = cleared(below);
  if (board.picture) context.drawImage(board.picture, 0, 0, width, height);
}

let isDue = false;

/** Paints before the browser's next frame. */
export function repaint() {
  const { width, height } = board.view ?? board.picture ?? viewport.photo;
  viewport.photo = { width, height };
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    paintBelow();
    paintAbove();
    painted.send();
  });
}

new ResizeObserver(repaint).observe(byId("board"));
