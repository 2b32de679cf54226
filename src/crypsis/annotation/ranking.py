"""Which photos the model is least sure of. They are scored in the background, while the user is not drawing."""

import heapq
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.inference.detector import Detector

QUIET_SECONDS = 1.0


def uncertainty(detector: Detector, photo: Path) -> float:
    """0 to 1: doubt about whether there is an object, or about its extent if there is."""
    found = detector.with_effort("fast").predict(photo)
    score, unsure_share = found.score, (np.abs(found.map) < 2).sum() / ((found.map > -2).sum() + 1)
    return max(4 * score * (1 - score), score * float(unsure_share))


class Ranking:
    def __init__(self, detector: Detector, photos: dict[str, Path], is_open: Callable[[str], bool]) -> None:
        """`is_open` says whether a photo still lacks a label."""
        self.detector, self.photos, self.is_open = detector, photos, is_open
        self.scores: dict[str, float] = {}
        self.quiet_from = 0.0
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=self._score_all, daemon=True)
        self.thread.start()

    def give_way(self) -> None:
        self.quiet_from = time.monotonic() + QUIET_SECONDS

    def stop(self) -> None:
        self.stopped.set()
        self.thread.join()

    def least_certain(self, count: int) -> list[str]:
        scores = self.scores.copy()
        return heapq.nlargest(count, filter(self.is_open, scores), key=scores.__getitem__)

    def _score_all(self) -> None:
        # Keys are hashes, so their order samples the whole folder from the start.
        for key in filter(self.is_open, sorted(self.photos)):
            while (pause := self.quiet_from - time.monotonic()) > 0 and not self.stopped.wait(pause):
                pass
            if self.stopped.is_set():
                return
            try:
                self.scores[key] = uncertainty(self.detector, self.photos[key])
            except CrypsisError:
                self.scores[key] = -1  # the page names the fault when the photo is opened
