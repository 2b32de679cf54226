// The kinds of object: their buttons, their keys, and the dialog that finds or adds one.

import { ask, messageOf } from "./api.js";
import { currentStatus, poll, polled } from "./catalogue.js";
import { byId, make } from "./dom.js";
import { refuse, tell } from "./notices.js";
import { Signal } from "./signal.js";

const KEYS = [..."4567890"]; // 1, 2 and 3 are the brushes
const dialog = byId("kind-dialog", HTMLDialogElement);
const field = byId("kind-name", HTMLInputElement);

/**
 * The user gives a kind to what is open or selected.
 * @type {Signal<string>}
 */
export const kindGiven = new Signal();

function askForKind() {
  field.value = "";
  dialog.showModal();
}

/** @returns {import("./keys.js").Shortcuts} */
export function kindShortcuts() {
  const { kinds } = currentStatus();
  const give = (/** @type {number} */ place) =>
    place < kinds.length ? kindGiven.send(kinds[place]) : refuse(`no kind has the key ${KEYS[place]}. K adds one.`);
  return { ...Object.fromEntries(KEYS.map((key, place) => [key, () => give(place)])), k: askForKind };
}

let shown = "";

export function showKinds() {
  const { kinds } = currentStatus();
  if (shown === JSON.stringify(kinds)) return;
  shown = JSON.stringify(kinds);
  byId("known-kinds").replaceChildren(...kinds.map((kind) => new Option(kind)));
  for (const id of ["editor-kinds", "grid-kinds"]) {
    const buttons = kinds.slice(0, KEYS.length).map((kind, place) => {
      const onclick = () => kindGiven.send(kind);
      return make("button", { onclick, title: kind }, make("span", {}, kind), make("kbd", {}, KEYS[place]));
    });
    const label = kinds.length ? "Other…" : "Kind…";
    byId(id).replaceChildren(...buttons, make("button", { onclick: askForKind }, label, make("kbd", {}, "K")));
  }
}

byId("kind-form").onsubmit = () => {
  const typed = field.value.trim().normalize();
  const known = currentStatus().kinds.find((kind) => kind.toLowerCase() === typed.toLowerCase());
  if (!typed) return;
  kindGiven.send(known ?? typed);
  if (!known) ask("kinds", { name: typed }).then(poll, (error) => tell("kinds", messageOf(error)));
};

polled.listen(showKinds);
