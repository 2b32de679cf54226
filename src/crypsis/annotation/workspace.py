"""A labelling sitting: the folder's labels, the current model, and the photos that are encoded."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crypsis.annotation.ranking import Ranking
from crypsis.annotation.retraining import Retraining, latest_model
from crypsis.annotation.sheet import History, Sheet
from crypsis.annotation.store import LabelStore
from crypsis.common.errors import CrypsisError
from crypsis.common.extras import require
from crypsis.inference.detector import Detector
from crypsis.inference.editor import Editor
from crypsis.models.registry import DEFAULT_MODEL

KEPT_EDITORS = 4
STATES = {"masks": "accepted", "scribbles": "scribbled", None: "new"}


class Workspace:
    """The state behind the annotation page."""

    def __init__(
        self, folder: Path, model: str | None, load: Callable[[str], Detector], settings: dict[str, Any]
    ) -> None:
        """Without `model`, it takes the folder's last trained model. `settings` are for training."""
        self.store, self.load, self.settings = LabelStore(folder), load, settings
        self.runs = self.store.inside(self.store.root / "runs")
        self.first_model = model or DEFAULT_MODEL
        self.histories: dict[str, History] = defaultdict(History)
        self.editing, self.lock = threading.Lock(), threading.Lock()
        self.encoder = ThreadPoolExecutor(1)
        self.training: Retraining | None = None
        self._use(model or str(latest_model(self.runs) or self.first_model))

    def _use(self, model: str) -> None:
        detector = self.load(model)
        with self.lock:
            self.model, self.detector = model, detector
            self.editors: dict[str, Future[Editor]] = {}
        self.ranking = Ranking(detector, self.store.photos, lambda key: self.state(key) == "new")

    def _switch(self, model: Path) -> None:
        self.ranking.stop()
        self._use(str(model))

    def close(self) -> None:
        """Stops ranking, encoding and any training."""
        self.ranking.stop()
        self.encoder.shutdown(cancel_futures=True)
        if self.training:
            self.training.process.terminate()

    def state(self, key: str) -> str:
        """Accepted, scribbled or new, by the label that training would take."""
        return STATES[self.store.leading(key)]

    def encode(self, key: str) -> Future[Editor]:
        """Starts to encode the photo, unless it is among the last few."""
        self.ranking.give_way()
        with self.lock:
            path = self.store.inside(self.store.photos[key])
            known = key in self.editors
            self.editors[key] = self.editors.pop(key) if known else self.encoder.submit(self.detector.edit, path)
            for old in list(self.editors)[:-KEPT_EDITORS]:
                del self.editors[old]
            return self.editors[key]

    @contextmanager
    def sheet(self, key: str) -> Iterator[Sheet]:
        """The photo's sheet, once it is encoded. Only one sheet is open at a time."""
        editor = self.encode(key).result()
        with self.editing:
            yield Sheet(self.store, key, editor, self.histories[key])

    def train(self) -> None:
        """Each run starts from the first model, so that it depends on the labels alone."""
        require("train", "Training")
        with self.lock:
            if self.training and self.training.state == "running":
                return
            if all(self.state(key) == "new" for key in self.store.photos):
                raise CrypsisError("label a few photos first")
            folder, pause = self.store.folder, self.ranking.give_way
            self.training = Retraining(folder, self.runs, self.first_model, self.settings, pause, self._switch)
