"""From a photo to a network's input. It travels with the weights, and serves training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Preprocessing:
    """A square resize, then (value / scale - mean) / std per RGB channel."""

    size: int
    resize: Literal["area", "antialiased", "linear"]
    scale: float = 255
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)
    detail: int | None = None  # a large photo may be decoded with as few as this many times `size` pixels a side

    def resized(self, pixels: np.ndarray, size: int | None = None) -> np.ndarray:
        """uint8 pixels at size×size, still on 0..255."""
        size = size or self.size
        height, width = pixels.shape[:2]
        if self.resize == "antialiased":
            return np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR))
        if self.resize == "area":
            shrunk = cv2.resize(pixels, (min(width, size), min(height, size)), interpolation=cv2.INTER_AREA)
            return cv2.resize(shrunk, (size, size), interpolation=cv2.INTER_CUBIC)
        # Rows first, so that only those that are read become floats.
        rows = np.clip((np.arange(size) + 0.5) * height / size - 0.5, 0, height - 1)
        above, below = (pixels[pick(rows).astype(int)].reshape(size, -1) for pick in (np.floor, np.ceil))
        share = (rows % 1).astype(np.float32)[:, None]
        mixed = above * (1 - share) + below * share
        return cv2.resize(mixed.reshape(size, *pixels.shape[1:]), (size, size), interpolation=cv2.INTER_LINEAR)

    def normalised(self, rgb: np.ndarray) -> np.ndarray:
        """h×w×3 on 0..255 to 3×h×w float32."""
        planes = rgb.transpose(2, 0, 1).astype(np.float32, order="C")
        planes -= np.array(self.mean, np.float32)[:, None, None] * np.float32(self.scale)
        planes /= np.array(self.std, np.float32)[:, None, None] * np.float32(self.scale)
        return planes

    def __call__(self, rgb: np.ndarray) -> np.ndarray:
        return self.normalised(self.resized(rgb))
