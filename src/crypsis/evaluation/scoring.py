"""Scoring a folder of prediction maps against a folder of masks."""

import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import MASK_FOLDERS, by_stem, subfolder
from crypsis.data.labels import check_shapes_alike, read_map, read_mask
from crypsis.evaluation.metrics import Scores, score_map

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
Pairs = dict[str, tuple[Path, Path]]  # by stem: the map and its mask


@dataclass(frozen=True)
class SetScores:
    summary: dict[str, float]
    per_image: dict[str, dict[str, float]]
    curves: dict[str, np.ndarray]  # the mean over the images


def evaluate(
    predictions: str | os.PathLike[str], masks: str | os.PathLike[str], stretch: bool = True
) -> dict[str, float]:
    """Scores maps against the masks of the same relative path and stem: `count`, and each of `METRICS`.

    With `stretch`, each map is min-max stretched first, as in the field's papers.
    """
    return score_pairs(pair(Path(predictions), Path(masks)), stretch).summary


def pair(predictions: Path, masks: Path) -> Pairs:
    """Each folder may also be the one above: the output of `predict`, or a data set."""
    if predictions.is_file() and masks.is_file():
        return {masks.stem: (predictions, masks)}
    maps, truths = by_stem(_inner(predictions, ("probs", "masks"))), by_stem(_inner(masks, MASK_FOLDERS))
    if not truths:
        raise CrypsisError(f"{masks} holds no masks")
    if missing := [str(path) for stem, path in truths.items() if stem not in maps]:
        raise CrypsisError(f"{predictions} has no prediction for {len(missing)} masks:{name_some(missing, 50)}")
    if spare := [str(path) for stem, path in maps.items() if stem not in truths]:
        note(f"{len(spare)} predictions have no mask, and are not scored:{name_some(spare, 50)}")
    return {stem: (maps[stem], path) for stem, path in truths.items()}


def _inner(folder: Path, names: tuple[str, ...]) -> Path:
    return (folder.is_dir() and subfolder(folder, names)) or folder


def score_pairs(pairs: Pairs, stretch: bool) -> SetScores:
    resized = []

    def score(paths: tuple[Path, Path]) -> Scores:
        levels, mask = read_map(paths[0]), read_mask(paths[1])
        if levels.shape != mask.shape:
            if levels.shape[0] != levels.shape[1]:  # a square map is a network's raw output
                check_shapes_alike(paths[0], levels.shape, mask.shape, "mask")
            levels = cv2.resize(levels, mask.shape[::-1], interpolation=cv2.INTER_LINEAR)
            resized.append(str(paths[0]))
        return score_map(np.array(levels), mask, stretch)

    per_image: dict[str, dict[str, float]] = {}
    curves: dict[str, np.ndarray] = {}
    with progress("Scoring", len(pairs)) as advance:
        for stem, scores in zip(pairs, threaded_map(score, pairs.values()), strict=True):
            per_image[stem] = _summarised(scores.single, scores.curves)
            curves = {key: curves.get(key, 0) + curve / len(pairs) for key, curve in scores.curves.items()}
            advance(1)
    if resized:
        note(f"{len(resized)} maps were resized to their masks:{name_some(sorted(resized))}")
    means = {key: float(np.mean([row[key] for row in per_image.values()])) for key in METRICS}
    return SetScores({"count": len(pairs), **_summarised(means, curves)}, per_image, curves)


def _summarised(single: dict[str, float], curves: dict[str, np.ndarray]) -> dict[str, float]:
    """A set's max E and F are the peaks of its mean curves, not the means of its images' peaks."""
    values = single | {f"{k}_{how}": float(getattr(curves[k], how)()) for k in "ef" for how in ("mean", "max")}
    return {key: values[key] for key in METRICS}
