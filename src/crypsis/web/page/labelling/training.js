// The dialog of the model: choosing one and its effort, training, and what training gave.

import { ask, folder } from "./api.js";
import { currentStatus, polled } from "./catalogue.js";
import { byId, copies, make, setOptions, setText } from "./dom.js";
import { announce, withdraw } from "./notices.js";
import { Panel, showProgress } from "./panel.js";

const panel = new Panel("model");
const models = byId("model", HTMLSelectElement);
const efforts = byId("effort", HTMLSelectElement);
/** @type {Record<string, string>} */
const lastStates = {};

export const openTraining = () => panel.dialog.showModal();

/**
 * @param {string} name of the new model
 * @param {Comparison} comparison
 */
function tableOf(name, { old_model, old, new: fresh, with_objects, empty }) {
  /** @type {[string, number, (tally: Tally) => string][]} */
  const figures = [
    ["Photos right", 1, (tally) => `${tally.right} of ${with_objects + empty}`],
    ["Objects outlined right", with_objects, (tally) => `${tally.found} of ${with_objects}`],
    ["False alarms on empty photos", empty, (tally) => `${tally.false_alarms} of ${empty}`],
    ["Mean IoU", Number(old.iou !== null), (tally) => tally.iou?.toFixed(2) ?? ""],
  ];
  const rows = figures
    .filter(([, photos]) => photos)
    .map(([title, , of]) => [make("th", {}, title), make("td", {}, of(old)), make("td", {}, of(fresh))]);
  const head = ["Held-out labels", old_model, name].map((title) => make("th", {}, title));
  return [head, ...rows].map((cells) => make("tr", {}, ...cells));
}

/** @param {Run} run */
function showRun({ name, command, comparison }) {
  if (byId("command").textContent === command) return;
  setText("run-name", `Last trained: ${name}`);
  setText("command", command);
  setText("verdict", comparison?.sentence ?? "It was not compared with another model.");
  byId("comparison").replaceChildren(...(comparison ? tableOf(name, comparison) : []));
}

/**
 * Tells of a job's end, unless the dialog is open. The notice stays until it is dismissed, or the job starts again.
 * @param {string} name
 * @param {Progress} progress
 */
function announceEnd(name, { state, message }) {
  const earlier = lastStates[name];
  lastStates[name] = state;
  if (state === earlier) return;
  withdraw(name);
  const isBad = state === "failed" || state === "interrupted";
  if (panel.dialog.open || !(isBad || (state === "done" && earlier))) return;
  const show = () => {
    withdraw(name);
    openTraining();
  };
  announce(name, message, { Show: show, Dismiss: () => withdraw(name) }, isBad ? "error" : "news");
}

export function showTraining() {
  const { model, training, predicting, run } = currentStatus();
  setOptions(models, Object.entries(model.choices));
  setOptions(
    efforts,
    model.efforts.map((effort) => [effort, effort]),
  );
  if (panel.dialog.ariaBusy !== "true") [models.value, efforts.value] = [model.path, model.effort];
  showProgress("training", training);
  showProgress("predicting", predicting);
  announceEnd("training", training);
  announceEnd("predicting", predicting);
  setText("training-start", training.state === "interrupted" ? "Go on training" : "Train");
  setText("predicting-start", `Run the rest again with ${model.choices[model.path]}`);
  const busy = [training, predicting].find((job) => job.state === "running");
  const doing = busy === training ? "Training" : "Predicting";
  setText("open-model", busy ? `${doing}… ${Math.floor(100 * busy.fraction)} %` : "Train");
  byId("run").hidden = !run;
  byId("again").hidden = !folder.reviewing;
  if (run) showRun(run);
}

byId("open-model").onclick = openTraining;
for (const job of ["training", "predicting"]) {
  byId(`${job}-start`).onclick = () => panel.attempt(() => ask(job, {}));
  byId(`${job}-cancel`).onclick = () => panel.attempt(() => ask(`${job}/cancel`, {}));
}
models.onchange = efforts.onchange = () =>
  panel.attempt(() => ask("model", { model: models.value, effort: efforts.value }));
copies("copy-command", "command");
polled.listen(showTraining);
