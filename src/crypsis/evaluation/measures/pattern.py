"""Granularity analysis: how much pattern a region has at each size of marking."""

from math import pi, sqrt

import cv2
import numpy as np

SIZES = [2 * sqrt(2) ** step for step in range(7)]  # 2 to 16 pixels
SIGMA_PER_SIZE = sqrt(2) / pi  # of the Gaussian in ImageJ's bandpass filter


def pattern_energies(lightness: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The deviation of a region's bandpassed lightness, for each of `SIZES`. Both are h×w: float32 and bool.

    All outside the region is set to the region's mean, so that its outline does not count as pattern.
    """
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    values, inside = lightness[box], region[box].view(np.uint8)
    pattern = (values - np.float32(cv2.mean(values, inside)[0])) * inside
    # The filter for one size is G(1 - G): a blur less the same blur twice, and that is the next size's blur.
    blurred, energies = _blurred(pattern, SIZES[0]), []
    for size in SIZES:
        twice = _blurred(blurred, size)
        energies.append(cv2.meanStdDev(blurred - twice, mask=inside)[1].item())
        blurred = twice
    return np.array(energies)


def _blurred(values: np.ndarray, size: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), SIGMA_PER_SIZE * size, borderType=cv2.BORDER_REFLECT)
