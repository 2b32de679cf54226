"""A trained model as a teacher: it turns boxes into masks that another model can learn from."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crypsis.inference.detector import Detector

CONTEXT = 0.4  # of the box's longer side, on each side
BLUR = 0.05  # of the box's side, as a faint map is mostly noise
LEAST_FILL = 0.4  # of its box; an animal seldom fills less
LEAST_SPAN = 0.6  # of its box, by the mask's own box


def mask_from_boxes(teacher: Detector, rgb: np.ndarray, boxes: Iterable[Sequence[float]]) -> np.ndarray:
    """The objects in boxes (x0, y0, x1, y1 in pixels) of an H×W×3 uint8 photo, as H×W bool."""
    mask = np.zeros(rgb.shape[:2], bool)
    for box in boxes:
        x0, y0, x1, y1 = np.rint(np.clip(box, 0, 2 * rgb.shape[1::-1])).astype(int).tolist()
        if x1 > x0 and y1 > y0:
            mask[y0:y1, x0:x1] |= _mask_in_box(teacher, rgb, x0, y0, x1, y1)
    return mask


def logits_in_box(teacher: Detector, rgb: np.ndarray, x0: int, y0: int, x1: int, y1: int) -> np.ndarray:
    """What the teacher makes of a box of an H×W×3 uint8 photo from close by, as float32 of the box's shape."""
    margin = round(CONTEXT * max(x1 - x0, y1 - y0))
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    crop = rgb[top : y1 + margin, left : x1 + margin]
    darkest, brightest = np.percentile(crop, (1, 99))  # the teacher sees a dark animal better with more light
    lit = np.clip((crop - darkest) * min(255 / max(brightest - darkest, 1), 4), 0, 255).astype(np.uint8)
    return cv2.resize(teacher.glance(lit).logits, crop.shape[1::-1])[y0 - top : y1 - top, x0 - left : x1 - left]


def spans_its_box(marked: np.ndarray) -> bool:
    """Whether the bool pixels of a box reach far enough across it to be the object that it was drawn around."""
    _, _, width, height = cv2.boundingRect(marked.view(np.uint8))
    return width * height >= LEAST_SPAN * marked.size


def _mask_in_box(teacher: Detector, rgb: np.ndarray, x0: int, y0: int, x1: int, y1: int) -> np.ndarray:
    logits = logits_in_box(teacher, rgb, x0, y0, x1, y1)
    if spans_its_box(logits > 0):
        return logits > 0
    # The teacher missed much of it, but the box is right: take the likeliest pixels, and rather the middle ones.
    rows, columns = (np.linspace(-1, 1, length) ** 2 for length in logits.shape)
    likelihood = cv2.GaussianBlur(logits, (0, 0), BLUR * np.sqrt(logits.size)) - 3 * (rows[:, None] + columns)
    return (logits > 0) | (likelihood >= np.quantile(likelihood, 1 - LEAST_FILL))
