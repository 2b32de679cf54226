"""What a detector found in one photo."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco


@dataclass(frozen=True)
class FoundObject:
    """One connected part of the mask."""

    box: tuple[int, int, int, int]  # x0, y0, x1, y1 in pixels, ends exclusive
    area: int
    score: float  # its mean probability times the photo's score
    mask: dict[str, Any]  # COCO RLE, at the size of the photo


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """In place on one copy, as the map of a large photo takes hundreds of megabytes."""
    values = np.multiply(logits, 0.5, dtype=np.float32)
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


class Found:
    """`prob` says where an object is if there is one, and `score` whether there is one."""

    def __init__(
        self, logits: np.ndarray, score: float, threshold: float, iterations: list[np.ndarray] | None = None
    ) -> None:
        self.logits, self.score, self.present = logits, score, score >= threshold
        self.iterations = iterations or []  # HitNet's logits after each, at the network's size

    def __repr__(self) -> str:
        return f"Found(score={self.score:.3f}, objects={len(self.objects)})"

    @cached_property
    def prob(self) -> np.ndarray:
        """H×W float32 in 0..1; never stretched or blanked."""
        return sigmoid(self.logits)

    @cached_property
    def mask(self) -> np.ndarray:
        """H×W bool; empty if the score is below the threshold."""
        return self.logits > 0 if self.present else np.zeros(self.logits.shape, bool)

    @property
    def objects(self) -> list[FoundObject]:
        """The parts of the mask, largest first."""
        return self._parts if self.present else []

    @property
    def candidates(self) -> list[FoundObject]:
        """What the threshold held back."""
        return [] if self.present else self._parts

    @cached_property
    def _parts(self) -> list[FoundObject]:
        marked = (self.mask if self.present else self.logits > 0).view(np.uint8)
        left, top, width, height = cv2.boundingRect(marked)
        if not width:
            return []
        _, numbers, boxes, _ = cv2.connectedComponentsWithStats(marked[top : top + height, left : left + width])
        parts = []
        for number, (x, y, w, h, area) in enumerate(boxes[1:].tolist(), 1):
            inside = numbers[y : y + h, x : x + w] == number
            x, y = x + left, y + top
            certainty = cv2.mean(sigmoid(self.logits[y : y + h, x : x + w]), inside.view(np.uint8))[0]
            rle = _encode(inside, x, y, marked.shape)
            parts.append(FoundObject((x, y, x + w, y + h), area, round(certainty * self.score, 4), rle))
        return sorted(parts, key=lambda part: -part.area)


def _encode(inside: np.ndarray, left: int, top: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """The RLE of a whole photo from the crop that holds the object, at the cost of the crop alone."""
    height, width = shape
    by_column = np.pad(cv2.transpose(inside.view(np.uint8)), ((0, 0), (1, 1)))
    columns, rows = np.divmod(np.flatnonzero(by_column[:, 1:] != by_column[:, :-1]), len(inside) + 1)
    edges, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    edges = edges[(repeats == 1) & (edges < height * width)]  # a run may go on in the next column
    runs = np.diff(edges, prepend=0, append=height * width).tolist()
    packed = coco.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def decode_masks(rles: Iterable[dict[str, Any]], width: int, height: int) -> np.ndarray:
    """The union of COCO RLEs, as H×W bool."""
    rles = list(rles)
    if not rles:
        return np.zeros((height, width), bool)
    return cv2.transpose(coco.decode(coco.merge(rles)).T).view(bool)
