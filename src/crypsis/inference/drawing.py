"""Pictures of what was found."""

import cv2
import numpy as np

from crypsis.inference.regions import Box, frame_of

TINT = np.array([255, 32, 128])
OPACITY = 0.3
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
        cv2.drawContours(picture, outlines, -1, (255, 235, 0), max(round(max(mask.shape) / 600), 1), cv2.LINE_AA)
    return picture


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
