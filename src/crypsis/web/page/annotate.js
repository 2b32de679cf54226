// The page's logic: which photo is open, and the queue of changes on their way to the server.

import { Board } from "./board.js";
import { Strip } from "./strip.js";

const STATES = {
  scribbled: "Scribbled",
  accepted: "Mask accepted",
  empty: "Marked as empty",
  changed: "Accept to keep the changed mask",
};
const TOOLS = ["eraser", "object", "background"]; // by label
const element = (id) => document.getElementById(id);

async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, body && post);
  const answer = await response.json();
  if (!response.ok) throw new Error(typeof answer.detail === "string" ? answer.detail : "The server refused that.");
  return answer;
}

async function image(src) {
  const picture = Object.assign(new Image(), { src });
  await picture.decode();
  return picture;
}

function say(text, good = false) {
  Object.assign(element("message"), { textContent: text, hidden: !text, className: good ? "good" : "" });
}

const listing = await api("photos");
const byName = listing.photos.map(([key, name, state]) => ({ key, name, state }));
const byKey = new Map(byName.map((photo) => [photo.key, photo]));
const board = new Board(element("canvas"), (stroke) => change("stroke", stroke));
const strip = new Strip(element("strip"), open);
let photos = byName, current, picture, ready = false;
let queue = Promise.resolve(), unsaved = 0;

/** Requests run one after another, so that strokes and undos arrive in order while drawing goes on. */
function enqueue(work) {
  return (queue = queue.then(work).then(() => true, (error) => (say(error.message), false)));
}

async function display(photo, view) {
  photo.state = view.state;
  showProgress();
  if (photo !== current) return;
  const [mask, scribbles, loaded] = await Promise.all([image(view.mask), image(view.scribbles), picture]);
  if (photo !== current) return;
  board.show({ photo: loaded, mask, scribbles, width: view.width, height: view.height });
  element("state").textContent = STATES[view.state] ?? `Model's score ${view.score.toFixed(2)}`;
  element("undo").disabled = !view.can_undo;
  element("redo").disabled = !view.can_redo;
  ready = true;
}

function showProgress() {
  const done = byName.filter((photo) => photo.state !== "new").length;
  element("count").textContent = `${done} of ${byName.length} labelled`;
  element("labelled").value = done / byName.length;
  strip.draw();
}

function showSaving(step) {
  unsaved += step;
  element("saved").textContent = unsaved ? "Saving…" : "Saved";
}

/** Waits for a server that has gone away, so that a stroke is not lost to a restart. */
async function persistently(path, body) {
  for (;;) {
    try {
      return await api(path, body);
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      say("The server does not answer. Start it again; this page keeps your strokes until then.");
      await new Promise((resolve) => setTimeout(resolve, 1000));
      say("");
    }
  }
}

async function change(action, body = {}) {
  const photo = current;
  if (!ready) return false;
  say("");
  showSaving(1);
  const saved = await enqueue(async () => display(photo, await persistently(`photos/${photo.key}/${action}`, body)));
  board.pending = board.pending.filter((stroke) => stroke !== body);
  board.redraw();
  showSaving(-1);
  if (!saved) element("saved").textContent = "Not saved";
  return saved;
}

function open(photo) {
  if (!photo) return;
  board.release();
  [current, ready, board.pending] = [photo, false, []];
  photo.visited = true;
  history.replaceState(null, "", `#${photo.key}`);
  element("name").textContent = photo.name;
  element("state").textContent = "Loading…";
  say("");
  board.show(null);
  strip.show(photos, photo);
  (picture = photo.ahead ?? image(`/api/photos/${photo.key}/photo.jpg`)).catch(() => {});
  delete photo.ahead;
  enqueue(async () => {
    if (photo !== current) return;
    await display(photo, await api(`photos/${photo.key}`));
    prepareNext().catch(() => {}); // opening that photo will name the fault
  });
}

/** Brings the least certain photos that were not yet seen right behind this one, and encodes the next. */
async function prepareNext() {
  if (element("order").value === "uncertain") {
    const keys = await api("least-certain"), place = photos.indexOf(current) + 1;
    const moved = new Set(keys.map((key) => byKey.get(key)).filter((photo) => !photo.visited));
    const others = (part) => part.filter((photo) => !moved.has(photo));
    if (!neighbour(1)?.visited) photos = [...others(photos.slice(0, place)), ...moved, ...others(photos.slice(place))];
    strip.show(photos, current);
  }
  const next = neighbour(1);
  if (!next) return;
  for (const photo of byName) if (photo !== next) photo.ahead &&= null;
  (next.ahead ??= image(`/api/photos/${next.key}/photo.jpg`)).catch(() => {});
  await api(`photos/${next.key}/encode`, {});
}

const neighbour = (step) => photos[photos.indexOf(current) + step];

async function decide(action) {
  const photo = current;
  board.release();
  if ((await change(action)) && photo === current) open(neighbour(1));
}

async function followTraining(start) {
  let status = await api("training", start && {});
  const wasRunning = status.state === "running";
  for (;;) {
    const running = status.state === "running", model = status.model.split(/[\\/]/).slice(-3).join("/");
    const stage = status.fraction === 1 ? "Loading the new model…" : `Training… ${Math.floor(100 * status.fraction)} %`;
    Object.assign(element("model"), { textContent: running ? stage : `Model: ${model}`, title: status.model });
    Object.assign(element("training"), { hidden: !running, value: status.fraction ?? 0 });
    element("train").disabled = running;
    if (!running) break;
    await new Promise((resolve) => setTimeout(resolve, 700));
    status = await api("training");
  }
  if (!wasRunning) return;
  if (status.state === "failed") return say(`Training failed: ${status.message}`);
  const photo = current;
  await enqueue(async () => display(photo, await api(`photos/${photo.key}`)));
  say(`Now using the new model, ${status.message}`, true);
}

function pick(label) {
  board.label = label;
  TOOLS.forEach((id, each) => element(id).setAttribute("aria-pressed", each === label));
}

function setBrush(size) {
  element("brush").value = size;
  board.brush = Number(element("brush").value);
}

const actions = {
  object: () => pick(1),
  background: () => pick(2),
  eraser: () => pick(0),
  undo: () => change("undo"),
  redo: () => change("redo"),
  fit: () => board.fit(),
  hide: () => element("hide").setAttribute("aria-pressed", (board.hidden = !board.hidden)),
  empty: () => decide("mark_empty"),
  accept: () => decide("accept"),
  train: () => enqueue(() => {}).then(() => followTraining(true)).catch((error) => say(error.message)),
};
const keys = {
  1: actions.object, 2: actions.background, 3: actions.eraser, z: actions.undo, y: actions.redo,
  f: actions.fit, h: actions.hide, x: actions.empty, enter: actions.accept,
  arrowleft: () => open(neighbour(-1)), arrowright: () => open(neighbour(1)),
  "[": () => setBrush(board.brush / 1.3), "]": () => setBrush(board.brush * 1.3),
  "+": () => board.zoom(1.3), "=": () => board.zoom(1.3), "-": () => board.zoom(1 / 1.3),
  " ": () => (board.spaceDown = true),
};

for (const [id, action] of Object.entries(actions)) {
  element(id).onclick = () => { element(id).blur(); action(); board.redraw(); };
}
onkeydown = (event) => {
  const key = event.key.toLowerCase(), action = key === "z" && event.shiftKey ? actions.redo : keys[key];
  const browsers = (event.ctrlKey || event.metaKey) && !event.altKey && !"zy".includes(key);
  const presses = event.target.matches("button:focus-visible, select") && ["enter", " "].includes(key);
  if (!action || browsers || presses) return;
  event.preventDefault();
  if (!event.repeat || !["enter", "x"].includes(key)) action(); // a held key must not label unseen photos
  board.redraw();
};
onkeyup = onblur = (event) => { if (!event.key || event.key === " ") board.spaceDown = false; };
onbeforeunload = (event) => { if (unsaved) event.preventDefault(); };
element("brush").oninput = (event) => setBrush(event.target.value);
element("order").onchange = (event) => { event.target.blur(); photos = byName; open(current); };

document.title = `${listing.folder} · Crypsis`;
showProgress();
const [leastCertain] = await api("least-certain");
open(byKey.get(location.hash.slice(1)) ?? byKey.get(leastCertain) ?? byName.find((photo) => photo.state === "new") ?? byName[0]);
followTraining().catch((error) => say(error.message));
