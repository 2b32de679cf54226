"""Giving users' boxes outlines to train on. No weights but the run's own take part, so its licence stays as it is."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np

from crypsis.inference.boxes import outline, unlike_surroundings
from crypsis.inference.detector import Detector
from crypsis.inference.regions import Box
from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.network import Network
from crypsis.models.registry import DEFAULT_MODEL, NAMED
from crypsis.runtimes.runtime import Choice
from crypsis.runtimes.torch_batches import TorchRuntime


class BoxOutliner:
    """Outlines what a box holds. Threads may share it."""

    def __init__(self, network: Network, card: Card, is_trained: bool, choice: Choice) -> None:
        """A network that does not search has no features to go by, and the default model's plain encoder serves."""
        self.outline = outline if is_trained and card.search else unlike_surroundings
        network, card = (copy.deepcopy(network), card) if card.search else modelfile.build(NAMED[DEFAULT_MODEL], True)
        self.detector = Detector(TorchRuntime(choice, network, card, batch=1), card, effort="fast")

    def __call__(self, rgb: np.ndarray, boxes: Iterable[Sequence[int]]) -> np.ndarray:
        """The objects in boxes (x0, y0, x1, y1 in pixels) of an H×W×3 uint8 photo, as H×W bool."""
        mask = np.zeros(rgb.shape[:2], bool)
        for box in (Box(*corners) for corners in boxes):
            mask[box.window] |= self.outline(self.detector.glance, rgb, box)
        return mask
