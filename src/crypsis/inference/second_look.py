"""The second look: a pass on a crop around the object, mirrored so that it helps even where it cannot zoom."""

from dataclasses import dataclass

import cv2
import numpy as np

MARGIN = 0.3  # of the box, on each side
MIN_SIDE = 0.2  # of the photo
MIN_PEAK = -4.0  # a map with no higher logit shows nothing to look at
SECOND_SHARE = 0.7
NEUTRAL_PEAK = 5.0
PEAK_RANGE = (2.5, 8.0)  # bounded, so that the map never overrules a presence head that is sure
CANVAS = 1280  # holds all that the two looks show, so large photos are blended at this size

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as shares of the photo


def worth_a_look(logits: np.ndarray) -> Box | None:
    """The box to look at again: around the mask, or around the likeliest place if the mask is empty."""
    if logits.max() < MIN_PEAK:
        return None
    x, y, width, height = cv2.boundingRect((logits > min(0, logits.max() - 1)).view(np.uint8))
    extent = np.array(logits.shape[::-1])
    centre = np.array([x + width / 2, y + height / 2]) / extent
    half = np.maximum(np.array([width, height]) / extent * (1 + 2 * MARGIN), MIN_SIDE) / 2
    (x0, y0), (x1, y1) = np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)
    return x0, y0, x1, y1


def window(box: Box, width: int, height: int) -> tuple[slice, slice]:
    """The rows and columns of the box in a picture of this size; never none."""
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return slice(top, max(round(box[3] * height), top + 1)), slice(left, max(round(box[2] * width), left + 1))


@dataclass(frozen=True)
class Looks:
    """The logits of a photo, as small as the network gave them."""

    first: np.ndarray
    box: Box | None = None
    second: np.ndarray | None = None

    def support(self) -> float:
        """What the map adds to the presence logit. The two looks agree on an animal, and seldom on a shadow."""
        return float(np.clip(self.render(*self.first.shape[::-1]).max(), *PEAK_RANGE)) - NEUTRAL_PEAK

    def render(self, width: int, height: int) -> np.ndarray:
        if self.box and width * height > 2 * CANVAS**2:
            return Looks(self.render(min(width, CANVAS), min(height, CANVAS))).render(width, height)
        logits = cv2.resize(self.first, (width, height), interpolation=cv2.INTER_LINEAR)
        if self.box and self.second is not None:
            part = logits[window(self.box, width, height)]
            second = cv2.resize(self.second, part.shape[::-1], interpolation=cv2.INTER_LINEAR)
            cv2.addWeighted(part, 1 - SECOND_SHARE, second, SECOND_SHARE, 0, dst=part)
        return logits
