"""One photo while it is being labelled: its strokes, its live mask, and their history."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from crypsis.annotation.store import LabelStore
from crypsis.data.labels import check_shapes_alike, encode_mask, encode_scribbles, resize_scribbles
from crypsis.data.layouts.part import KINDS
from crypsis.inference.editor import Editor

UNDO_STEPS = 100
Labels = tuple[bytes | None, ...]  # the page's files of `KINDS`


@dataclass
class History:
    """The earlier and the undone labels of one photo in this sitting."""

    undo: list[Labels] = field(default_factory=list)
    redo: list[Labels] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    """What the page shows of one photo: H×W uint8 scribbles, an H×W bool mask, and its state."""

    scribbles: np.ndarray
    mask: np.ndarray
    score: float
    state: str  # new, scribbled, accepted, empty, or changed: strokes have moved an accepted mask
    can_undo: bool
    can_redo: bool


class Sheet:
    """The files are the truth: each change is on disk before its method returns."""

    def __init__(self, store: LabelStore, key: str, editor: Editor, history: History) -> None:
        self.store, self.key, self.editor, self.history = store, key, editor, history
        self.height, self.width = editor.prediction.logits.shape
        self.decoded: tuple[bytes | None, np.ndarray] = None, np.zeros(0)  # spares `view` reading what `draw` wrote

    def view(self) -> View:
        """The photo as its saved labels and the model make it."""
        scribbles, accepted = self._scribbles(), self._accepted()
        found = self.editor.update(scribbles, accepted)
        if accepted is None or self.store.leading(self.key) == "scribbles":
            state = "scribbled" if scribbles.any() else "new"
        else:
            state = "changed" if (found.mask != accepted).any() else "accepted" if accepted.any() else "empty"
        score = self.editor.prediction.score
        return View(scribbles, found.mask, score, state, bool(self.history.undo), bool(self.history.redo))

    def draw(self, label: int, width: float, points: list[tuple[float, float]]) -> None:
        """A stroke in the photo's pixels. The label 0 erases."""
        scribbles = self._scribbles().copy()
        line = np.floor([points[0], *points]).astype(np.int32)
        cv2.polylines(scribbles, [line], False, (label,), max(round(width), 1))
        # Without a file of the page's, the set's strokes would come back after the last one is erased.
        keep = scribbles.any() or self.store.has_given(self.key, "scribbles")
        self.decoded = encode_scribbles(scribbles) if keep else None, scribbles
        self._change((self._labels()[0], self.decoded[0]))

    def accept(self) -> None:
        """Keeps the mask on screen, and with it any strokes of the set's that it follows."""
        view, strokes = self.view(), self._labels()[1]
        if not strokes and view.scribbles.any():
            strokes = encode_scribbles(view.scribbles)
        self._change((encode_mask(view.mask), strokes))

    def mark_empty(self) -> None:
        """Object strokes would contradict the empty mask, so they go; undo brings them back."""
        self._change((encode_mask(np.zeros((self.height, self.width), bool)), None))

    def undo(self) -> None:
        """Brings back the labels from before the last change."""
        self._step(self.history.undo, self.history.redo)

    def redo(self) -> None:
        """Makes the last undone change again."""
        self._step(self.history.redo, self.history.undo)

    def _labels(self) -> Labels:
        return tuple(self.store.read(self.key, kind) for kind in KINDS)

    def _write(self, labels: Labels) -> Labels:
        before = self._labels()
        for kind, old, new in zip(KINDS, before, labels, strict=True):
            if new != old:
                self.store.write(self.key, kind, new)
        return before

    def _change(self, labels: Labels) -> None:
        if (before := self._write(labels)) != labels:
            self.history.undo = [*self.history.undo[1 - UNDO_STEPS :], before]
            self.history.redo = []

    def _step(self, source: list[Labels], target: list[Labels]) -> None:
        if source:
            target.append(self._write(source[-1]))
            source.pop()

    def _scribbles(self) -> np.ndarray:
        content = self.store.read(self.key, "scribbles")
        if content and content == self.decoded[0]:
            return self.decoded[1]
        if (saved := self.store.scribbles(self.key)) is None:
            return np.zeros((self.height, self.width), np.uint8)
        self.decoded = content, resize_scribbles(self._fitting(saved), self.width, self.height)
        return self.decoded[1]

    def _accepted(self) -> np.ndarray | None:
        if (saved := self.store.mask(self.key)) is None:
            return None
        mask = self._fitting(saved).view(np.uint8)
        return cv2.resize(mask, (self.width, self.height), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    def _fitting(self, label: np.ndarray) -> np.ndarray:
        check_shapes_alike("the saved label", label.shape, (self.height, self.width), "photo")
        return label
