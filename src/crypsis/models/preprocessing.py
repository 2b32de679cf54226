"""From a photo to a network's input. It travels with the weights, and serves training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np
from PIL import Image

# Of a view's longer side to its shorter. There are few, as a runtime prepares its kernels anew for each shape.
ASPECTS = (1, 4 / 3, 3 / 2, 16 / 9, 5 / 2, 4)


class Shape(NamedTuple):
    """The size of a network's input, in pixels."""

    height: int
    width: int

    @classmethod
    def like(cls, aspect: float, side: int, stride: int) -> "Shape":
        """A shape of about side×side pixels and about this width over height, with sides in multiples of `stride`."""
        nearest = min(ASPECTS, key=lambda known: abs(np.log(known) - abs(np.log(aspect))))
        shorter = max(round(side / stride / np.sqrt(nearest)), 2)
        longer = max(round((side / stride) ** 2 / shorter), 2)
        rows, columns = (shorter, longer) if aspect >= 1 else (longer, shorter)
        return cls(rows * stride, columns * stride)


@dataclass(frozen=True)
class Preprocessing:
    """How a photo becomes a network's input: a resize, then (value / scale - mean) / std for each RGB channel."""

    size: int  # the side of the square input, in pixels
    resize: Literal["area", "antialiased", "linear"]  # "linear" is bilinear without antialiasing
    scale: float = 255
    mean: Sequence[float] = (0.485, 0.456, 0.406)
    std: Sequence[float] = (0.229, 0.224, 0.225)

    @property
    def square(self) -> Shape:
        """The input of a model that takes one look."""
        return Shape(self.size, self.size)

    def resized(self, pixels: np.ndarray, shape: Shape | None = None) -> np.ndarray:
        """h×w×3 uint8 pixels in this shape, or else the square. They stay on 0..255, as float32 if "linear"."""
        height, width = shape or self.square
        old_height, old_width = pixels.shape[:2]
        if self.resize == "antialiased":
            return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))
        if self.resize == "area":
            shrunk = cv2.resize(pixels, (min(old_width, width), min(old_height, height)), interpolation=cv2.INTER_AREA)
            return cv2.resize(shrunk, (width, height), interpolation=cv2.INTER_CUBIC)
        # Rows first, so that only those that are read become floats.
        rows = np.clip((np.arange(height) + 0.5) * old_height / height - 0.5, 0, old_height - 1)
        above, below = (pixels[pick(rows).astype(int)].reshape(height, -1) for pick in (np.floor, np.ceil))
        share = (rows % 1).astype(np.float32)[:, None]
        mixed = above * (1 - share) + below * share
        return cv2.resize(mixed.reshape(height, *pixels.shape[1:]), (width, height), interpolation=cv2.INTER_LINEAR)

    def normalised(self, rgb: np.ndarray) -> np.ndarray:
        """h×w×3 pixels on 0..255 as normalised planes, 3×h×w float32."""
        planes = rgb.transpose(2, 0, 1).astype(np.float32, order="C")
        planes -= np.array(self.mean, np.float32)[:, None, None] * np.float32(self.scale)
        planes /= np.array(self.std, np.float32)[:, None, None] * np.float32(self.scale)
        return planes

    def __call__(self, rgb: np.ndarray, shape: Shape | None = None) -> np.ndarray:
        """h×w×3 uint8 pixels as the network's input: 3×H×W float32, in this shape or else the square."""
        return self.normalised(self.resized(rgb, shape))
