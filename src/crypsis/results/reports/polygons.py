"""An object's mask as COCO polygons, which labelling tools read where they do not read RLE."""

import cv2
import numpy as np
from pycocotools import mask as coco

from crypsis.inference.found import FoundObject


def polygons(part: FoundObject) -> list[list[int]]:
    """One list x, y, x, y, ... for each piece. They follow the pixels' edges, so pycocotools gets the very mask back.

    COCO has no holes, so each is joined to its piece's outline by a cut of no width.
    """
    left, top, right, bottom = part.box
    inside = coco.decode(part.mask)[top:bottom, left:right]
    # A contour runs through the middles of pixels. At twice the size, each of those lies beside a pixel's corner.
    doubled = np.ascontiguousarray(inside.repeat(2, axis=0).repeat(2, axis=1))
    contours, hierarchy = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = [_without_repeats((contour[:, 0] + 1) // 2 + (left, top)) for contour in contours]
    parents = hierarchy.reshape(-1, 4)[:, 3].tolist()
    holes: dict[int, list[np.ndarray]] = {number: [] for number, parent in enumerate(parents) if parent < 0}
    for ring, parent in zip(rings, parents, strict=True):
        if parent >= 0:
            holes[parent].append(ring)
    return [_joined(rings[number], own).ravel().tolist() for number, own in holes.items()]


def _without_repeats(ring: np.ndarray) -> np.ndarray:
    return ring[(ring != np.roll(ring, 1, axis=0)).any(axis=1)]


def _joined(outline: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    """N×2 points that leave the outline at its nearest corner for each hole, go round the hole, and come back."""
    corners = [int(np.abs(outline - hole[0]).sum(axis=1).argmin()) for hole in holes]
    stretches, start = [], 0
    for corner, hole in sorted(zip(corners, holes, strict=True), key=lambda pair: pair[0]):
        stretches += [outline[start : corner + 1], hole, hole[:1]]
        start = corner
    return np.concatenate([*stretches, outline[start:]])
