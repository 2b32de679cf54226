"""The detector: it owns all that happens between a photo and what was found in it."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.progress import note
from crypsis.data.photos import MAX_MEGAPIXELS, Photo, PhotoSource, read_photo
from crypsis.inference.cameras.change import Company
from crypsis.inference.cameras.guide import change_guide
from crypsis.inference.cameras.shots import CameraMode, parse_camera
from crypsis.inference.corrector import Corrector
from crypsis.inference.editor import Editor
from crypsis.inference.found import Found, ScoredRegion
from crypsis.inference.kinds import closest_look, describe
from crypsis.inference.objects import evidence_for, regions_of
from crypsis.inference.origin import Origin
from crypsis.inference.regions import Region, frame_of
from crypsis.inference.scanning import scan
from crypsis.inference.search import Guide, Look, Seen, View, Viewer, search
from crypsis.models.card import Card, read_card
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.models.search_rules import DEFAULT_EFFORT, Effort, check_effort
from crypsis.runtimes.choosing import open_runtime
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Backend, Precision, Runtime, Wish

NO_GUIDE = Guide()
WORTH_A_LOOK = 0.1  # the score from which a region without a close look gets one, to tell its kind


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
        effort: How hard it searches: `fast`, `standard` or `thorough`.
    """

    def __init__(
        self, runtime: Runtime, card: Card, threshold: float | None = None, effort: Effort = DEFAULT_EFFORT
    ) -> None:
        self.runtime, self.card, self.effort = runtime, card, check_effort(effort)
        self.threshold = check_threshold(card.threshold if threshold is None else threshold)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of the kinds that the model tells apart; none unless it was trained on named kinds."""
        return tuple(self.card.kinds.names) if self.card.kinds else ()

    def with_effort(self, effort: Effort) -> "Detector":
        """A detector that searches with another effort. It shares this one's model, so it costs nothing to make."""
        return Detector(self.runtime, self.card, self.threshold, effort)

    def predict(self, source: PhotoSource | Photo, guide: Guide = NO_GUIDE) -> Found:
        """Finds what is hidden in one photo.

        Args:
            source: A path, a file's bytes, a PIL image or an H×W×3 uint8 RGB array.
            guide: What other frames of its camera say of the photo; `scan` gives this itself.

        Returns:
            The map, mask, score and objects, at the size of the upright photo.

        Raises:
            CrypsisError: If the photo cannot be read.
        """
        photo = self.read(source, guide=guide)
        return self._found(photo, self.search(photo, guide), guide, Origin.of(source, photo))

    def scan(
        self,
        sources: PhotoSource | Iterable[PhotoSource],
        *,
        stride: int = 1,
        camera: str = "auto",
        on_error: Callable[[CrypsisError], None] = lambda error: note(f"Skipped {error}"),
    ) -> Iterator[Found]:
        """Yields what was found in each photo and frame, in order, while the next ones are read and predicted.

        It runs only a few photos ahead of its reader, so memory stays flat and `sources` may be endless. The frames of
        a fixed camera in a folder, a list of paths or a video are compared with each other, as in `crypsis.predict`.

        Args:
            sources: Photos as `predict` takes them, and paths of videos and of folders, which are searched
                recursively; or a single one of those.
            stride: Take every Nth frame of a video.
            camera: With "fixed", arrays and the paths from an iterator are one camera's too, and each is compared with
                those before it. With "moving", every photo and frame stands alone.
            on_error: Is told of each file or folder that cannot be read, and the scan goes on unless it raises.
                By default the fault is printed on stderr.

        Raises:
            CrypsisError: If a source does not exist.
        """
        mode = parse_camera(camera)

        def predict(source: PhotoSource | Photo, company: Company | None) -> Found:
            return self.predict(source, change_guide(company, self.card.change))

        compared_as = mode if self.card.change else CameraMode.MOVING
        return scan(predict, self.runtime.concurrency, sources, stride, compared_as, on_error)

    def edit(self, source: PhotoSource | Photo) -> Editor:
        """Predicts a photo as `predict` does, and returns an editor whose `update` corrects it by strokes and boxes."""
        photo = self.read(source)
        seen = self.search(photo)
        prediction = self._found(photo, seen, NO_GUIDE, Origin.of(source, photo))
        return Editor(prediction, Corrector(photo, seen, self.with_effort("fast").glance))

    def read(
        self, source: PhotoSource | Photo, max_megapixels: float = MAX_MEGAPIXELS, guide: Guide = NO_GUIDE
    ) -> Photo:
        """The photo, decoded with no more pixels than this model can use."""
        if isinstance(source, Photo):
            return source
        return read_photo(source, self._detail(guide), max_megapixels)

    @property
    def detail(self) -> int | None:
        """The shorter side beyond which a photo's pixels are of no use to this effort; None if it needs them all."""
        return self._detail(NO_GUIDE)

    def _detail(self, guide: Guide) -> int | None:
        rules = self.card.search
        return guide.effort(self.effort, rules.efforts[self.effort]).detail if rules else None

    def search(self, photo: Photo, guide: Guide = NO_GUIDE) -> Seen:
        """All looks that this effort takes at a photo, and their merged map."""
        return search(Viewer(self.runtime, self.card, photo), self.effort, guide)

    def glance(self, rgb: np.ndarray) -> Look:
        """Runs the network once on h×w×3 uint8 pixels, at the size of this effort's close look."""
        viewer = Viewer(self.runtime, self.card, Photo(rgb, rgb.shape[1], rgb.shape[0]))
        size = self.card.search.efforts[self.effort].close if self.card.search else self.card.preprocessing.size
        return viewer.look([View(viewer.frame, size)])[0]

    def _found(self, photo: Photo, seen: Seen, guide: Guide, origin: Origin) -> Found:
        rules, logits = self.card.objects, guide.inform(seen.logits)
        regions, scored = regions_of(logits, rules), []
        for region, evidence in zip(regions, evidence_for(seen, regions), strict=True):
            logit = guide.rescore(region, evidence.logit(rules), seen.logits)
            score = round(float(np.tanh(logit / 2) + 1) / 2, 6)
            details = self._kind_of(photo, seen, region, score) | {"static": guide.is_static(region, frame_of(logits))}
            scored.append(ScoredRegion(region, score, details))
        return Found(logits, scored, self.threshold, seen.frame, seen.wide[0].iterations, origin)

    def _kind_of(self, photo: Photo, seen: Seen, region: Region, score: float) -> dict[str, Any]:
        """The fields `kind` and `kind_score` of a region's object; none if the model knows no kinds."""
        if not self.card.kinds:
            return {}
        viewer = Viewer(self.runtime, self.card, photo) if score >= WORTH_A_LOOK else None
        kind, kind_score = self.card.kinds.name(describe(seen, region, closest_look(seen, region, viewer, self.effort)))
        return {"kind": kind, "kind_score": kind_score}


def load(
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    *,
    effort: Effort = DEFAULT_EFFORT,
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
        effort: `fast` takes a glance and a close look. `standard` looks again where there is doubt, and sweeps a
            large photo in tiles. `thorough` takes larger looks and finer tiles. HitNet and CRNet always take one look.
        threshold: The score, from 0 to 1, from which a candidate is an object; by default the model's own.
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
    check_effort(effort)
    check_threshold(card.threshold if threshold is None else threshold)
    if iterations is not None:
        if "iterations" not in card.options:
            raise CrypsisError(f"{model} has no iterations to choose: its decoder runs once, or it is an export")
        if iterations < 1:
            raise CrypsisError(f"a decoder runs at least once, not {iterations} times")
        card = replace(card, options=card.options | {"iterations": iterations})
    return Detector(open_runtime(Model(path, card), wish, many), card, threshold, effort)
