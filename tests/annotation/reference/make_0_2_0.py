"""Makes `labelled-by-0.2.0/` from made-up photos. Run it in this folder, with Crypsis 0.2.0 installed."""

import hashlib
import json
from pathlib import Path

import numpy as np
from PIL import Image

import crypsis
from crypsis.annotation.sheet import History, Sheet
from crypsis.annotation.store import LabelStore
from crypsis.data.datasets import read_dataset
from crypsis.training.checkpoint import fingerprint

folder, detector, expected = Path("labelled-by-0.2.0"), crypsis.load(backend="torch"), {}
NAMES = ["accepted.jpg", "empty.jpg", "new.jpg", "twin.jpg", "twin.png", "night/scribbled.JPG", "night/a.b.jpg"]
for seed, name in enumerate(NAMES):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.random.default_rng(seed).integers(0, 256, (3, 4, 3), np.uint8)).resize((32, 24)).save(
        folder / name
    )


def sheet_of(store: LabelStore, name: str) -> Sheet:
    key = next(key for key, photo in store.photos.items() if photo == store.folder / name)
    return Sheet(store, key, detector.edit(store.photos[key]), History())


for sitting in range(2):  # the second one fills replaced/
    store = LabelStore(folder)
    for place, name in enumerate(NAMES):
        sheet = sheet_of(store, name)
        if name == "empty.jpg":
            sheet.mark_empty()
        elif name != "new.jpg" and (sitting == 0 or name == "accepted.jpg"):
            sheet.draw(1, 3, [(8 + place, 8 + 4 * sitting), (18 + place, 10)])
            sheet.draw(2, 2, [(1, 21), (30, 21)])
            if "scribbled" not in name:
                sheet.accept()
        view = sheet.view()
        shown = view.mask if view.state in ("accepted", "empty") else None
        expected[name] = {
            "state": view.state,
            "scribbles": hashlib.sha256(view.scribbles.tobytes()).hexdigest()[:16],
            "mask": None if shown is None else hashlib.sha256(shown.tobytes()).hexdigest()[:16],
        }
record = {"photos": expected, "fingerprint": fingerprint(read_dataset(folder).examples)}
Path("labelled-by-0.2.0.json").write_text(json.dumps(record, indent=1) + "\n")
