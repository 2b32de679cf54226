"""Seconds for each feature through each interface, on a small and a large input."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import httpx
import numpy as np
from browser import annotation_seconds, new_page
from PIL import Image
from timing import baseline, data, predict, scratch, seconds, serving, whole_process

import crypsis

SIZES = {"0.3 MP": (640, 480), "24 MP": (6000, 4000)}
COPIES = 8
table: dict[str, list[float]] = defaultdict(list)


def make_dataset(root: Path, size: tuple[int, int]) -> Path:
    """Camera-trap frames with the model's own masks, which are only there to be timed."""
    (root / "images").mkdir(parents=True)
    for number, source in enumerate(sorted(data().glob("camera-trap/[!b]*")) * 2):
        if number < COPIES:
            Image.open(source).convert("RGB").resize(size).save(root / "images" / f"{number}.jpg", quality=92)
    whole_process("predict", root / "images", "-o", root / "out", "--save", "masks,probs")
    shutil.copytree(root / "out/masks", root / "masks")
    return root


def clock(name: str, work: Callable[[], object], repeats: int = 1, warm_up: int = 0) -> None:
    table[name].append(seconds(work, repeats, warm_up))


def commands(root: Path) -> None:
    clock("command: predict one photo", lambda: predict(root / "images/0.jpg", save="masks,overlays"))
    clock(f"command: predict {COPIES}", lambda: predict(root / "images", save="masks,overlays"))
    clock(f"command: report {COPIES}", lambda: whole_process("report", root / "out"))
    clock(f"command: evaluate {COPIES}", lambda: whole_process("evaluate", root / "out/probs", root / "masks"))
    clock(f"command: check {COPIES}", lambda: whole_process("check", root, check=False))
    clock(f"command: scribble {COPIES}", lambda: whole_process("scribble", root / "masks", "-o", root / "strokes"))
    epochs = ["--set", "frozen.epochs=1", "--set", "tuned.epochs=1"]
    clock(f"command: train on {COPIES}, two epochs", lambda: whole_process("train", root, "-o", root / "run", *epochs))


def python(root: Path) -> None:
    detector, photo = crypsis.load(), root / "images/0.jpg"
    clock("Python: predict", lambda: detector.predict(photo).objects, 3, 1)
    editor = detector.edit(photo)
    strokes = np.zeros(editor.prediction.mask.shape, np.uint8)
    strokes[20:40, 20:200] = 1
    clock("Python: update", lambda: editor.update(strokes).mask, 3, 1)
    clock(f"Python: evaluate {COPIES}", lambda: crypsis.evaluate(root / "out/probs", root / "masks"))


def http(root: Path) -> None:
    with serving("serve") as (_, address), httpx.Client(base_url=address, timeout=60) as client:
        content = (root / "images/0.jpg").read_bytes()
        clock("HTTP: predict", lambda: client.post("/predict", content=content).raise_for_status(), 3, 1)


def annotation(root: Path) -> None:
    with new_page() as page:
        for name, time in annotation_seconds(page, root / "images").items():
            table[f"page: {name}"].append(time)


baseline()
with scratch() as work:
    for name, size in SIZES.items():
        root = make_dataset(work / name, size)
        for interface in (commands, python, http, annotation):
            interface(root)
print(f"| | {' | '.join(SIZES)} |")
for name, times in table.items():
    print(f"| {name} | {' | '.join(f'{time:.2f}' for time in times)} |")
