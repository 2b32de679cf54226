"""How quick the labelling page is in Chromium: among 20,000 photos, and on a photo of 24 megapixels."""

from functools import partial
from statistics import median

from browser import new_page, stroke_seconds, wait_for_mask, watch
from playwright.sync_api import Page
from timing import photos, scratch, seconds, serving, whole_process

LOOK_MILLISECONDS = 1000  # that a quick user spends on a photo
STROKES = [(250, 200, "left"), (520, 330, "right"), (700, 520, "left"), (480, 400, "right"), (300, 480, "left")]


def report(title: str, times: list[float]) -> None:
    print(f"{title}: median {1000 * median(times):.0f} ms, of {[round(1000 * time) for time in times]}")


def next_photo_seconds(page: Page) -> float:
    page.wait_for_timeout(LOOK_MILLISECONDS)
    shown = "board.view && board.picture && board.view.item.key !== before.view.item.key"
    return watch(page, "keydown", shown, partial(page.keyboard.press, "Enter"))


def filter_seconds(page: Page) -> list[float]:
    """The grid has its new cards when the event's handler returns, so the next frame shows them."""
    page.focus("#search")
    keys = ["1", "2", "3", "Backspace", "Backspace", "Backspace"]
    times = [watch(page, "keydown", "true", partial(page.keyboard.press, key)) for key in keys]
    for control, value in (("#state", "new"), ("#sort", "name"), ("#sort", "high"), ("#state", "")):
        times.append(watch(page, "change", "true", partial(page.select_option, control, value)))
    return times


with new_page() as page, scratch() as work:
    with serving("annotate", photos(work / "many", 20_000), "--no-browser") as (_, address):
        report("opening 20,000 photos", [seconds(lambda: (page.goto(address), wait_for_mask(page)), 1, 0)])
        page.wait_for_timeout(2000)
        report("the next photo", [next_photo_seconds(page) for _ in range(12)])
        page.keyboard.press("Escape")
        page.wait_for_timeout(1000)
        report("a search or filter", filter_seconds(page))

    large = photos(work / "large", 1, megapixels=24)
    whole_process("predict", large, "-o", work / "out", "--save", "masks")
    for command, folder in (("annotate", large), ("review", work / "out")):
        with serving(command, folder, "--no-browser") as (_, address):
            page.goto(f"{address}/?")
            page.click("#cards .card")
            wait_for_mask(page)
            page.wait_for_timeout(4000)
            report(f"a stroke on 24 megapixels, {command}", [stroke_seconds(page, *stroke) for stroke in STROKES])
