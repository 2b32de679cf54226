"""The field's metrics for one map. All but weighted F follow from histograms of its 256 levels."""

from dataclasses import dataclass

import cv2
import numpy as np

from crypsis.evaluation import kernels

EPSILON = np.spacing(1)
BETA_SQUARED = 0.3
CURVES = ("e", "f", "precision", "recall")


@dataclass(frozen=True)
class Scores:
    """The scores of one map."""

    single: dict[str, float]
    curves: dict[str, np.ndarray]  # each of `CURVES`, at the thresholds 255 down to 0


def score_map(
    levels: np.ndarray, mask: np.ndarray, stretch: bool = True, unlabelled: np.ndarray | None = None
) -> Scores:
    """Scores an H×W uint8 map against an H×W bool mask. `stretch` takes the map's range to 0..1 first.

    The pixels of the H×W bool `unlabelled` count for nothing. They lie outside the mask, and are not all there is.
    """
    row, column = (round(centre) + 1 for centre in kernels.centroid(mask))
    if unlabelled is not None:
        levels = levels * ~unlabelled  # at level 0 they are no error to weighted F
    quadrants = kernels.histograms(levels, mask, row, column)
    if unlabelled is not None:
        quadrants[:, 0] -= kernels.histograms(levels, unlabelled, row, column)[:, 1]
    counts = quadrants.sum(axis=0)  # class × level
    values = np.arange(256) / 255
    used = values[counts.any(axis=0)]
    if stretch and len(used) > 1:
        values = np.clip((values - used[0]) / (used[-1] - used[0]), 0, 1)
    background, area = counts.sum(axis=1)
    size = background + area

    adaptive = 2 * (counts.sum(axis=0) @ values) / size
    if adaptive and unlabelled is None and np.abs(values - adaptive).min() < 1e-12:
        adaptive = 2 * values[levels].mean()  # on a tie, round as the field's tools do
    bins = (values * 255).astype(np.uint8)
    # Pixels marked in each class: at the 256 thresholds, then at the adaptive one, then at one half.
    false, true = (
        np.append(np.bincount(bins, c, 256)[::-1].cumsum(), [c @ (values >= min(adaptive, 1)), c @ (values > 0.5)])
        for c in counts
    )
    precision, recall = true / np.maximum(true + false, 1), true / max(area, 1)
    f = (1 + BETA_SQUARED) * precision * recall / np.where(true > 0, BETA_SQUARED * precision + recall, 1)
    e = _enhanced_alignment(true, false, area, background)
    single = {
        "s_measure": _structure(quadrants, values, mask.shape, row, column),
        "weighted_f": _weighted_f(levels, mask, values, counts) if area else 0,
        "mae": (counts[0] @ values + counts[1] @ (1 - values)) / size,
        "e_adaptive": e[256],
        "f_adaptive": f[256],
        "iou": true[257] / max(area + false[257], 1),
        "dice": 2 * true[257] / max(area + true[257] + false[257], 1),
    }
    curves = dict(zip(CURVES, (e, f, precision, recall), strict=True))
    return Scores({key: float(value) for key, value in single.items()}, {k: c[:256] for k, c in curves.items()})


def _enhanced_alignment(true: np.ndarray, false: np.ndarray, area: int, background: int) -> np.ndarray:
    size = area + background
    if not area or not background:
        return (true + background - false) / (size - 1 + EPSILON)
    marked = np.array([[1], [1], [0], [0]]) - (true + false) / size
    inside = np.array([[1], [0], [1], [0]]) - area / size
    alignment = 2 * marked * inside / (marked**2 + inside**2 + EPSILON)
    pixels = np.stack([true, false, area - true, background - false])
    return (pixels * (alignment + 1) ** 2 / 4).sum(axis=0) / (size - 1 + EPSILON)


def _structure(quadrants: np.ndarray, values: np.ndarray, shape: tuple[int, ...], row: int, column: int) -> float:
    outside, inside = quadrants.sum(axis=0)
    size = quadrants.sum()
    if not inside.any() or not outside.any():
        return float((inside @ values + outside @ (1 - values)) / size)
    objects = _uniformity(inside, values) * inside.sum() + _uniformity(outside, 1 - values) * outside.sum()
    windows = [(y, x) for y in (np.s_[:row], np.s_[row:]) for x in (np.s_[:column], np.s_[column:])]
    regions = sum(
        _similarity(counts, values, shape, window) * counts.sum()
        for counts, window in zip(quadrants, windows, strict=True)
        if counts.any()
    )
    return max(0, (objects + regions) / (2 * size))


def _uniformity(counts: np.ndarray, values: np.ndarray) -> float:
    mean = counts @ values / counts.sum()
    deviation = np.sqrt(counts @ (values - mean) ** 2 / max(counts.sum() - 1, 1))
    return 2 * mean / (mean**2 + 1 + deviation + EPSILON)


def _similarity(counts: np.ndarray, values: np.ndarray, shape: tuple[int, ...], window: tuple[slice, slice]) -> float:
    both, size = counts.sum(axis=0), counts.sum()
    mean, share = both @ values / size, counts[1].sum() / size
    if share in (0, 1):
        present = values[both > 0]
        if len(present) > 1:
            return float(share == 0 and mean == 0)
        # Flat against flat scores 1, but in the field's tools only if the mean happens to round exactly.
        return float(present[0] in (0, 1) or np.full(shape, present[0])[window].mean() == present[0])
    variances = (both @ (values - mean) ** 2 + size * share * (1 - share)) / (size - 1 + EPSILON)
    covariance = counts[1] @ (values - mean) / (size - 1 + EPSILON)
    return 4 * mean * share * covariance / ((mean**2 + share**2) * variances + EPSILON)


def _weighted_f(levels: np.ndarray, mask: np.ndarray, values: np.ndarray, counts: np.ndarray) -> float:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))

    def around(margin: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        box = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
        return levels[box].copy(), mask[box].copy(), values

    area = counts[1].sum()
    hits = area - kernels.missed_weight(*around(3))
    false_alarms = 2 * counts[0] @ values - kernels.false_alarm_relief(*around(kernels.REACH))
    recall, precision = hits / area, hits / (hits + false_alarms + EPSILON)
    return 2 * recall * precision / (recall + precision + EPSILON)
