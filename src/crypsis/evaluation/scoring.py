"""Scoring a folder of prediction maps against a folder of masks."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.labels import Mask, MaskSet, check_shapes_alike, read_map
from crypsis.evaluation.metrics import CURVES, Scores, score_map
from crypsis.evaluation.pairs import Pair

METRICS = {
    "s_measure": "S",
    "weighted_f": "weighted F",
    "mae": "MAE",
    "e_mean": "mean E",
    "e_max": "max E",
    "e_adaptive": "adaptive E",
    "f_mean": "mean F",
    "f_max": "max F",
    "f_adaptive": "adaptive F",
    "iou": "IoU",
    "dice": "Dice",
}


@dataclass(frozen=True)
class SetScores:
    """The scores of one method on one set."""

    summary: dict[str, float]
    per_image: dict[str, dict[str, float]]
    curves: dict[str, np.ndarray]  # the mean over the images


def score_pairs(pairs: list[Pair], stretch: bool) -> SetScores:
    """Scores each map, and the set. With `stretch`, each map is min-max stretched first."""
    resized: set[str] = set()
    open_only: dict[str, bool] = {}  # whether a mask has unlabelled pixels and no object
    peaks: set[int] = set()

    def score(one: Pair, mask: Mask) -> Scores:
        prediction, path = one.prediction, one.truth.place
        levels, shape = read_map(prediction, stretch), mask.levels.shape
        if mask.unlabelled is not None and mask.unlabelled.all():
            raise CrypsisError(f"{path}: every pixel is unlabelled, so there is nothing to score; remove it")
        open_only[path] = mask.unlabelled is not None and not mask.levels.any()
        peaks.add(int(levels.max()))
        if levels.shape != shape:
            if levels.shape[0] != levels.shape[1]:  # a square map is a network's raw output
                check_shapes_alike(prediction, levels.shape, shape, "mask")
            if stretch and levels.max() == 1:
                levels = levels * np.uint8(255)  # or resizing would round a 0/1 map's edge
            levels = cv2.resize(levels, shape[::-1], interpolation=cv2.INTER_LINEAR)
            resized.add(str(prediction))
        return score_map(np.array(levels), mask.objects, stretch, mask.unlabelled)

    scores: dict[str, Scores] = {}
    with progress("Scoring", len(pairs)) as advance:
        for one, found in _with_masks(score, pairs):
            advance(one.truth.name not in scores)
            scores[one.truth.name] = found
    if resized:
        note(f"{len(resized)} maps were resized to their masks:{name_some(sorted(resized))}")
    if doubtful := sorted(path for path in open_only if open_only[path]):
        note(f"{len(doubtful)} masks hold unlabelled pixels but no object, and count as empty:{name_some(doubtful)}")
    if max(peaks) == 1 and not stretch:
        note("No map is above 1 of 255, so all are faint. If they are 0/1 masks, leave out --no-stretch")

    names = [one.truth.name for one in pairs]
    per_image = {name: _summarised(scores[name].single, scores[name].curves) for name in names}
    curves = {key: np.mean([one.curves[key] for one in scores.values()], axis=0) for key in CURVES}
    means = {key: float(np.mean([row[key] for row in per_image.values()])) for key in METRICS}
    return SetScores({"count": len(pairs), **_summarised(means, curves)}, per_image, curves)


def _with_masks(work: Callable[[Pair, Mask], Scores], pairs: list[Pair]) -> Iterator[tuple[Pair, Scores]]:
    """Does `work` with each pair's true mask, on threads. As in `MaskSet.map`, a pair may come again."""
    by_set: dict[MaskSet, dict[Path, Pair]] = defaultdict(dict)
    drawn = []
    for one in pairs:
        if isinstance(reader := one.truth.label.reader, MaskSet):
            by_set[reader][one.truth.label.path] = one
        else:
            drawn.append(one)
    by_path = {path: one for own in by_set.values() for path, one in own.items()}
    for masks, own in by_set.items():
        for path, scores in masks.map(lambda path, mask: work(by_path[path], mask), list(own)):
            yield by_path[path], scores
    yield from zip(drawn, threaded_map(lambda one: work(one, one.truth.label.read_mask()), drawn), strict=True)


def _summarised(single: dict[str, float], curves: dict[str, np.ndarray]) -> dict[str, float]:
    """A set's max E and F are the peaks of its mean curves, not the means of its images' peaks."""
    values = single | {f"{k}_{how}": float(getattr(curves[k], how)()) for k in "ef" for how in ("mean", "max")}
    return {key: values[key] for key in METRICS}
