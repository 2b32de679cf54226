"""An object's pixels and outline from its stored mask, at the cost of its box and not of the whole photo."""

from math import ceil
from typing import Any

import cv2
import numpy as np

from crypsis.data.labels.objects import Box
from crypsis.data.labels.run_lengths import unpacked

OUTLINE_SIDE = 128  # an outline is traced on a grid with at most this many cells along the box's longer side
OUTLINE_TOLERANCE = 0.8  # in those cells


def cropped_mask(rle: dict[str, Any], box: Box) -> np.ndarray:
    """The part of a COCO RLE within a box, as h×w bool."""
    left, top, right, bottom = box
    height = rle["size"][0]
    ends = np.cumsum(unpacked(rle["counts"])).clip(left * height, right * height)
    is_object = (np.arange(len(ends)) % 2).astype(np.uint8)
    columns = np.repeat(is_object, np.diff(ends, prepend=left * height)).reshape(right - left, height)
    return cv2.transpose(columns[:, top:bottom]).view(bool)


def outline(rle: dict[str, Any], box: Box) -> list[np.ndarray]:
    """Simplified rings around the pieces of an object, to draw it by. Each is N×2 int: x and y in the photo."""
    left, top, right, bottom = box
    step = ceil(max(right - left, bottom - top) / OUTLINE_SIDE)
    places = np.arange(left, right, step) * rle["size"][0] + np.arange(top, bottom, step)[:, None]
    runs_before = np.searchsorted(np.cumsum(unpacked(rle["counts"])), places.T, side="right").T
    contours, _ = cv2.findContours((runs_before % 2).astype(np.uint8, "C"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rings = [cv2.approxPolyDP(contour, OUTLINE_TOLERANCE, closed=True)[:, 0] for contour in contours]
    rings = [ring * step + (left, top) for ring in rings if len(ring) > 2]
    # An object that is too thin to have an inside on that grid is shown by its box.
    return rings or [box_ring(box)]


def box_ring(box: Box) -> np.ndarray:
    """The corners of a box, as 4×2 int."""
    left, top, right, bottom = box
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def svg_path(rings: list[np.ndarray]) -> str:
    """Rings as the `d` of an SVG path."""
    return "".join(
        f"M{ring[0, 0]} {ring[0, 1]}l{' '.join(map(str, np.diff(ring, axis=0).ravel().tolist()))}z" for ring in rings
    )
