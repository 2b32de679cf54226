"""Prediction maps. A map says how sure a model is, so its levels are never taken for classes."""

from pathlib import Path

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.pixels import BLACK, read_pixels


def read_map(path: Path, stretch: bool = False) -> np.ndarray:
    """A map as H×W uint8, on which 255 is the top of its file's range: 255, 65535, or 1 for floats.

    `stretch` says that the map will be stretched, so a deep map that ignores that range keeps its detail.
    """
    pixels = read_pixels(path)
    values = pixels.values
    if values.dtype == np.uint8:
        return pixels.distance(BLACK)
    if not np.isfinite(values).all():
        raise CrypsisError(f"{path}: holds values that are not finite")
    low, high = float(values.min()), float(values.max())
    top = 1 if values.dtype.kind == "f" else 65535
    in_range = low >= 0 and high <= top
    if stretch and low < high and not (in_range and high > top / 2):
        return np.rint((values - low) * (255 / (high - low))).astype(np.uint8)
    if not in_range:
        raise CrypsisError(f"{path}: holds values from {low:g} to {high:g}; save it on 0 to {top}, or as 8 bits")
    return np.rint(values * (255 / top)).astype(np.uint8)
