// What the dialogs share: opening one, a request whose error stays in it, and the progress of a long job.

import { messageOf } from "./api.js";
import { poll } from "./catalogue.js";
import { byId, setText } from "./dom.js";

/** A dialog `#NAME-dialog`, with its error line `#NAME-error`. */
export class Panel {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.dialog = byId(`${name}-dialog`, HTMLDialogElement);
  }

  /**
   * Does something that asks the server, and shows its error or the server's new status.
   * @param {() => Promise<unknown>} work
   */
  async attempt(work) {
    this.dialog.ariaBusy = "true";
    try {
      await work();
      setText(`${this.name}-error`, "");
      await poll();
    } catch (error) {
      setText(`${this.name}-error`, messageOf(error));
    }
    this.dialog.ariaBusy = "false";
  }
}

/**
 * Shows a job in `#NAME-progress` and `#NAME-message`, and offers either `#NAME-start` or `#NAME-cancel`.
 * @param {string} name
 * @param {Progress} progress
 */
export function showProgress(name, { state, fraction, message }) {
  const running = state === "running";
  Object.assign(byId(`${name}-progress`), { hidden: !running, value: fraction });
  setText(`${name}-message`, running ? `${message} ${Math.floor(100 * fraction)} %` : message);
  byId(`${name}-message`).className = state === "failed" ? "error" : "";
  byId(`${name}-start`).hidden = running;
  byId(`${name}-cancel`).hidden = !running;
}
