"""A view is a part of a photo at some size; a look is what the network makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.data.photos import Photo
from crypsis.inference.regions import Box, frame_of
from crypsis.models.card import Card
from crypsis.models.preprocessing import Shape
from crypsis.runtimes.runtime import Runtime


@dataclass(frozen=True)
class View:
    """A part of a photo to show the network."""

    box: Box  # in the pixels of the whole, upright photo
    size: int  # the side of a square with as many pixels as the network gets
    mirrored: bool = False  # so that it helps even where it cannot zoom
    keeps_features: bool = True  # a large photo has too many tiles for that


@dataclass(frozen=True)
class Look:
    """The network's outputs for one view. They cover the view's box, and are not mirrored."""

    view: View
    logits: np.ndarray  # h×w float32
    presence: float  # the logit of there being an object in the view
    features: np.ndarray | None  # C×h×w float32, on a coarser grid
    iterations: list[np.ndarray]  # a map of logits for each, if the network iterates


class Viewer:
    """Shows the network views of one photo."""

    def __init__(self, runtime: Runtime, card: Card, photo: Photo) -> None:
        self.runtime, self.card, self.pixels = runtime, card, photo.rgb
        self.frame = Box(0, 0, photo.width, photo.height)

    def look(self, views: Sequence[View]) -> list[Look]:
        """A look for each view. The runtime gets them together, to batch on a GPU or to spread over its cores."""
        if len(views) == 1:
            return [self._look(views[0])]
        return list(threaded_map(self._look, views, self.runtime.concurrency))

    def _look(self, view: View) -> Look:
        crop = self.pixels[view.box.rescaled(self.frame, frame_of(self.pixels)).window]
        rules, preprocessing = self.card.search, self.card.preprocessing
        aspect = view.box.width / view.box.height if rules and rules.keeps_aspect else 1
        shape = Shape.like(aspect, view.size, rules.stride) if rules else preprocessing.square
        turn = np.s_[..., :: -1 if view.mirrored else 1]
        outputs = self.runtime(preprocessing(crop, shape)[turn])
        if not np.isfinite(outputs["logits"]).all():
            raise CrypsisError("the model gave values that are not finite; is its file damaged?")
        features = outputs["features"][turn] if view.keeps_features else None
        iterations = [logits[turn] for logits in outputs.get("iterations", ())]
        return Look(view, outputs["logits"][0][turn], float(outputs["presence"]), features, iterations)
