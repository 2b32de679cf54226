"""Small files and whole-process runs for the tests."""

import json
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import skimage.data
from PIL import Image

from crypsis.annotation.simulate import simulate_scribbles

COMMAND = [sys.executable, "-m", "crypsis"]
TINY = {"size": 64, "encoder": "resnet18.a1_in1k", "batch": 4, "tuned.epochs": 1}
TINY_LYNX = {"size": 112, "batch": 4, "frozen.epochs": 1, "tuned.epochs": 1}


def crypsis_run(*arguments, status=0, **options):
    result = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def as_flags(settings):
    return [part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def cat():
    return skimage.data.chelsea()


def grass(width=512, height=384):
    return (cv2.resize(skimage.data.grass(), (width, height))[..., None] * (0.7, 0.8, 0.45)).astype(np.uint8)


def cat_in_grass():
    """A small object, which gets a second look."""
    rgb, mask = grass(), np.zeros((384, 512), np.uint8)
    cv2.ellipse(mask, (160, 250), (58, 48), 0, 0, 360, 1, -1)
    rgb[200:300, 100:220][mask[200:300, 100:220] > 0] = cv2.resize(cat()[:, 40:400], (120, 100))[
        mask[200:300, 100:220] > 0
    ]
    return rgb, mask > 0


def scene(seed, width=120, height=96):
    """A reddish blob on greenish noise, and its mask."""
    random = np.random.default_rng(seed)
    mask = np.zeros((height, width), np.uint8)
    centre = (random.uniform(0.3, 0.7, 2) * (width, height)).astype(int).tolist()
    cv2.ellipse(mask, centre, (width // 5, height // 6), random.uniform(0, 180), 0, 360, 1, -1)
    colours = np.where(mask[..., None], (190, 90, 70), (70, 130, 80)) + random.normal(0, 18, (height, width, 3))
    return colours.clip(0, 255).astype(np.uint8), mask > 0


def make_dataset(root, count=8, kinds=("masks",), start=0):
    for number in range(start, start + count):
        rgb, mask = scene(number)
        save(root / "images" / f"{number}.jpg", rgb, quality=95)
        if "masks" in kinds:
            save(root / "masks" / f"{number}.png", mask)
        if "scribbles" in kinds:
            save(root / "scribbles" / f"{number}.png", simulate_scribbles(mask, np.random.default_rng(number)))
    return root


def small_card(name, **options):
    from crypsis.models.registry import NAMED

    card = NAMED[name]
    encoder, size = (card.encoder, 56) if card.network == "lynx" else ("resnet18.a1_in1k", 64)
    return replace(card, encoder=encoder, options=options, preprocessing=replace(card.preprocessing, size=size))


def records(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
