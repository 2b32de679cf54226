"""The second look: a pass on a crop around the object, mirrored so that it helps even where it cannot zoom."""

from dataclasses import dataclass

import cv2
import numpy as np

from crypsis.models.card import SecondLook

Box = tuple[float, float, float, float]  # x0, y0, x1, y1 as shares of the photo


@dataclass(frozen=True)
class Look:
    """One run of a network on one image."""

    logits: np.ndarray  # h×w float32
    presence: float  # a logit
    features: np.ndarray  # C×h×w float32, on a coarser grid
    iterations: list[np.ndarray]  # a map of logits for each, if the network iterates


def worth_a_look(logits: np.ndarray, rules: SecondLook) -> Box | None:
    """The box to look at again: around the mask, or around the likeliest place if the mask is empty."""
    if logits.max() < rules.min_peak:
        return None
    x, y, width, height = cv2.boundingRect((logits > min(0, logits.max() - rules.peak_drop)).view(np.uint8))
    extent = np.array(logits.shape[::-1])
    centre = np.array([x + width / 2, y + height / 2]) / extent
    half = np.maximum(np.array([width, height]) / extent * (1 + 2 * rules.margin), rules.min_side) / 2
    (x0, y0), (x1, y1) = np.clip(centre - half, 0, 1), np.clip(centre + half, 0, 1)
    return x0, y0, x1, y1


def window(box: Box, width: int, height: int) -> tuple[slice, slice]:
    """The rows and columns of the box in a picture of this size; never none."""
    left, top = min(round(box[0] * width), width - 1), min(round(box[1] * height), height - 1)
    return slice(top, max(round(box[3] * height), top + 1)), slice(left, max(round(box[2] * width), left + 1))


@dataclass(frozen=True)
class CloseLook:
    """A second look, and where in the photo it was taken."""

    look: Look
    box: Box
    rules: SecondLook


@dataclass(frozen=True)
class Looks:
    """All that the network saw in a photo, as small as it gave it."""

    first: Look
    close: CloseLook | None = None

    def render(self, width: int, height: int) -> np.ndarray:
        """The blended logits, as height×width float32."""
        if not self.close:
            return _resized(self.first.logits, width, height)
        canvas, share = self.close.rules.canvas, self.close.rules.share
        if width * height > 2 * canvas**2:
            return _resized(self.render(min(width, canvas), min(height, canvas)), width, height)
        logits = _resized(self.first.logits, width, height)
        part = logits[window(self.close.box, width, height)]
        cv2.addWeighted(part, 1 - share, _resized(self.close.look.logits, *part.shape[::-1]), share, 0, dst=part)
        return logits


def _resized(logits: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(logits, (width, height), interpolation=cv2.INTER_LINEAR)
