"""Presence errors on photos that the model was not trained on: python benchmarks/presence.py [MODEL]"""

import sys
from collections import defaultdict

import cv2
import numpy as np
from timing import data, scratch

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import read_dataset
from crypsis.training.cache import DiskCache
from crypsis.training.corpus import Corpus, Scene, gather
from crypsis.training.crops import cropped, empty_crop

detector = crypsis.load(*sys.argv[1:], many=True)
groups: dict[str, list[np.ndarray]] = defaultdict(list)


def add_equal_crops(name: str, scene: Scene, random: np.random.Generator) -> None:
    """Two crops of one size from one photo, one without the animal and one centred on it."""
    if empty := empty_crop(scene, random):
        (height, width), (y, x) = empty.label.shape, np.median(np.argwhere(scene.object_pixels), axis=0)
        left, top = np.clip([x - width / 2, y - height / 2], 0, np.subtract(scene.label.shape[::-1], (width, height)))
        occupied = cropped(scene, left, top, left + width - 1, top + height - 1)
        if (inside := occupied.object_pixels.sum() / scene.object_pixels.sum()) > 0.5:
            groups[f"{name}: crops with {'the whole' if inside > 0.95 else 'over half of the'} animal"].append(
                occupied.rgb
            )
            groups[f"{name}: equal crops without"].append(empty.rgb)


with scratch() as work:
    examples = gather([data() / "cod/train"], "masks", [data() / "empty"], [data() / "present"])
    corpus = Corpus(examples, detector.card.preprocessing, True, DiskCache(work / "cache", 0))
    for index in corpus.split(0.1)[1]:
        scene = corpus[index]
        if scene.kind == "mask":
            groups["validation: animals"].append(scene.rgb)
            groups["validation: animals at 256 px"].append(
                cv2.resize(scene.rgb, (256, 256), interpolation=cv2.INTER_AREA)
            )
            add_equal_crops("validation", scene, np.random.default_rng(index))
        else:
            groups[f"validation: {scene.kind}, {examples[index].name.split('-')[0]}"].append(scene.rgb)
    tests = [e for name in ("test-camo", "test-chameleon") for e in read_dataset(data() / "cod" / name).examples]
    corpus = Corpus(tests, detector.card.preprocessing, True, DiskCache(work / "cache", 0))
    for index in corpus.kinds:
        add_equal_crops("test", corpus[index], np.random.default_rng(index))

for name, pictures in sorted(groups.items()):
    shown = sum(threaded_map(lambda rgb: bool(detector.predict(rgb).objects), pictures))
    print(f"{name}: {shown} of {len(pictures)} show an object ({shown / len(pictures):.0%})")
