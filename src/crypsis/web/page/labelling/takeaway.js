// The dialog that takes the selection away: as a table, or as copies in folders.

import { threshold } from "./address.js";
import { ask, download, folder } from "./api.js";
import { currentStatus, polled } from "./catalogue.js";
import { byId, count, make, setText } from "./dom.js";
import { Panel, showProgress } from "./panel.js";
import { selected, selectedOrAll } from "./selection.js";

const panel = new Panel("export");
const chosen = () => ({ keys: selectedOrAll().map((item) => item.key), threshold: threshold() });

export function openTakeaway() {
  const which = selected.size ? "that you selected" : "in the list";
  setText(
    "export-what",
    `${count(selectedOrAll().length, "photo")} ${which}, at the threshold ${threshold().toFixed(2)}.`,
  );
  showProgress("copying", currentStatus().copying);
  panel.dialog.showModal();
}

byId("open-export").onclick = byId("bulk-export").onclick = openTakeaway;
byId("download").onclick = () =>
  panel.attempt(async () => {
    const href = URL.createObjectURL(await download("table", chosen()));
    make("a", { href, download: `${folder.name}-selection.csv` }).click();
    setTimeout(URL.revokeObjectURL, 60_000, href);
  });
byId("copying-start").onclick = () => {
  const [by, target] = [byId("copy-by", HTMLSelectElement).value, byId("copy-to", HTMLInputElement).value.trim()];
  panel.attempt(() => ask("copying", { ...chosen(), by, target }));
};
byId("copying-cancel").onclick = () => panel.attempt(() => ask("copying/cancel", {}));
polled.listen(() => showProgress("copying", currentStatus().copying));
