"""How quick the gallery and the annotation page are with 20,000 photos, against 20."""

import json
import shutil
import time

from playwright.sync_api import sync_playwright
from timing import photos, scratch, serving, whole_process

from crypsis.batch.reports import write_reports

for count in (20, 20_000):
    with scratch() as work, sync_playwright() as playwright:
        folder, out = photos(work / "photos", count), work / "out"
        whole_process("predict", folder / "0.jpg", "-o", out, "--report", "html")
        record = json.loads((out / "results.jsonl").read_text())
        lines = (json.dumps(record | {"path": f"{number}.jpg", "score": number / count}) for number in range(count))
        (out / "results.jsonl").write_text("\n".join(lines) + "\n")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()

        (gallery,) = write_reports(out, ["html"])
        started = time.perf_counter()
        page.goto(gallery.as_uri())
        print(f"{count} photos: the gallery opens in {time.perf_counter() - started:.2f} s")

        with serving("annotate", folder, "--no-browser") as (_, address):
            started = time.perf_counter()
            page.goto(address)
            page.get_by_text("Model's score").wait_for()
            opened = time.perf_counter() - started
            page.wait_for_timeout(2000)
            started = time.perf_counter()
            page.mouse.click(640, 300)
            page.get_by_text("Saved", exact=True).wait_for()
            stroke = time.perf_counter() - started
            print(f"{count} photos: the page opens in {opened:.2f} s, and a stroke's mask shows in {stroke:.2f} s")
