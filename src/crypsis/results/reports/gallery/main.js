// The controls. The view is kept in the address, so that Back, a reload and a bookmark all show the same.

import { cardsOf, data, kindsOf, statusOf } from "./cards.js";
import { download } from "./download.js";
import { Grid } from "./grid.js";
import { Viewer } from "./viewer.js";

const form = document.querySelector("form");
const control = (name) => /** @type {HTMLSelectElement} */ (form.elements.namedItem(name)); // or an input
const order = data.events.length ? "event" : "score";
const DEFAULTS = { search: "", show: "", camera: "", kind: "", order, threshold: data.threshold };

let view = null;
let shown = [];
const grid = new Grid(document.querySelector("main"), (card) => {
  history.pushState({ overGrid: true }, "", addressOf(card));
  viewer.show(card, shown, view.threshold);
});
const viewer = new Viewer(
  (card) => {
    history.replaceState(history.state, "", addressOf(card));
    viewer.show(card, shown, view.threshold);
  },
  () => {
    if (history.state?.overGrid) return history.back();
    history.replaceState(null, "", addressOf());
    followAddress();
  },
);

function offer(name, values) {
  const names = [...new Set(values)].filter(Boolean).sort();
  control(name).append(...names.map((value) => new Option(value, value)));
  control(name).hidden = !names.length;
}

function addressOf(openCard) {
  const changed = Object.entries(view).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams([...changed, ...(openCard ? [["open", String(data.cards.indexOf(openCard))]] : [])])}`;
}

/** Shows the view that the controls describe. */
function followControls() {
  const chosen = { ...Object.fromEntries(new FormData(form)), threshold: Number(control("threshold").value) };
  if (JSON.stringify(chosen) === JSON.stringify(view)) return;
  view = chosen;
  shown = cardsOf(view);
  const found = shown.filter((card) => statusOf(card, view.threshold) === "found").length;
  document.getElementById("count").textContent = `${shown.length} of ${data.cards.length} shown, ${found} with objects`;
  document.getElementById("threshold-value").textContent = view.threshold;
  Object.assign(document.getElementById("moved"), {
    hidden: view.threshold === data.threshold,
    textContent: `To make it the folder's: crypsis report OUT --threshold ${view.threshold}`,
  });
  grid.show(shown, view);
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, standard] of Object.entries(DEFAULTS)) {
    control(name).value = given.get(name) ?? String(standard);
    if (control(name).selectedIndex < 0) control(name).value = String(standard);
  }
  followControls();
  const [card, wasOpen] = [data.cards[given.get("open")], viewer.card];
  if (shown.includes(card)) return viewer.show(card, shown, view.threshold);
  viewer.hide();
  if (wasOpen) setTimeout(() => grid.focus(wasOpen)); // after the browser has put the scroll position back
}

offer(
  "camera",
  data.cards.map((card) => card.camera),
);
offer("kind", kindsOf(data.cards.flatMap((card) => card.parts)));
if (!data.events.length) control("order").querySelector("[value=event]").remove();

// The slider takes any value, as the folder's threshold may be 0.975, but it moves in hundredths.
const slider = control("threshold");
slider.addEventListener("input", () => (slider.value = Number(slider.value).toFixed(2)));
form.addEventListener("input", ({ target }) => {
  if (target instanceof HTMLSelectElement) history.pushState(null, "", location.hash || "#"); // a step to go back to
  const keepsItsPlace = target === control("threshold") && !view.show && view.order !== "doubt";
  if (!keepsItsPlace) scrollTo(0, 0);
  followControls();
  if (target !== control("threshold")) history.replaceState(null, "", addressOf());
});
// Safari refuses more than a few changes of address a second, so a drag is stored when it ends.
control("threshold").addEventListener("change", () => history.replaceState(null, "", addressOf()));
form.addEventListener("submit", (submit) => submit.preventDefault());
document.getElementById("download").addEventListener("click", () => download(shown, view.threshold));
new ResizeObserver(([{ target }]) => {
  document.documentElement.style.setProperty("--header", `${target.clientHeight}px`);
}).observe(document.querySelector("header"));
addEventListener("popstate", followAddress);
followAddress();
