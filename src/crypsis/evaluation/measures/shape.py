"""The size and shape of an object, from its mask alone."""

from dataclasses import dataclass

import cv2
import numpy as np

PIXEL_CORNERS = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.int32)
STAIR_HEIGHT = 1.0  # pixels: steps up to this height are the grid's, and not the object's
AROUND_A_PIXEL = 4  # what the pixels' outer edges add to a line through their middles


@dataclass(frozen=True)
class Shape:
    """Sizes in one unit, which is pixels unless they were `scaled`."""

    area: float
    length: float  # the longer side of the smallest rectangle around the object, at any angle
    width: float  # its shorter side
    perimeter: float  # around all its pieces; holes are not counted

    def scaled(self, pixels_per_unit: float) -> "Shape":
        """The same in another unit."""
        lengths = (side / pixels_per_unit for side in (self.length, self.width, self.perimeter))
        return Shape(self.area / pixels_per_unit**2, *lengths)


def measure_shape(mask: np.ndarray) -> Shape:
    """The shape of the object in an h×w bool mask, which must not be empty."""
    marked = np.ascontiguousarray(mask).view(np.uint8)
    contours, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(contours))
    width, length = sorted(cv2.minAreaRect((hull + PIXEL_CORNERS).reshape(-1, 2))[1])
    polygons = (cv2.approxPolyDP(contour, STAIR_HEIGHT, closed=True) for contour in contours)
    perimeter = sum(cv2.arcLength(polygon, closed=True) + AROUND_A_PIXEL for polygon in polygons)
    return Shape(cv2.countNonZero(marked), length, width, perimeter)
