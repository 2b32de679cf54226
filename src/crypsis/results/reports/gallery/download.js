// The list to take away.

import { data, kindsOf, objectsOf, statusOf } from "./cards.js";
import { make } from "./picture.js";

const COLUMNS = "path,frame,time,taken,camera,event,result,score,objects,kinds,verdict,threshold,error";

/** A leading apostrophe keeps a spreadsheet from running text as a formula. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** Saves a row for each of these cards, with their objects at this threshold. */
export function download(cards, threshold) {
  const rows = cards.map((card) => {
    const objects = objectsOf(card, threshold);
    const origin = [card.path, card.frame, card.time, card.taken, card.camera, data.events[card.event]?.number];
    const count = card.error ? null : objects.length;
    const found = [statusOf(card, threshold), card.score, count, kindsOf(objects).join("|")];
    return [...origin, ...found, card.verdict, threshold, card.error].map(cell).join(",");
  });
  const file = new Blob([`\uFEFF${[COLUMNS, ...rows].join("\r\n")}\r\n`], { type: "text/csv" });
  make("a", { href: URL.createObjectURL(file), download: "selection.csv" }).click();
}
