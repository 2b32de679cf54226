"""How long the reports of 20,000 camera-trap frames take to write, and the gallery to open, filter and search."""

import json
from dataclasses import replace
from datetime import datetime, timedelta

from browser import new_page
from timing import photos, scratch, seconds, whole_process

from crypsis.results.reporting import write_reports
from crypsis.results.store import Store

COUNT = 20_000
CHANGE = """async ([name, value]) => {
  const control = document.querySelector("form").elements.namedItem(name), started = performance.now();
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return performance.now() - started;
}"""


def frame(record: dict, number: int) -> dict:
    """One of 20 cameras' frames, in bursts of three, an hour apart."""
    camera, score = f"camera-{number % 20}", number * 7919 % COUNT / COUNT
    burst, name = number // 60 + 1, f"{camera}/{number:05d}"
    taken = datetime(2024, 1, 1) + timedelta(hours=burst, seconds=number // 20 % 3)
    parts = [(record["objects"] + record["candidates"])[0] | {"score": score}]
    return record | {
        "path": f"{name}.jpg",
        "taken": str(taken),
        "camera": camera,
        "burst": burst,
        "score": score,
        "objects": parts * (score >= 0.5),
        "candidates": parts * (score < 0.5),
        "source": record["source"] | {"name": name, "file": f"/card/{name}.jpg"},
    }


with scratch() as work, new_page() as page:
    out = work / "out"
    whole_process("predict", photos(work / "photos", 1), "-o", out, "--save", "", "--report", "html")
    first = json.loads((out / "results.jsonl").read_text())
    frames = [frame(first, number) for number in range(COUNT)]
    (out / "results.jsonl").write_text("".join(json.dumps(one) + "\n" for one in frames))
    for one in frames:
        thumbnail = out / "thumbnails" / one["path"]
        thumbnail.parent.mkdir(exist_ok=True)
        thumbnail.hardlink_to(out / "thumbnails/0.jpg")

    store = Store.open(out)
    for report in ("events", "html"):
        store.settings = replace(store.settings, reports=frozenset([report]))
        print(f"writing {report}: {seconds(lambda report=report: write_reports(store, [report]), 1, 0):.1f} s")
    gallery = out / "gallery.html"
    print(f"opening {gallery.stat().st_size / 1e6:.0f} MB: {seconds(lambda: page.goto(gallery.as_uri()), 1, 0):.2f} s")
    for change in (
        *(("search", "camera"), ("search", "123"), ("search", ""), ("show", "found"), ("threshold", "0.8")),
        *(("show", ""), ("camera", "camera-3"), ("camera", ""), ("order", "doubt"), ("order", "name")),
    ):
        print(f"{change[0]} = {change[1]!r}: {page.evaluate(CHANGE, list(change)):.0f} ms")
