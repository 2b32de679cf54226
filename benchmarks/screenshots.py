"""Makes the manual's pictures of the labelling page, from scikit-image's CC0 samples."""

import io
from pathlib import Path

import numpy as np
import skimage.data
from browser import new_page, wait_for_mask
from PIL import Image
from playwright.sync_api import Page
from timing import scratch, serving

DOCS = Path(__file__).parents[1] / "docs"
CUP = [(0.36, 0.2), (0.42, 0.3), (0.52, 0.31), (0.6, 0.27), (0.55, 0.48), (0.48, 0.58), (0.41, 0.48)]
SAUCER = [(0.2, 0.4), (0.21, 0.6), (0.31, 0.78), (0.48, 0.89), (0.67, 0.8), (0.77, 0.58), (0.77, 0.33)]


def write_photos(folder: Path) -> None:
    cat = Image.fromarray(skimage.data.chelsea())
    pictures = {"cat": cat, "cup": Image.fromarray(skimage.data.coffee())}
    for name, tint in (("grass", (0.7, 0.8, 0.45)), ("gravel", (0.9, 0.8, 0.65)), ("brick", (1, 0.7, 0.55))):
        ground = Image.fromarray((getattr(skimage.data, name)()[:384, :, None] * tint).astype(np.uint8))
        pictures[name] = ground.copy()
        oval = Image.radial_gradient("L").resize((150, 125)).point(lambda level: min(8 * (170 - level), 255))
        ground.paste(cat.crop((40, 0, 400, 300)).resize(oval.size), (60 * len(name) - 200, 180), oval)
        pictures[f"{name}-cat"] = ground
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.jpg", quality=95)


def open_photo(page: Page, name: str) -> None:
    page.get_by_text(f"{name}.jpg", exact=True).last.click()
    wait_for_mask(page)
    page.wait_for_timeout(300)


def photo_box(page: Page) -> dict[str, float]:
    return page.evaluate("""async () => {
      const { viewport } = await import("/page/labelling/board.js"), frame = viewport.frame.getBoundingClientRect();
      const [x, y] = viewport.toScreen([0, 0]), { photo, scale } = viewport;
      return { x: frame.left + x, y: frame.top + y, width: photo.width * scale, height: photo.height * scale };
    }""")


def stroke(page: Page, shares: list[tuple[float, float]], button: str) -> None:
    box = photo_box(page)
    first, *others = ((box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in shares)
    page.mouse.move(*first)
    page.mouse.down(button=button)
    for point in others:
        page.mouse.move(*point)
    page.mouse.up(button=button)


def shot(page: Page, clip: dict[str, float] | None = None) -> Image.Image:
    page.mouse.move(0, 0)
    page.wait_for_timeout(2000)
    return Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")


with scratch() as work, new_page() as page:
    (folder := work / "my-photos").mkdir()
    write_photos(folder)
    with serving("annotate", folder, "--no-browser") as (_, address):
        page.goto(f"{address}/?sort=name")
        open_photo(page, "cup")
        before = shot(page, photo_box(page))
        stroke(page, CUP, "left")
        stroke(page, SAUCER, "right")
        both = np.hstack([before, shot(page, photo_box(page))])
        Image.fromarray(both).resize((1280, 426)).save(DOCS / "strokes.jpg", quality=85)
        for name, keys in (("cat", ["k", *"cat", "Enter"]), ("brick", "x"), ("brick-cat", "4"), ("grass-cat", "")):
            page.keyboard.press("g")
            open_photo(page, name)
            for key in keys:
                page.keyboard.press(key)
            page.wait_for_timeout(300)
        shot(page).save(DOCS / "annotate.jpg", quality=85)
        page.keyboard.press("g")
        page.set_viewport_size({"width": 1200, "height": 570})
        page.wait_for_timeout(4000)
        shot(page).save(DOCS / "grid.jpg", quality=85)
