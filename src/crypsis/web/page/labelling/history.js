// The dialog with every label that a photo has had.

import { ask, folder, messageOf } from "./api.js";
import { byId, make, setText } from "./dom.js";
import { refuse } from "./notices.js";
import { STATE_NAMES } from "./states.js";

/** @type {Record<string, string>} */
const ACTION_NAMES = {
  found: "as it was found",
  replaced: "from replaced/",
  stroke: "by a stroke",
  paint: "by painting",
  box: "by a box",
  accept: folder.reviewing ? "by Confirm" : "by Accept",
  empty: "by Empty",
  clear: "by Remove",
  kind: "by giving a kind",
  toggle: "by removing or adding an object",
  undo: "by Undo",
  redo: "by Redo",
  restore: "brought back",
};
const dialog = byId("history-dialog", HTMLDialogElement);

/**
 * @param {Item | undefined} item the open photo
 * @param {(change: Change) => void} edit changes it
 */
export async function showHistory(item, edit) {
  if (!item) return;
  const choose = (/** @type {Change} */ change) => () => {
    dialog.close();
    edit(change);
  };
  setText("history-title", `History of ${item.name}`);
  byId("history-clear").onclick = choose({ name: "clear" });
  byId("revisions").replaceChildren();
  dialog.showModal(); // at once, so that no key opens another photo meanwhile
  try {
    /** @type {Revision[]} */
    const revisions = await ask(`photos/${item.key}/history`);
    const rows = revisions.map(({ time, action, state }, revision) => {
      const isNow = revision === revisions.length - 1;
      const onclick = choose({ name: "restore", revision });
      return make(
        "li",
        {},
        make("span", {}, make("b", {}, STATE_NAMES[state]), `, ${ACTION_NAMES[action] ?? action}`),
        make("time", {}, time ? new Date(time).toLocaleString() : ""),
        make("button", { onclick, disabled: isNow }, isNow ? "Now" : "Bring back"),
      );
    });
    byId("revisions").replaceChildren(...rows.reverse());
  } catch (error) {
    dialog.close();
    refuse(messageOf(error));
  }
}
