"""Fit a shipped model's scores: python recipes/calibrate.py MODEL BURSTS_SET OUT.safetensors [--quick]

Training fits them to whole validation photos. This adds what else the search meets: crops with and without an animal,
second animals, large scenes, and held-out cameras. It also writes the search's current constants into the file.
With `--quick`, the scores are fitted on small looks, which takes lynx-large a third of the time.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import read_dataset, read_unlabelled
from crypsis.data.photos import read_photo
from crypsis.inference.detector import Detector
from crypsis.models.card import Card, write_model_file
from crypsis.models.registry import NAMED, locate
from crypsis.models.search_rules import ObjectRules, SearchRules, Term
from crypsis.training.calibration import fitted, try_scene
from crypsis.training.corpus import Scene, held_out

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))
from scenes import crop_pairs, data, large_scene, two_animals, validation

TERMS = {
    "peak": Term(0, -8, 16),
    "close_mean": Term(0, -8, 10),
    "wide_mean": Term(0, -8, 8),
    "wide_presence": Term(0, -5, 5),
    "close_presence": Term(0, -5, 5),
    "relative_size": Term(0, -6, 0),
    "size": Term(0, -8, -3),
    "tiles": Term(0, 0, 4),
}
# Chosen on the validation photos.
STANDARD_LOOKS = {
    "lynx-base": {"glance": 392, "close": 448, "again": 504, "agreement": 0.7},
    "lynx-large": {"glance": 420, "close": 504, "again": 0, "candidates": 3},
}


def scenes(bursts: Path) -> Iterator[Scene]:
    """None was trained on. Their seed is not that of the benchmarks."""
    random = np.random.default_rng(1000)
    yield from validation()
    yield from crop_pairs(random)
    yield from (pair.scene() for pair in two_animals(random))
    for example in held_out(read_unlabelled(data() / "empty", "empty"), 0.1):
        rgb = read_photo(example.photo).rgb
        yield Scene(rgb, np.zeros(rgb.shape[:2], np.uint8), "empty")
    for example in read_dataset(bursts).validation:
        label = example.read_mask().objects * np.uint8(255)
        yield Scene(read_photo(example.photo).rgb, label, "mask" if label.any() else "empty")
    yield from (large_scene(random).scene() for _ in range(8))


def search_for(card: Card) -> SearchRules:
    """The usual rules at the model's size, with larger standard looks for the larger encoders."""
    name = next(name for name, known in NAMED.items() if known.encoder == card.encoder)
    rules = SearchRules().scaled(card.preprocessing.size, 14)
    standard = replace(rules.efforts["standard"], **STANDARD_LOOKS.get(name, {}))
    thorough = rules.efforts["thorough"]
    thorough = replace(thorough, close=max(thorough.close, standard.close))
    return replace(rules, efforts={**rules.efforts, "standard": standard, "thorough": thorough})


def quickened(rules: SearchRules) -> SearchRules:
    """The rules with the usual small looks, and no further one."""
    return replace(rules, efforts={"standard": replace(SearchRules().efforts["standard"], again=0)})


if __name__ == "__main__":
    model, bursts, out, *flags = sys.argv[1:]
    loaded = crypsis.load(model, many=True)
    card = replace(loaded.card, search=search_for(loaded.card), objects=ObjectRules(TERMS), change=None, origin=None)
    detector = Detector(loaded.runtime, replace(card, search=quickened(card.search)) if "--quick" in flags else card)
    trials = list(threaded_map(lambda scene: try_scene(detector, scene), scenes(Path(bursts))))
    card = replace(card, objects=fitted(card.objects, trials, firmness=5))
    print(card.objects)
    write_model_file(Path(out), safetensors.numpy.load_file(locate(model)), card)
