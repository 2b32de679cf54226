// The user's actions on their way to the server. They go in order, and each is saved or named as not saved.
// The server knows an action by its id, so one whose reply was lost can safely be sent again.

import { go, threshold } from "./address.js";
import { ask, Fault, folder, messageOf } from "./api.js";
import { items, updateItems } from "./catalogue.js";
import { byId, count } from "./dom.js";
import { announce, withdraw } from "./notices.js";
import { pause, Signal } from "./signal.js";

const STORED = `outbox ${folder.id}`;
const AT_ONCE = 50;
const RETRY_MILLISECONDS = 700;
const PATIENCE = 20_000;

/** @type {Action[]} */
let waiting = JSON.parse(sessionStorage.getItem(STORED) ?? "[]");
/** @type {Map<string, string>} */
const refusals = new Map(); // why, by photo
let sending = false;
let stuck = false;

/**
 * An action has been saved or refused.
 * @type {Signal<{action: Action, outcome: Outcome}>}
 */
export const settled = new Signal();
/** Nothing waits any more. */
export const drained = new Signal();

/**
 * The actions on a photo that are not saved yet.
 * @param {string} key
 */
export const waitingFor = (key) => waiting.filter((action) => action.key === key);

/**
 * Ties a change to what the user saw. Once it is saved, its `version` is the one that it made.
 * @param {Change} change
 * @param {{key: string, version: string}} seen
 * @param {View | null} view if the photo is in the editor
 * @returns {Action}
 */
export function actionOf(change, { key, version }, view = null) {
  const shown = { model: view?.model ?? null, threshold: view?.threshold ?? threshold(), show: view !== null };
  return { id: crypto.randomUUID(), key, version, change, ...shown };
}

/** @param {Action[]} actions */
export function submit(actions) {
  waiting = waiting.concat(actions);
  if (waiting.length) send();
}

function showState() {
  const failing = stuck || refusals.size > 0;
  const busy = waiting.length > 1 ? `Saving ${waiting.length.toLocaleString("en")}…` : "Saving…";
  byId("saved").textContent = failing ? "Not saved" : waiting.length ? busy : "Saved";
  byId("saved").className = failing ? "failing" : "";
}

function showRefusals() {
  const [first] = refusals;
  if (!first) return withdraw("refused");
  const [photo, reason] = first;
  const others = refusals.size > 1 ? ` Nor were changes to ${count(refusals.size - 1, "more photo")}.` : "";
  announce("refused", `Your change to ${items.get(photo)?.name ?? "a photo"} was not saved: ${reason}${others}`, {
    Open: () => go({ photo }),
    Dismiss() {
      refusals.clear();
      withdraw("refused");
      showState();
      if (!waiting.length) byId("saved").textContent = "";
    },
  });
}

/** The first action, with those after it that do not build on it and that nobody waits to see. */
function nextBatch() {
  const keys = new Set();
  const batch = waiting.slice(0, AT_ONCE);
  const end = batch.findIndex((action, place) => keys.add(action.key).size <= place || (place && action.show));
  return end < 0 ? batch : batch.slice(0, end);
}

/**
 * @param {Action} action
 * @param {Outcome} outcome
 */
function settle(action, outcome) {
  const building = waitingFor(action.key).filter((other) => other.version === action.version);
  if (outcome.item && !outcome.refusal) {
    for (const other of building) other.version = outcome.item.version;
    waiting = waiting.filter((other) => other !== action);
    refusals.delete(action.key);
  } else {
    waiting = waiting.filter((other) => !building.includes(other));
    refusals.set(action.key, outcome.refusal ?? "");
  }
  settled.send({ action, outcome });
}

/**
 * @param {Action[]} batch
 * @returns {Promise<Outcome[]>}
 */
async function deliver(batch) {
  let abandoned = false;
  const abandon = () => {
    abandoned = true;
  };
  for (;;) {
    try {
      return await ask("actions", batch, PATIENCE);
    } catch (error) {
      const refusal = messageOf(error);
      if (abandoned || !(error instanceof Fault && error.passing)) {
        return batch.map(() => ({ item: null, view: null, refusal }));
      }
      stuck = true;
      showState();
      const name = items.get(batch[0].key)?.name;
      const text = `${count(waiting.length, "change")} not saved yet, the first to ${name}. ${refusal}`;
      announce("stuck", text, { "Give that one up": abandon });
      await pause(RETRY_MILLISECONDS);
    }
  }
}

async function send() {
  showState();
  if (sending) return;
  sending = true;
  while (waiting.length) {
    const batch = nextBatch();
    const outcomes = await deliver(batch);
    stuck = false;
    withdraw("stuck");
    for (const [place, action] of batch.entries()) settle(action, outcomes[place]);
    updateItems(outcomes.flatMap((outcome) => outcome.item ?? []));
    showRefusals();
    showState();
  }
  sending = false;
  drained.send();
}

/** Sends what a reload interrupted. */
export function resumeSending() {
  sessionStorage.removeItem(STORED);
  submit([]);
}

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());
addEventListener("pagehide", () => sessionStorage.setItem(STORED, JSON.stringify(waiting)));
