"""Masks as polygons, for the formats that hold nothing else. None has holes, so each hole is reached by a cut."""

import cv2
import numpy as np


def edge_polygons(inside: np.ndarray, left: int, top: int) -> list[list[int]]:
    """One list x, y, x, y, ... for each piece of an h×w bool mask that lies at `left` and `top` in its photo.

    They follow the pixels' edges, so pycocotools gets the very mask back.
    """
    # A contour runs through the middles of pixels. At twice the size, each of those lies beside a pixel's corner.
    doubled = np.ascontiguousarray(inside.repeat(2, axis=0).repeat(2, axis=1), np.uint8)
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


def pixel_rings(inside: np.ndarray) -> list[np.ndarray]:
    """N×2 points for each piece of an h×w bool mask. They run through its outermost pixels, as OpenCV fills it."""
    contours, hierarchy = cv2.findContours(inside.astype(np.uint8, "C"), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    parents = hierarchy.reshape(-1, 4)[:, 3].tolist()
    paths = [[(x, y) for x, y in contour[:, 0].tolist()] for contour in contours]
    rings = {number: paths[number] for number, parent in enumerate(parents) if parent < 0}
    # OpenCV marks the pixels under a cut, so it must stay on the object. Leftwards it ends on a ring that is joined.
    for number in sorted(set(range(len(paths))) - set(rings), key=lambda number: min(paths[number])):
        hole, ring = paths[number], rings[parents[number]]
        x, y = min(hole)
        gaps = np.flatnonzero(~inside[y, :x])
        start, foot = hole.index((x, y)), ring.index((gaps[-1] + 1 if len(gaps) else 0, y))
        ring[foot:foot] = [ring[foot], *hole[start:], *hole[: start + 1]]
    return [_corners(np.array(ring)) for ring in rings.values()]


def _corners(ring: np.ndarray) -> np.ndarray:
    """The points at which a ring changes its direction, or its only point."""
    before, after = np.sign(ring - np.roll(ring, 1, axis=0)), np.sign(np.roll(ring, -1, axis=0) - ring)
    turns = (before != after).any(axis=1)
    return ring[turns] if turns.any() else ring[:1]


def bridged(rings: list[np.ndarray]) -> np.ndarray:
    """Several rings as one. A line leads from the longest to the near side of each other one, and back."""
    first, *others = sorted(rings, key=len, reverse=True)
    starts = [int(np.abs(ring - first.mean(axis=0)).sum(axis=1).argmin()) for ring in others]
    return _joined(first, [np.roll(ring, -start, axis=0) for ring, start in zip(others, starts, strict=True)])
