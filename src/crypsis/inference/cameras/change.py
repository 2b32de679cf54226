"""What has changed in a frame: its differences from other frames, and a small network that tells an animal's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from crypsis.inference.cameras.sketches import BLACK, HEIGHT, WIDTH, Sketch
from crypsis.models.change_rules import Layer

COLUMNS, ROWS = WIDTH // 3, HEIGHT // 3  # of the maps
MOST_DRIFT = 6  # pixels of a sketch; a view that has moved further shows other things behind each leaf
LEAST_LIKENESS = 0.15  # of the fine textures, once they are aligned
SURROUNDINGS = (21, 21)  # cells over which a change of light is evened out
FLOORS = np.array([0.01, 0.004, 0.02, 0.007, 0.03], np.float32)[:, None, None]  # of each kind of difference: mere noise
NOISE = 2e-4  # the mean square of the detail in a smooth surface
LEVELS = np.log(np.arange(256, dtype=np.float32) + BLACK)


class Compared(NamedTuple):
    """Another frame of the same camera."""

    sketch: Sketch
    is_near: bool  # from the same moment
    is_of_another_day: bool = False


@dataclass(frozen=True)
class Company:
    """A fixed camera's frame, and those with which it is compared."""

    sketch: Sketch
    others: Sequence[Compared]


@dataclass(frozen=True)
class Differences:
    """How a frame differs from its company."""

    features: np.ndarray  # ROWS×COLUMNS×C float32, each about -3 to 3
    count: int  # of the frames that lay on it
    other_days: list[np.ndarray]  # for each frame of another day, ROWS×COLUMNS float32: 0 the same texture, 1 unrelated


class _Parts(NamedTuple):
    """A sketch, taken apart. All is in logarithms, so that a change of light adds a constant."""

    detail: np.ndarray  # HEIGHT×WIDTH
    contrast: np.ndarray  # ROWS×COLUMNS: the mean square of the detail
    brightness: np.ndarray  # ROWS×COLUMNS
    hue: np.ndarray  # ROWS×COLUMNS×2: red and blue over green

    @classmethod
    def of(cls, rgb: np.ndarray) -> "_Parts":
        levels = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), LEVELS)
        detail = levels - cv2.blur(levels, (5, 5))
        colours = cv2.LUT(_cells(rgb), LEVELS)
        contrast = cv2.blur(_cells(detail * detail), (2, 2)) + NOISE
        return cls(detail, contrast, _cells(levels), colours[..., ::2] - colours[..., 1:2])


def differences(company: Company) -> Differences | None:
    """Compares a frame with its company. None if no frame of that lies on it, as when the camera is hand-held."""
    own = _Parts.of(company.sketch.rgb)
    near, far, other_days = list[np.ndarray](), list[np.ndarray](), []
    for other in company.others:
        right, down, likeness, _ = other.sketch.aligned_to(company.sketch)
        if likeness >= LEAST_LIKENESS and max(abs(right), abs(down)) <= MOST_DRIFT:
            maps = _compare(own, _Parts.of(_shifted(other.sketch.rgb, right, down)))
            (near if other.is_near else far).append(maps)
            if other.is_of_another_day:
                other_days.append(maps[2])
    if not (near or far):
        return None
    appearance = [own.brightness - 4.5, np.log(own.contrast) / 2 + 2.5]
    features = np.concatenate([_summary(near), _summary(far), np.stack(appearance)])
    return Differences(np.ascontiguousarray(features.transpose(1, 2, 0), np.float32), len(near + far), other_days)


def _compare(own: _Parts, other: _Parts) -> np.ndarray:
    """5×ROWS×COLUMNS: the differences in brightness, detail beyond a leaf's sway, texture, colour and smoothness."""
    brightness, hue = own.brightness - other.brightness, own.hue - other.hue
    brightness -= np.median(brightness[::3, ::3])
    brightness -= cv2.blur(np.clip(brightness, -0.15, 0.15), SURROUNDINGS)
    hue -= cv2.blur(hue, SURROUNDINGS)
    lowest, highest = cv2.erode(other.detail, None), cv2.dilate(other.detail, None)  # type: ignore[call-overload]
    beyond_sway = _cells(np.maximum(np.maximum(lowest - own.detail, own.detail - highest), 0))
    # One less the correlation: moving sun changes a texture's contrast, and an animal hides it.
    shared = cv2.blur(_cells(own.detail * other.detail), (2, 2)) + NOISE
    texture = np.maximum(1 - shared / np.sqrt(own.contrast * other.contrast), 0)
    smoother = np.maximum(np.log(other.contrast / own.contrast) / 2, 0)
    return np.stack([np.abs(brightness), beyond_sway, texture, np.hypot(hue[..., 0], hue[..., 1]), smoother])


def _summary(comparisons: list[np.ndarray]) -> np.ndarray:
    """15×ROWS×COLUMNS: what differs from nearly all of the frames, and from most, and how restless the scene is."""
    if not comparisons:
        return np.zeros((15, ROWS, COLUMNS), np.float32)
    ordered = _sorted(comparisons)
    least, most = (np.log1p(ordered[round(share * (len(ordered) - 1))] / FLOORS) for share in (0.15, 0.6))
    usual = np.median(most[:, ::3, ::3], axis=(1, 2), keepdims=True)
    largest = np.log1p(ordered[-1][:2] / FLOORS[:2]) - usual[:2]
    whole = np.array([usual[0], usual[2], np.full((1, 1), np.log1p(len(ordered)))], np.float32) / 2
    return np.concatenate([least - usual, most - usual, largest, np.broadcast_to(whole, (3, ROWS, COLUMNS))])


def _sorted(maps: list[np.ndarray]) -> list[np.ndarray]:
    """Sorts each cell across a few maps, many times faster than `np.sort` along so short an axis."""
    ordered: list[np.ndarray] = []
    for new in maps:
        for place, old in enumerate(ordered):
            ordered[place], new = np.minimum(old, new), np.maximum(old, new)
        ordered.append(new)
    return ordered


def _cells(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)


def _shifted(rgb: np.ndarray, right: float, down: float) -> np.ndarray:
    if max(abs(right), abs(down)) < 0.15:  # interpolation would blur more than it mends
        return rgb
    matrix = np.array([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(rgb, matrix, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)


def animal_logits(features: np.ndarray, layers: Sequence[Layer]) -> np.ndarray:
    """ROWS×COLUMNS float32: for each cell, the logit that its change is an animal's, and not wind, sun or rain."""
    values = _convolved(features, layers[0])
    for layer in layers[1:-1]:
        values = values + _convolved(np.maximum(values, 0), layer)
    return _convolved(np.maximum(values, 0), layers[-1])[..., 0]


def _convolved(values: np.ndarray, layer: Layer) -> np.ndarray:
    """A product for each row: one large product would wake the threads of BLAS, which fight the runtime's."""
    size, step = len(layer.kernel), layer.dilation
    reach = size // 2 * step
    padded = np.pad(values, ((reach, reach), (reach, reach), (0, 0)))
    total = np.zeros((ROWS, COLUMNS, len(layer.bias)), np.float32) + np.array(layer.bias, np.float32)
    for row, column in np.ndindex(size, size):
        total += padded[row * step :, column * step :][:ROWS, :COLUMNS] @ layer.kernel[row, column]
    return total
