"""Outlining what a box holds: by the network's own map if that fills the box, and else by the encoder's features."""

from collections.abc import Callable

import cv2
import numpy as np

from crypsis.inference.regions import Box, Region, frame_of
from crypsis.inference.search import Look

Glance = Callable[[np.ndarray], Look]  # runs the network once on h×w×3 uint8 pixels

CONTEXT = 0.4  # of the box's longer side, on each side of the network's look
LEAST_SPAN = 0.6  # of its box, by the mask's own box
MARGIN, LEAST_MARGIN = 0.25, 12  # around a box, to compare it with: a share of each side, and pixels
RIDGE = 10.0  # beside features of unit length
ROUNDS = 2


def outline(glance: Glance, rgb: np.ndarray, box: Box) -> np.ndarray:
    """The object in a box of an H×W×3 uint8 photo, as bool of the box's shape. It is never blank."""
    marked = logits_in_box(glance, rgb, box) > 0
    return marked if spans_its_box(marked) else unlike_surroundings(glance, rgb, box)


def logits_in_box(glance: Glance, rgb: np.ndarray, box: Box) -> np.ndarray:
    """What the network makes of a box of an H×W×3 uint8 photo from close by, as float32 of the box's shape."""
    margin = CONTEXT * max(box.width, box.height)
    around = box.grown(margin, margin).within(frame_of(rgb))
    crop = rgb[around.window]
    darkest, brightest = np.percentile(crop, (1, 99))  # the network sees a dark animal better with more light
    lit = np.clip((crop - darkest) * min(255 / max(brightest - darkest, 1), 4), 0, 255).astype(np.uint8)
    return cv2.resize(glance(lit).logits, crop.shape[1::-1])[box.moved(-around.x0, -around.y0).window]


def spans_its_box(marked: np.ndarray) -> bool:
    """Whether the bool pixels of a box reach far enough across it to be the object that it was drawn around."""
    return Box.around(marked).area >= LEAST_SPAN * marked.size


def unlike_surroundings(glance: Glance, rgb: np.ndarray, box: Box) -> np.ndarray:
    """The pixels of a box that the encoder sees as unlike what is around it, as bool of the box's shape."""
    longer = max(box.width, box.height)
    margins = (max(MARGIN * side, 0.1 * longer, LEAST_MARGIN) for side in (box.width, box.height))
    around = box.grown(*margins).within(frame_of(rgb))
    inner = box.moved(-around.x0, -around.y0)
    features = glance(rgb[around.window]).features
    assert features is not None
    in_box = np.zeros((around.height, around.width), np.float32)
    in_box[inner.window] = 1
    likeness = _object_likeness(features, cv2.resize(in_box, features.shape[:0:-1], interpolation=cv2.INTER_AREA))
    marked = cv2.resize(likeness, in_box.shape[::-1], interpolation=cv2.INTER_CUBIC)[inner.window] > 0.5
    return marked if marked.any() else np.ones_like(marked)


def is_redrawn(old: Region, box: Box, outlined: np.ndarray) -> bool:
    """Whether a box is meant for an object: it holds half of the object, or half of its bool outline lies on it."""
    shared = old.box.within(box)
    in_box = old.inside[shared.moved(-old.box.x0, -old.box.y0).window]
    on_both = in_box & outlined[shared.moved(-box.x0, -box.y0).window] if shared.area else in_box
    return bool(2 * in_box.sum() >= old.area or 2 * on_both.sum() >= outlined.sum())


def _object_likeness(features: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """From C×h×w features and the h×w share of each cell that lies in the box: h×w, near 1 on the object and 0 off it.

    A regression from features to lying in the box cannot tell the background in the box from that around it.
    """
    cells = features.reshape(len(features), -1).T
    cells = cells / np.linalg.norm(cells, axis=1, keepdims=True).clip(1e-6)
    cells -= cells.mean(axis=0)
    products = cells @ cells.T
    smoothing = np.linalg.solve(products + RIDGE * np.eye(len(cells), dtype=np.float32), products)
    shares = targets = in_box.ravel()
    for _ in range(ROUNDS):
        fit = smoothing @ (targets - targets.mean())
        low = np.median(fit[shares <= max(shares.min(), 0.2)])
        high = np.quantile(fit[shares >= shares.max() / 2], 0.8)
        likeness = (fit - low) / max(high - low, 1e-6)
        targets = (likeness > 0.5) * shares
    return likeness.reshape(in_box.shape).astype(np.float32)
