"""The detector: it owns all that happens between a photo and what was found in it."""

import os
from typing import TYPE_CHECKING

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import MAX_MEGAPIXELS, Photo, PhotoSource, read_photo
from crypsis.inference.backend import Backend, BackendName, Pass, Precision, open_backend
from crypsis.inference.found import Found
from crypsis.inference.second_look import Looks, window, worth_a_look
from crypsis.models.card import Card, locate, read_card

if TYPE_CHECKING:
    from crypsis.inference.editor import Editor

THRESHOLD = 0.5


def check_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise CrypsisError(f"the threshold is a score from 0 to 1, not {threshold}")
    return threshold


class Detector:
    """Safe to use from many threads."""

    def __init__(self, backend: Backend, card: Card, threshold: float = THRESHOLD) -> None:
        self.runtime, self.card, self.threshold = backend, card, check_threshold(threshold)

    def read(self, source: PhotoSource | Photo, max_megapixels: float = MAX_MEGAPIXELS) -> Photo:
        """The photo, with no more pixels than this model can use."""
        if isinstance(source, Photo):
            return source
        reducible = self.card.preprocessing.resize == "area"  # the papers' filters are defined on all pixels
        return read_photo(source, 2 * self.card.preprocessing.size if reducible else None, max_megapixels)

    def look(self, rgb: np.ndarray) -> tuple[Looks, list[Pass]]:
        """Runs the network on h×w×3 uint8 pixels, and again around what it found."""
        first = self.runtime(self.card.preprocessing(rgb))
        if not np.isfinite(first.logits).all():
            raise CrypsisError("the model gave values that are not finite; is its file damaged?")
        if not (box := self.card.second_look and worth_a_look(first.logits)):
            return Looks(first.logits), [first]
        crop = self.card.preprocessing(rgb[window(box, rgb.shape[1], rgb.shape[0])])
        second = self.runtime(crop[..., ::-1])
        second = second._replace(logits=second.logits[:, ::-1], features=second.features[..., ::-1])
        return Looks(first.logits, box, second.logits), [first, second]

    def presence(self, looks: Looks, first: Pass) -> float:
        """The logit of there being an object."""
        return first.presence + (0 if self.card.presence_shift is None else looks.support())

    def score(self, looks: Looks, first: Pass) -> float:
        return round(float(np.tanh(self.presence(looks, first) / 2) + 1) / 2, 6)

    def predict(self, source: PhotoSource | Photo) -> Found:
        """Takes a path, a file's bytes, a PIL image or an H×W×3 uint8 RGB array."""
        photo = self.read(source)
        looks, (first, *_) = self.look(photo.rgb)
        iterations = list(first.iterations) if first.iterations[0].size > 1 else []
        return Found(looks.render(photo.width, photo.height), self.score(looks, first), self.threshold, iterations)

    def edit(self, source: PhotoSource | Photo) -> "Editor":
        """Encodes the photo once, for corrections by scribbles."""
        from crypsis.inference.editor import Editor

        photo = self.read(source)
        looks, passes = self.look(photo.rgb)
        return Editor(photo, looks, passes, self.score(looks, passes[0]), self.threshold)


def load(
    model: str | os.PathLike[str] = "lynx-small",
    *,
    threshold: float = THRESHOLD,
    backend: BackendName = "auto",
    precision: Precision = "auto",
    device: str = "auto",
    iterations: int | None = None,
    many: bool = False,
) -> Detector:
    """Opens a shipped model by name, or a model file.

    `iterations` overrides HitNet's. `many` tunes the CPU for several threads that call `predict` at once.
    """
    path = locate(model)
    card = read_card(path)
    check_threshold(threshold)
    if iterations is not None and "iterations" not in card.options:
        raise CrypsisError(f"only HitNet has iterations, and {model} is {card.network}")
    options = {} if iterations is None else {"iterations": iterations}
    return Detector(open_backend(path, card, backend, precision, device, options, many), card, threshold)
