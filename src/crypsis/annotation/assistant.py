"""The model's help: its guess for a photo, the corrector that follows strokes, and which photos it is unsure of."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from crypsis.annotation.collection import Collection
from crypsis.annotation.listing import Item, State, token
from crypsis.common.errors import CrypsisError
from crypsis.data.photos import Photo
from crypsis.inference.corrector import Corrector
from crypsis.inference.detector import Detector
from crypsis.models.card import model_identity, read_card
from crypsis.models.registry import locate
from crypsis.models.search_rules import Effort
from crypsis.results.records import Findings

KEPT_GUESSES = 12
GLANCE_SIDE = 512
UNSURE_LOGIT = 2


@dataclass(frozen=True)
class Guess:
    """What the model makes of one photo."""

    findings: Findings
    corrector: Corrector


class Assistant:
    """One model at one effort. It is opened when it is first needed. Safe for threads.

    Attributes:
        model: A shipped model's name, or a path.
        effort: How hard it searches.
        id: Differs for another model or effort.
        kinds: The names of those that it tells apart.
        glances: What a quick look at a small copy has found in photos without a label, by key.
    """

    def __init__(self, collection: Collection, model: str, effort: Effort, load: Callable[[str], Detector]) -> None:
        self.collection, self.model, self.effort, self._load = collection, model, effort, load
        card = read_card(locate(model))
        self.id, self.kinds = token(model_identity(locate(model)), effort), card.kinds.names if card.kinds else []
        self.glances: dict[str, Findings] = {}
        self._detector: Detector | None = None
        self._guesses: dict[tuple[str, str], Future[Guess]] = {}  # by key and stamp
        self._opening, self._lock = threading.Lock(), threading.Lock()

    def open(self) -> Detector:
        """The model, ready to run. A review has its results already, so there it takes only the quickest look."""
        with self._opening:
            if not self._detector:
                self._detector = self._load(self.model).with_effort(
                    "fast" if self.collection.reviewing else self.effort
                )
            return self._detector

    def at_effort(self, effort: Effort) -> "Assistant":
        """The same model at another effort."""
        other = Assistant(self.collection, self.model, effort, self._load)
        if detector := self._detector:
            other._load, other.glances = lambda _: detector, self.glances
        return other

    def guess(self, item: Item) -> Guess:
        """Runs the model on a photo, unless it is among the last few or another thread is at it."""
        own = Future[Guess]()
        with self._lock:
            future = self._guesses[item.key, item.stamp] = self._guesses.pop((item.key, item.stamp), own)
            for old in list(self._guesses)[:-KEPT_GUESSES]:
                del self._guesses[old]
        if future is own:
            try:
                detector = self.open()
                editor = detector.edit(self.collection.photo(item.key, detector.detail))
                own.set_result(Guess(Findings.of(editor.prediction), editor.corrector))
            except Exception as error:
                with self._lock:
                    self._guesses.pop((item.key, item.stamp), None)  # the fault may be mended
                own.set_exception(error)
        return future.result()

    def rank(self) -> Iterator[None]:
        """Scores the photos without a label, one for each step."""
        listing, quick = self.collection.listing, self.open().with_effort("fast")
        for key in sorted(listing.items):  # keys are hashes, so their order samples the whole folder from the start
            if listing[key].state is State.NEW and key not in self.glances and not listing[key].fault:
                with suppress(CrypsisError):  # it is the item's fault now
                    rgb = self.collection.photo(key, GLANCE_SIDE).rgb
                    found = quick.predict(Photo(rgb, rgb.shape[1], rgb.shape[0]))
                    self.glances[key] = Findings.of(found)
                    listing.update(key, doubt=_doubt(found.score, found.map))
                    if (key, listing[key].stamp) not in self._guesses:  # a full search knows better
                        listing.update(key, score=found.score)
                yield


def _doubt(score: float, logits: np.ndarray) -> float:
    """0 to 1: doubt about whether there is an object, or about its extent if there is."""
    unsure_share = np.count_nonzero(np.abs(logits) < UNSURE_LOGIT) / (np.count_nonzero(logits > -UNSURE_LOGIT) + 1)
    return round(max(4 * score * (1 - score), score * float(unsure_share)), 4)
