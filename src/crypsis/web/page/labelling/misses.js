// "What did I miss?": a random sample of the frames called empty, and the miss rate that it gives.

import { address, go, moved, NO_FILTERS, threshold } from "./address.js";
import { ask } from "./api.js";
import { items } from "./catalogue.js";
import { byId, copies, setText } from "./dom.js";
import { list } from "./list.js";
import { drained } from "./outbox.js";
import { Panel } from "./panel.js";
import { END } from "./walk.js";

const panel = new Panel("misses");
const size = byId("sample-size", HTMLInputElement);

/** @param {Sample} sample */
function show({ keys, checked, missed, summary, methods }) {
  list.sample = keys;
  setText("misses-summary", summary);
  setText("methods", methods ?? "");
  setText("sample-tally", `Random sample: ${checked} of ${keys.length} checked, ${missed} missed`);
  setText("sample-draw", keys.length ? "Check the sample" : "Draw the sample");
  byId("methods-part").hidden = !methods;
}

/** Fetches the sample as it stands. */
export async function loadSample() {
  show(await ask(`sample?threshold=${threshold()}`));
}

export async function openMisses() {
  panel.dialog.showModal();
  await panel.attempt(loadSample);
  if (list.sample.length) size.valueAsNumber = list.sample.length;
}

byId("open-misses").onclick = byId("sample-tally").onclick = openMisses;
byId("sample-form").onsubmit = (event) => {
  event.preventDefault();
  panel.attempt(async () => {
    show(await ask("sample", { size: size.valueAsNumber, threshold: threshold() }));
    const unchecked = list.sample.find((key) => items.get(key)?.state === "new");
    if (!unchecked) return;
    panel.dialog.close();
    go({ ...NO_FILTERS, sample: "1", photo: "", at: "" });
    go({ photo: unchecked });
  });
};
copies("copy-methods", "methods");
drained.listen(() => address.sample && panel.attempt(loadSample));
moved.listen((changed) => address.sample && changed.has("photo") && address.photo === END && openMisses());
