"""GabRat (Troscianko, Skelhorn and Stevens, 2017): how far false edges cut across an object's outline."""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SIGMA = 3
REACH = 3 * SIGMA  # from a filter's middle to its side
SIDE = 2 * REACH + 1
WAVELENGTH = SIDE / 2
ANGLES = 16  # with the original's default of 4, a plain object's value would depend on how it is turned
NO_EDGE = 0.01  # a weaker response is rounding error


def edge_disruption(lightness: np.ndarray, mask: np.ndarray) -> float | None:
    """The mean over the outline of across / (across + along), from 0 to 1. Both are h×w: float32 and bool.

    `along` and `across` are the strengths of edges parallel to the outline and at right angles to it. Where the
    picture's border cuts the object, there is no outline; the result is None if there is none at all.
    """
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    points = np.concatenate(contours)[:, 0]
    points = points[((points > 0) & (points < np.subtract(mask.shape[::-1], 1))).all(axis=1)]
    if not len(points):
        return None
    parallel = _edge_strengths(mask.astype(np.float32), points).argmax(axis=1)
    strengths, each = _edge_strengths(lightness, points), np.arange(len(points))
    along, across = strengths[each, parallel], strengths[each, (parallel + ANGLES // 2) % ANGLES]
    both = along + across
    return float(np.divide(across, both, out=np.zeros_like(both), where=both > NO_EDGE).mean())


def _edge_strengths(picture: np.ndarray, points: np.ndarray) -> np.ndarray:
    """N×ANGLES: the size of each filter's response at N points x, y."""
    windows = sliding_window_view(np.pad(picture, REACH, mode="edge"), (SIDE, SIDE))[points[:, 1], points[:, 0]]
    return np.abs(windows.reshape(len(points), -1) @ _gabor_filters())


@cache
def _gabor_filters() -> np.ndarray:
    """SIDE²×ANGLES float32: a sine wave under a round Gaussian, in each direction."""
    y, x = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1, 1)
    angles = np.arange(ANGLES) * np.pi / ANGLES
    wave = np.sin(2 * np.pi * (x * np.cos(angles) + y * np.sin(angles)) / WAVELENGTH)
    return (np.exp(-(x**2 + y**2) / (2 * SIGMA**2)) * wave).astype(np.float32)
