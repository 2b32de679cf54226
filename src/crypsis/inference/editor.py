"""Correcting a prediction from Python, with scribbles and boxes."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.inference.boxes import is_redrawn
from crypsis.inference.corrector import Corrector
from crypsis.inference.found import Found
from crypsis.inference.regions import Box, find_regions
from crypsis.models.search_rules import ObjectRules


class Editor:
    """A photo's prediction, ready to be corrected. `Detector.edit` makes one."""

    def __init__(self, prediction: Found, corrector: Corrector) -> None:
        self.prediction, self.corrector = prediction, corrector

    def update(
        self,
        scribbles: np.ndarray | None = None,
        start: np.ndarray | None = None,
        boxes: Iterable[Sequence[float]] = (),
    ) -> Found:
        """The prediction as all corrections so far make it. Stroked pixels always get their class.

        Args:
            scribbles: The strokes and clicks, as H×W uint8: 0 unlabelled, 1 object, 2 background.
            start: An H×W bool mask to correct in place of the prediction.
            boxes: A box around each object that is to be outlined anew, as x0, y0, x1, y1 in pixels.

        Raises:
            CrypsisError: If an array does not have the shape of the upright photo, or a box lies outside it.
        """
        prediction, frame = self.prediction, self.prediction.frame_box
        scribbles = np.zeros((frame.height, frame.width), np.uint8) if scribbles is None else _checked(scribbles, frame)
        mask = prediction.mask if start is None else _checked(np.asarray(start, bool), frame)
        placed = [_placed(corners, frame) for corners in boxes]
        for box in placed:
            mask = _with_outline(mask, box, self.corrector.outline(box, frame))
        logits = self.corrector.spread(scribbles, mask)
        on_object = scribbles == OBJECT
        _drop_look_alikes(logits, mask | on_object)
        score = 1.0 if placed or start is not None or on_object.any() else prediction.score
        return Found.from_logits(logits, score, prediction.threshold, origin=prediction.origin)


def _with_outline(mask: np.ndarray, box: Box, outlined: np.ndarray) -> np.ndarray:
    """A copy of an H×W bool mask with a box's bool outline, in place of the objects that the box is meant for."""
    changed = mask.copy()
    for region in find_regions(mask, ObjectRules.reach):
        if is_redrawn(region, box, outlined):
            changed[region.box.window] &= ~region.inside
    changed[box.window] |= outlined
    return changed


def _drop_look_alikes(logits: np.ndarray, wanted: np.ndarray) -> None:
    """Unmarks the pieces of H×W logits that hold no `wanted` pixel: a stroke has raised them only by their looks."""
    marked = logits > 0
    if (marked & ~wanted).any():
        window = Box.around(marked).window
        _, numbers = cv2.connectedComponents(marked[window].view(np.uint8))
        is_stray = ~np.isin(numbers, np.append(numbers[wanted[window]], 0), kind="table")
        logits[window][is_stray] *= -1


def _checked(labels: np.ndarray, frame: Box) -> np.ndarray:
    labels, shape = np.asarray(labels), (frame.height, frame.width)
    if labels.shape != shape:
        raise CrypsisError(
            f"the scribbles or the mask have the shape {labels.shape}, but the upright photo has {shape}"
        )
    if labels.dtype.kind not in "biu" or labels.min() < 0 or labels.max() > BACKGROUND:
        raise CrypsisError("scribbles are the integers 0 (unlabelled), 1 (object) and 2 (background)")
    return labels


def _placed(corners: Sequence[float], frame: Box) -> Box:
    is_box = np.shape(corners) == (4,) and np.isfinite(corners).all()
    if not is_box or not (box := Box(*(round(float(edge)) for edge in corners)).within(frame)).area:
        raise CrypsisError(f"a box is x0, y0, x1, y1 in pixels, and shows a part of the photo; {corners} does not")
    return box
