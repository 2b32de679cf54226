"""Giving users' boxes outlines to train on. No weights but the run's own take part, so its licence stays as it is."""

import copy
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from crypsis.inference.detector import Detector
from crypsis.inference.regions import Box, frame_of
from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.network import Network
from crypsis.models.registry import DEFAULT_MODEL, NAMED
from crypsis.runtimes.runtime import Choice
from crypsis.runtimes.torch_batches import TorchRuntime
from crypsis.training.teaching import logits_in_box, spans_its_box

MARGIN, LEAST_MARGIN = 0.25, 12  # around a box: a share of each side, and pixels
RIDGE = 10.0  # beside features of unit length
ROUNDS = 2


class BoxOutliner:
    """Outlines what a box holds. Threads may share it."""

    def __init__(self, network: Network, card: Card, is_trained: bool, choice: Choice) -> None:
        """A network that does not search has no features to go by, and the default model's plain encoder serves."""
        self.is_trained = is_trained and bool(card.search)
        network, card = (copy.deepcopy(network), card) if card.search else modelfile.build(NAMED[DEFAULT_MODEL], True)
        self.detector = Detector(TorchRuntime(choice, network, card, batch=1), card, effort="fast")

    def __call__(self, rgb: np.ndarray, boxes: Iterable[Sequence[int]]) -> np.ndarray:
        """The objects in boxes (x0, y0, x1, y1 in pixels) of an H×W×3 uint8 photo, as H×W bool."""
        mask = np.zeros(rgb.shape[:2], bool)
        for box in (Box(*corners) for corners in boxes):
            marked = logits_in_box(self.detector, rgb, *box) > 0 if self.is_trained else None
            mask[box.window] |= marked if marked is not None and spans_its_box(marked) else self._unlike(rgb, box)
        return mask

    def _unlike(self, rgb: np.ndarray, box: Box) -> np.ndarray:
        """The pixels of a box that the encoder sees as unlike its surroundings, as bool of the box's shape."""
        longer = max(box.width, box.height)
        margins = (max(MARGIN * side, 0.1 * longer, LEAST_MARGIN) for side in (box.width, box.height))
        around = box.grown(*margins).within(frame_of(rgb))
        inner = box.moved(-around.x0, -around.y0)
        features = self.detector.glance(rgb[around.window]).features
        assert features is not None
        in_box = np.zeros((around.height, around.width), np.float32)
        in_box[inner.window] = 1
        likeness = _object_likeness(features, cv2.resize(in_box, features.shape[:0:-1], interpolation=cv2.INTER_AREA))
        marked = cv2.resize(likeness, in_box.shape[::-1], interpolation=cv2.INTER_CUBIC)[inner.window] > 0.5
        return marked if marked.any() else np.ones_like(marked)


def _object_likeness(features: np.ndarray, in_box: np.ndarray) -> np.ndarray:
    """From C×h×w features and the h×w share of each cell that lies in the box: h×w, near 1 on the object and 0 off it.

    A regression from features to lying in the box cannot tell the background in the box from that around it.
    """
    cells = features.reshape(len(features), -1).T
    cells = cells / np.linalg.norm(cells, axis=1, keepdims=True).clip(1e-6)
    cells -= cells.mean(axis=0)
    products = cells @ cells.T
    smoothing = np.linalg.solve(products + RIDGE * np.eye(len(cells), dtype=np.float32), products)
    shares = targets = in_box.ravel()
    for _ in range(ROUNDS):
        fit = smoothing @ (targets - targets.mean())
        low = np.median(fit[shares <= max(shares.min(), 0.2)])
        high = np.quantile(fit[shares >= shares.max() / 2], 0.8)
        likeness = (fit - low) / max(high - low, 1e-6)
        targets = (likeness > 0.5) * shares
    return likeness.reshape(in_box.shape).astype(np.float32)
