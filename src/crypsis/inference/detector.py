"""The detector: it owns all that happens between a photo and what was found in it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.progress import note
from crypsis.data.photos import MAX_MEGAPIXELS, Photo, PhotoSource, read_photo
from crypsis.inference.found import Found
from crypsis.inference.origin import Origin
from crypsis.inference.scanning import scan
from crypsis.inference.second_look import CloseLook, Look, Looks, window, worth_a_look
from crypsis.models.card import Card, read_card
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.runtimes.choosing import open_runtime
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Backend, Precision, Runtime, Wish

if TYPE_CHECKING:
    from crypsis.inference.editor import Editor


def check_threshold(threshold: float) -> float:
    """The threshold, if it is a score."""
    if not 0 <= threshold <= 1:
        raise CrypsisError(f"the threshold is a score from 0 to 1, not {threshold}")
    return threshold


class Detector:
    """A model that is ready to find hidden things in photos. `crypsis.load` makes one, and threads may share it.

    `predict` takes one photo, `scan` takes folders and videos, and `edit` corrects a result with scribbles.

    Attributes:
        card: The model's constants and licence.
        runtime: What runs the model; it has a `name`, a `precision` and a `device`.
        threshold: The score from which a photo counts as holding something.
    """

    def __init__(self, runtime: Runtime, card: Card, threshold: float | None = None) -> None:
        self.runtime, self.card = runtime, card
        self.threshold = check_threshold(card.threshold if threshold is None else threshold)

    def predict(self, source: PhotoSource | Photo) -> Found:
        """Finds what is hidden in one photo.

        Args:
            source: A path, a file's bytes, a PIL image or an H×W×3 uint8 RGB array.

        Returns:
            The map, mask, score and objects, at the size of the upright photo.

        Raises:
            CrypsisError: If the photo cannot be read.
        """
        photo = self.read(source)
        return self._found(self.look(photo.rgb), photo, Origin.of(source, photo))

    def scan(
        self,
        sources: PhotoSource | Iterable[PhotoSource],
        *,
        stride: int = 1,
        on_error: Callable[[CrypsisError], None] = lambda error: note(f"Skipped {error}"),
    ) -> Iterator[Found]:
        """Yields what was found in each photo and frame, in order, while the next ones are read and predicted.

        It runs only a few photos ahead of its reader, so memory stays flat and `sources` may be endless.

        Args:
            sources: Photos as `predict` takes them, and paths of videos and of folders, which are searched
                recursively; or a single one of those.
            stride: Take every Nth frame of a video.
            on_error: Is told of each file or folder that cannot be read, and the scan goes on unless it raises.
                By default the fault is printed on stderr.

        Raises:
            CrypsisError: If a source does not exist.
        """
        return scan(self.predict, self.runtime.concurrency, sources, stride, on_error)

    def edit(self, source: PhotoSource | Photo) -> "Editor":
        """Predicts a photo as `predict` does, and returns an editor whose `update` corrects it by scribbles."""
        from crypsis.inference.editor import Editor

        photo = self.read(source)
        looks = self.look(photo.rgb)
        return Editor(photo, looks, self._found(looks, photo, Origin.of(source, photo)), self.threshold)

    def read(self, source: PhotoSource | Photo, max_megapixels: float = MAX_MEGAPIXELS) -> Photo:
        """The photo, decoded with no more pixels than this model can use."""
        if isinstance(source, Photo):
            return source
        preprocessing = self.card.preprocessing
        return read_photo(source, preprocessing.detail and preprocessing.detail * preprocessing.size, max_megapixels)

    def glance(self, rgb: np.ndarray, mirrored: bool = False) -> Look:
        """Runs the network once on h×w×3 uint8 pixels, or on their mirror image, whose result is turned back."""
        turn = np.s_[..., :: -1 if mirrored else 1]
        outputs = self.runtime(self.card.preprocessing(rgb)[turn])
        if not np.isfinite(outputs["logits"]).all():
            raise CrypsisError("the model gave values that are not finite; is its file damaged?")
        iterations = [logits[turn] for logits in outputs.get("iterations", ())]
        return Look(outputs["logits"][0][turn], float(outputs["presence"]), outputs["features"][turn], iterations)

    def look(self, rgb: np.ndarray) -> Looks:
        """Runs the network on h×w×3 uint8 pixels, and again around what it found."""
        first, rules = self.glance(rgb), self.card.second_look
        if not rules or not (box := worth_a_look(first.logits, rules)):
            return Looks(first)
        crop = rgb[window(box, rgb.shape[1], rgb.shape[0])]
        return Looks(first, CloseLook(self.glance(crop, mirrored=True), box, rules))

    def presence(self, looks: Looks) -> float:
        """The logit of there being an object. The map adds to it: two looks agree on an animal, not on a shadow."""
        if not (support := self.card.map_support):
            return looks.first.presence
        peak = looks.render(*looks.first.logits.shape[::-1]).max()
        return looks.first.presence + float(np.clip(peak, *support.peak_range)) - support.neutral_peak

    def score(self, looks: Looks) -> float:
        """The chance, from 0 to 1, of there being an object."""
        return round(float(np.tanh(self.presence(looks) / 2) + 1) / 2, 6)

    def _found(self, looks: Looks, photo: Photo, origin: Origin) -> Found:
        logits = looks.render(photo.width, photo.height)
        return Found(logits, self.score(looks), self.threshold, looks.first.iterations, origin)


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    threshold: float | None = None,
    backend: Backend = "auto",
    precision: Precision = "auto",
    device: str = "auto",
    iterations: int | None = None,
    many: bool = False,
) -> Detector:
    """Opens a model. The first time on a machine, it downloads the encoder and finds the fastest way to run it.

    Args:
        model: A shipped model's name, a model file, a training run's folder, or an `.onnx` or `.xml` file that
            `crypsis export` wrote.
        threshold: The score, from 0 to 1, from which a photo holds something; by default the model's own.
        backend: `openvino`, `onnxruntime` or `torch`.
        precision: `fp32`, `bf16`, `fp16` or `int8`.
        device: `cpu`, `mps`, `cuda` (every GPU), `cuda:1`, or a list with commas.
        iterations: How often a decoder that iterates runs; by default as it was trained.
        many: Tunes the runtime for photos per second, as with `scan` or several threads, and not for the wait for
            one photo.

    Raises:
        CrypsisError: If the model cannot be opened, or cannot run here as asked.
    """
    path, wish = locate(model), Wish(backend, precision, device)
    card = read_card(path)
    check_threshold(card.threshold if threshold is None else threshold)
    if iterations is not None:
        if "iterations" not in card.options:
            raise CrypsisError(f"{model} has no iterations to choose: its decoder runs once, or it is an export")
        if iterations < 1:
            raise CrypsisError(f"a decoder runs at least once, not {iterations} times")
        card = replace(card, options=card.options | {"iterations": iterations})
    return Detector(open_runtime(Model(path, card), wish, many), card, threshold)
