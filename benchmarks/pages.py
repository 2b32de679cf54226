"""How quick the gallery and the annotation page are with 20,000 photos, against 20."""

import json
from functools import partial

from browser import annotation_seconds, new_page
from timing import photos, scratch, seconds, whole_process

from crypsis.results.reporting import write_reports
from crypsis.results.store import Store

for count in (20, 20_000):
    with scratch() as work, new_page() as page:
        folder, out = photos(work / "photos", count), work / "out"
        whole_process("predict", folder / "0.jpg", "-o", out, "--report", "html")
        record = json.loads((out / "results.jsonl").read_text())
        lines = []
        for number in range(count):
            source = record["source"] | {"name": f"{number}"}
            lines.append(json.dumps(record | {"path": f"{number}.jpg", "score": number / count, "source": source}))
            if number:
                for kind in ("thumbnails", "overlays"):
                    (out / kind / f"{number}.jpg").hardlink_to(out / kind / "0.jpg")
        (out / "results.jsonl").write_text("\n".join(lines) + "\n")
        (gallery,) = write_reports(Store.open(out), anew=["html"])
        times = {"gallery": seconds(partial(page.goto, gallery.as_uri()), 1, 0)} | annotation_seconds(page, folder)
        print(f"{count} photos: " + ", ".join(f"{name} {time:.2f} s" for name, time in times.items()))
