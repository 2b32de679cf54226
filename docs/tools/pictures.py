"""Draws the manual's pictures with the default model: `python -m docs.tools.pictures [NAME ...]`."""

import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFont

import crypsis
from crypsis.annotation.simulate import simulate_scribbles
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.inference.drawing import overlay
from docs.tools.scenes import Scene, meadow, stones, wall_with, with_horse

FOLDER = Path(__file__).parents[1] / "pictures"
WIDTH, GAP = 1100, 8  # of a finished picture, and between its panels


def captioned_row(panels: dict[str, np.ndarray]) -> Image.Image:
    """H×W×3 uint8 pictures of one size side by side, each with its caption."""
    height, width = next(iter(panels.values())).shape[:2]
    panel_width = (WIDTH - GAP * (len(panels) - 1)) // len(panels)
    size = panel_width, round(height * panel_width / width)
    row = Image.new("RGB", (WIDTH, size[1]), "white")
    pen, font = ImageDraw.Draw(row), ImageFont.load_default(17)
    for place, (caption, pixels) in enumerate(panels.items()):
        left = place * (panel_width + GAP)
        row.paste(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS), (left, 0))
        pen.rectangle((left, 0, left + pen.textlength(caption, font) + 16, 28), "black")
        pen.text((left + 8, 4), caption, "white", font)
    return row


def with_strokes(scene: Scene) -> np.ndarray:
    """The photo with simulated scribbles: red on the object, and cyan on the background."""
    strokes = simulate_scribbles(scene.mask, np.random.default_rng(0))
    rgb = scene.rgb.copy()
    rgb[strokes == OBJECT], rgb[strokes == BACKGROUND] = (255, 0, 0), (0, 255, 255)
    return rgb


def found() -> Image.Image:
    """A hidden animal, and what the model makes of it."""
    scene = with_horse(meadow(510, 340), left=160, top=70, width=270)
    result = crypsis.load().predict(scene.rgb)
    return captioned_row({"The photo": scene.rgb, f"Found, score {result.score:.2f}": np.asarray(result.overlay())})


def burst() -> Image.Image:
    """The overlays of a fixed camera's burst."""
    ground = stones(512, 384)
    frames = [with_horse(ground, 50, 150, 190).rgb, with_horse(ground, 280, 130, 190).rgb, ground.rgb]
    with tempfile.TemporaryDirectory() as scratch:
        card, out = Path(scratch, "card"), Path(scratch, "out")
        card.mkdir()
        for number, rgb in enumerate(frames):
            taken, exif = datetime(2024, 5, 1, 6, 30) + timedelta(seconds=number), Image.Exif()
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
            Image.fromarray(rgb).save(card / f"IMG_000{number + 1}.JPG", exif=exif, quality=92)
        panels = {}
        for row in crypsis.predict(card, out).table():
            name = Path(row["path"]).stem
            panels[f"{name}, score {row['score']:.2f}"] = np.asarray(Image.open(out / "overlays" / f"{name}.jpg"))
    return captioned_row(panels)


def several() -> Image.Image:
    """Several animals in one photo."""
    scene = meadow(1500, 1000)
    for left, top, width, mirrored in ((110, 90, 380, False), (960, 210, 300, True), (520, 610, 340, True)):
        scene = with_horse(scene, left, top, width, mirrored)
    result = crypsis.load(effort="thorough").predict(scene.rgb)
    caption = f"Objects found: {len(result.objects)}"
    return captioned_row({"The photo": scene.rgb, caption: np.asarray(result.overlay())})


def labels() -> Image.Image:
    """The two kinds of label that the papers train on. No model takes part."""
    scene = with_horse(stones(512, 384), left=110, top=60, width=300, mirrored=True)
    mask = np.dstack([scene.mask.astype(np.uint8) * 255] * 3)
    return captioned_row({"A photo": scene.rgb, "Its mask": mask, "Its scribble": with_strokes(scene)})


def kinds() -> Image.Image:
    """Labelled photos of two kinds of defect, and a sound one. No model takes part."""
    crack, stain, sound = (wall_with(kind, 320, seed) for seed, kind in enumerate(("crack", "stain", "sound")))
    return captioned_row(
        {
            "A crack, outlined": overlay(crack.rgb, crack.mask),
            "A stain, outlined": overlay(stain.rgb, stain.mask),
            "A stain, scribbled": with_strokes(wall_with("stain", 320, seed=5)),
            "Sound, marked empty": sound.rgb,
        }
    )


if __name__ == "__main__":
    for draw in (found, burst, several, labels, kinds):
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            draw().save(FOLDER / f"{draw.__name__}.jpg", quality=72, optimize=True, subsampling=1)
