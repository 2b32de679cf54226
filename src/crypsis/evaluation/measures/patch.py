"""The part of a photo in which an object's camouflage is measured."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, sqrt

import cv2
import numpy as np

FULL = 255  # the cover of a pixel that lies wholly in an object
LEAST_MARGIN = 10  # pixels, so that the edge filters see the photo around a tiny object too
MOST_PIXELS = 1_000_000  # of a patch; only a long, thin object is reduced for this

_LEVELS = np.arange(256) / 255
SRGB_TO_LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)


@dataclass(frozen=True)
class Patch:
    """An object with the photo around it, perhaps reduced."""

    rgb: np.ndarray  # h×w×3 uint8
    cover: np.ndarray  # h×w uint8: how much of each pixel is the object, from 0 to FULL
    occupied: np.ndarray  # h×w uint8: above 0 where a pixel holds any object
    body: float  # the root of the object's area, in these pixels

    @classmethod
    def around(cls, rgb: np.ndarray, left: int, top: int, mask: np.ndarray, occupied: np.ndarray) -> "Patch":
        """The patch of an object whose h×w bool `mask` starts at `left` and `top`, at the photo's own scale.

        `rgb` is the whole photo as H×W×3 uint8, and `occupied` marks all its objects as H×W bool.
        """
        body = sqrt(np.count_nonzero(mask))
        margin, (height, width) = max(ceil(body), LEAST_MARGIN), mask.shape
        above, before = min(top, margin), min(left, margin)
        window = np.s_[top - above : top + height + margin, left - before : left + width + margin]
        cover = np.zeros(rgb[window].shape[:2], np.uint8)
        cover[above : above + height, before : before + width] = mask.view(np.uint8) * np.uint8(FULL)
        return cls(rgb[window], cover, occupied[window].view(np.uint8) * np.uint8(FULL), body)

    def reduced(self, body: float) -> "Patch":
        """Averaged down until its `body` is at most this. It is never enlarged."""
        height, width = self.cover.shape
        scale = min(body / self.body, sqrt(MOST_PIXELS / (width * height)))
        if scale >= 1:
            return self
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        rgb, cover, occupied = (_averaged(layer, size) for layer in (self.rgb, self.cover, self.occupied))
        return Patch(rgb, cover, occupied, self.body * scale)

    @cached_property
    def lab(self) -> np.ndarray:
        """h×w×3 float32: CIE L*a*b* under D65, with L* from 0 to 100."""
        return cv2.cvtColor(cv2.LUT(self.rgb, SRGB_TO_LINEAR), cv2.COLOR_LRGB2Lab)

    @cached_property
    def mask(self) -> np.ndarray:
        """h×w bool: the object. Of one that is thinner than a pixel here, it is the pixels that hold most."""
        return self.cover > self.cover.max() // 2

    @cached_property
    def core(self) -> np.ndarray:
        """h×w bool: the object without the pixels that reducing has mixed with the background, if any are left."""
        whole = self.cover == FULL
        return whole if whole.any() else self.mask

    @cached_property
    def surroundings(self) -> np.ndarray:
        """h×w bool: the pixels within `body` of the object that hold no object."""
        distance = cv2.distanceTransform((~self.mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
        return (distance <= self.body) & (self.occupied == 0)


def _averaged(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Reduced to a width and height. OpenCV halves many times faster than it reduces by any other factor."""
    while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:
        height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
        pixels = cv2.resize(pixels[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
