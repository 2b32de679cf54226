// Decisions that leave their photos behind, on one photo or on many, so that Undo can still reach them.

import { actionOf, submit } from "./outbox.js";

/** @type {Action[][]} */
const made = [];

/** @param {Action[]} actions one decision */
export function decide(actions) {
  made.push(actions);
  submit(actions);
}

/** Makes Undo concern the open photo again. */
export function forgetDecisions() {
  made.length = 0;
}

/** Undoes the last decision, and returns its actions; none if there is nothing to undo. */
export function undoDecision() {
  const actions = made.pop() ?? [];
  submit(actions.map((action) => actionOf({ name: "undo", of: action.id }, action)));
  return actions;
}
