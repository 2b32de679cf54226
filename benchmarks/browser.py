"""Timing the pages in Chromium."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import seconds, serving


@contextmanager
def new_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser.new_page(bypass_csp=True)  # the page's own policy forbids the scripts that watch it


def annotation_seconds(page: Page, folder: Path) -> dict[str, float]:
    def until(element: str, text: str) -> None:
        # This looks at each frame; a locator backs off to half a second between looks.
        page.wait_for_function(
            "([id, text]) => document.getElementById(id).textContent.startsWith(text)", arg=[element, text]
        )

    with serving("annotate", folder, "--no-browser") as (_, address):
        opening = seconds(lambda: (page.goto(address), until("state", "Model's score")), 1, 0)
        page.wait_for_timeout(3000)
        return {"open": opening, "stroke": seconds(lambda: (page.mouse.click(400, 200), until("saved", "Saved")), 1, 0)}
