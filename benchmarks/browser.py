"""Timing the pages in Chromium."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import seconds, serving


@contextmanager
def new_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser.new_page(bypass_csp=True)  # the page's own policy forbids the scripts that watch it


def watch(page: Page, event: str, condition: str, act: Callable[[], object]) -> float:
    """Seconds from the input event of `act` until the page has painted a frame in which a condition holds.

    The condition is JavaScript, and may use the editor's `board` and what that held `before`.
    """
    script = f"""async () => {{
      const {{ board }} = await import("/page/labelling/board.js"), before = {{ ...board }};
      window.watched = new Promise((done) => addEventListener("{event}", ({{ timeStamp }}) => {{
        const look = () => requestAnimationFrame(() => {{
          if ({condition}) setTimeout(() => done(performance.now() - timeStamp));
          else look();
        }});
        look();
      }}, {{ once: true }}));
    }}"""
    page.evaluate(script)
    act()
    return page.evaluate("watched") / 1000


def wait_for_mask(page: Page) -> None:
    # This looks at each frame; a locator backs off to half a second between looks.
    page.wait_for_function("/score/.test(document.getElementById('photo-state').textContent)", timeout=120_000)


def stroke_seconds(page: Page, x: int, y: int, button: str = "left") -> float:
    """From the end of a stroke until its mask shows, which is after it is saved."""
    page.mouse.move(x, y)
    page.mouse.down(button=button)
    page.mouse.move(x + 60, y + 20, steps=6)
    return watch(page, "pointerup", "board.view !== before.view", lambda: page.mouse.up(button=button))


def annotation_seconds(page: Page, folder: Path) -> dict[str, float]:
    with serving("annotate", folder, "--no-browser") as (_, address):
        opening = seconds(lambda: (page.goto(address), wait_for_mask(page)), 1, 0)
        page.wait_for_timeout(3000)
        return {"open": opening, "stroke": stroke_seconds(page, 400, 200)}
