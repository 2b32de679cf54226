"""A trained model as a teacher: it turns boxes into masks that another model can learn from."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crypsis.inference.boxes import logits_in_box, spans_its_box
from crypsis.inference.detector import Detector
from crypsis.inference.regions import Box, frame_of

BLUR = 0.05  # of the box's side, as a faint map is mostly noise
LEAST_FILL = 0.4  # of its box; an animal seldom fills less


def mask_from_boxes(teacher: Detector, rgb: np.ndarray, boxes: Iterable[Sequence[float]]) -> np.ndarray:
    """The objects in boxes (x0, y0, x1, y1 in pixels) of an H×W×3 uint8 photo, as H×W bool."""
    mask = np.zeros(rgb.shape[:2], bool)
    for corners in boxes:
        box = Box(*map(round, corners)).within(frame_of(rgb))
        if box.area:
            mask[box.window] |= _mask_in_box(teacher, rgb, box)
    return mask


def _mask_in_box(teacher: Detector, rgb: np.ndarray, box: Box) -> np.ndarray:
    logits = logits_in_box(teacher.glance, rgb, box)
    if spans_its_box(logits > 0):
        return logits > 0
    # The teacher missed much of it, but the box is right: take the likeliest pixels, and rather the middle ones.
    rows, columns = (np.linspace(-1, 1, length) ** 2 for length in logits.shape)
    likelihood = cv2.GaussianBlur(logits, (0, 0), BLUR * np.sqrt(logits.size)) - 3 * (rows[:, None] + columns)
    return (logits > 0) | (likelihood >= np.quantile(likelihood, 1 - LEAST_FILL))
