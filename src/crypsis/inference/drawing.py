"""Pictures of what was found."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from crypsis.inference.regions import Box, frame_of

TINT = np.array([255, 32, 128])
OPACITY = 0.3
OUTLINE = (255, 235, 0)
LONGEST_NAME = 60  # letters that are drawn
CROP_MARGIN = 0.1  # of the longer side of an object's box
JPEG_MAX_SIDE = 65_500


def overlay(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The photo with the mask tinted and outlined."""
    picture = rgb.copy()
    marked = np.ascontiguousarray(mask).view(np.uint8)
    x, y, width, height = cv2.boundingRect(marked)
    if width:
        box = np.s_[y : y + height, x : x + width]
        tinted = cv2.transform(picture[box], np.column_stack([(1 - OPACITY) * np.eye(3), OPACITY * TINT]))
        cv2.copyTo(tinted, marked[box], picture[box])
        outlines, _ = cv2.findContours(marked[box], cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x, y))
        cv2.drawContours(picture, outlines, -1, OUTLINE, max(round(max(mask.shape) / 600), 1), cv2.LINE_AA)
    return picture


def with_names(picture: np.ndarray, frame: Box, names: Iterable[tuple[Sequence[int], str | None]]) -> np.ndarray:
    """Writes each name that is not None at its box, into h×w×3 pixels that show the frame at any size."""
    for box, name in names:
        if name:
            left, top, _, bottom = Box(*box).rescaled(frame, frame_of(picture))
            tag = _tag(name, max(round(max(picture.shape) / 50), 11))[: picture.shape[0], : picture.shape[1]]
            height, width = tag.shape[:2]
            x = min(left, picture.shape[1] - width)
            y = top - height - 2 if top >= height + 2 else min(bottom + 2, picture.shape[0] - height)
            picture[y : y + height, x : x + width] = tag
    return picture


@lru_cache(64)
def _tag(text: str, size: int) -> np.ndarray:
    """Text in the outline's colour on black, as h×w×3 uint8. Matplotlib's font has far more letters than Pillow's."""
    from matplotlib import get_data_path

    font = ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
    text = text[:LONGEST_NAME]
    tag = Image.new("RGB", (round(font.getlength(text)) + size // 2, sum(font.getmetrics())))
    ImageDraw.Draw(tag).text((size // 4, 0), text, OUTLINE, font)
    return np.asarray(tag)


def cutout(rgb: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """RGBA with the object alone. The rest is erased, not just hidden."""
    return cv2.copyTo(cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), np.ascontiguousarray(mask).view(np.uint8))


def crop(rgb: np.ndarray, box: tuple[int, int, int, int]) -> np.ndarray:
    """The photo's own pixels in an object's box, and in a margin around it."""
    bounds = Box(*box)
    margin = max(CROP_MARGIN * max(bounds.width, bounds.height), 1)
    return rgb[bounds.grown(margin, margin).within(frame_of(rgb)).window]


def fitted(pixels: np.ndarray, side: int) -> np.ndarray:
    """Shrunk until it fits a square of this side."""
    height, width = pixels.shape[:2]
    scale = side / max(height, width)
    if scale >= 1:
        return pixels
    size = (max(round(width * scale), 1), max(round(height * scale), 1))
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
