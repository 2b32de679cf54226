"""Growing a new object from a stroke, where the model sees nothing even from close by.

Only a window around the stroke is looked at, so a crack or a far animal gets a grid as fine as a large object does.
Kernel regression tells the stroke from the rest of that window, which counts as background the more surely the further
it is from the stroke. The constants were chosen on simulated strokes on training photos of defects and animals.
"""

from math import hypot

import cv2
import numpy as np

from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.inference.kernels import gaussian_kernel
from crypsis.inference.pointing import Patch
from crypsis.inference.regions import Region, frame_of

GRID = 64
ANCHORS = 12  # per side: the places that stand for the window
MAX_SAMPLES = 60  # of each class of stroke
CLICK_REACH = 8  # the window reaches as far as the stroke is long, and at least so many times as far as it is wide
# How far apart two places may be and still be alike: against the window's spread, and against its reach.
FEATURE_REACH, COLOUR_REACH, DISTANCE_REACH = 1.0, 0.9, 2.0
STROKE_NOISE, ANCHOR_NOISE, ANCHOR_DECAY = 0.01, 25.0, 2.0
LOGIT_SCALE = 12


def grow(stroke: Region, scribbles: np.ndarray, features: np.ndarray, colours: np.ndarray) -> Patch:
    """The logits in a window around one of the h×w uint8 scribbles' strokes.

    `features` (channels last) and `colours` (Lab) cover the same photo as the scribbles, each at a size of its own.
    """
    frame = frame_of(scribbles)
    width = 2 * cv2.distanceTransform(np.pad(stroke.inside, 1).astype(np.uint8), cv2.DIST_L2, 3).max()
    reach = max(hypot(stroke.box.width, stroke.box.height), CLICK_REACH * float(width))
    window = stroke.box.grown(reach, reach).within(frame)
    strokes = scribbles[window.window]

    def described(plane: np.ndarray, allowed: float, least_spread: float, interpolation: int) -> np.ndarray:
        crop = plane[window.rescaled(frame, frame_of(plane)).window]
        values = cv2.resize(crop, (GRID, GRID), interpolation=interpolation).reshape(GRID * GRID, -1).astype(np.float32)
        return (values - values.mean(axis=0)) / (allowed * (np.sqrt(values.var(axis=0).sum()) + least_spread))

    distances = cv2.distanceTransform((strokes != OBJECT).astype(np.uint8), cv2.DIST_L2, 3)
    distances = cv2.resize(distances, (GRID, GRID)).ravel() / np.float32(reach)
    points = np.column_stack(
        [
            described(features, FEATURE_REACH, 1e-3, cv2.INTER_LINEAR),
            described(colours, COLOUR_REACH, 2, cv2.INTER_AREA),
            distances / DISTANCE_REACH,
        ]
    )
    on_object, on_background = _cells(strokes == OBJECT), _cells(strokes == BACKGROUND)
    spaced = np.linspace(0, GRID, 2 * ANCHORS + 1)[1::2].astype(int)
    anchors = (spaced[:, None] * GRID + spaced).ravel()
    samples = points[np.concatenate([on_object, on_background, anchors])]
    noise = [np.full(len(cells), STROKE_NOISE * len(cells)) for cells in (on_object, on_background)]
    noise.append(ANCHOR_NOISE * np.exp(-ANCHOR_DECAY * distances[anchors]) + 0.05)
    is_object = np.arange(len(samples)) < len(on_object)
    weights = np.linalg.solve(gaussian_kernel(samples, samples) + np.diag(np.concatenate(noise)), is_object)
    likeness = (gaussian_kernel(points, samples) @ weights.astype(np.float32)).reshape(GRID, GRID)
    # Noise in the colours would leave pinholes. Closing them, unlike a blur, keeps a thin object.
    likeness = cv2.morphologyEx(likeness, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    return Patch(window, cv2.resize(LOGIT_SCALE * (likeness - 0.5), (window.width, window.height)))


def _cells(stroked: np.ndarray) -> np.ndarray:
    """Some of the grid's cells that h×w bool strokes cover best."""
    cover = cv2.resize(stroked.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    cells = np.flatnonzero((cover >= cover.max() / 2) & (cover > 0))
    return cells[:: len(cells) // MAX_SAMPLES + 1]
