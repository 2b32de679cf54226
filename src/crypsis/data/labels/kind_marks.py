"""The kinds that the page's user gave: named points, kept in `crypsis-labels/kinds/` beside a photo's mask."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crypsis.common.errors import CrypsisError

MARKS_FOLDER = "kinds"


class Mark(NamedTuple):
    """A point that says what kind the object at it is."""

    kind: str
    x: float  # as a share of the photo's width
    y: float  # as a share of its height


def read_marks(path: Path) -> list[Mark]:
    """The marks in a file. Raises `CrypsisError` if it is damaged."""
    try:
        marks = json.loads(path.read_bytes())["marks"]
        return [Mark(str(mark["kind"]), float(mark["x"]), float(mark["y"])) for mark in marks]
    except (ValueError, KeyError, TypeError):
        raise CrypsisError(f"{path}: is no list of kinds; give the photo's kinds again, or delete the file") from None


def encode_marks(marks: Sequence[Mark]) -> bytes:
    """The file that `read_marks` reads."""
    return json.dumps({"marks": [mark._asdict() for mark in marks]}).encode() + b"\n"


def nearest_kind(marks: Sequence[Mark], inside: np.ndarray, corner: tuple[int, int], size: tuple[int, int]) -> str:
    """The kind of the mark on a piece of a mask, or else of the one nearest to it. There must be a mark.

    `inside` is the piece's box as h×w bool, `corner` that box's x and y, and `size` the mask's width and height.
    """
    places = np.floor(np.array([(mark.x, mark.y) for mark in marks]) * size).astype(int) - corner
    for mark, (x, y) in zip(marks, places.tolist(), strict=True):
        if 0 <= y < inside.shape[0] and 0 <= x < inside.shape[1] and inside[y, x]:
            return mark.kind
    to_the_box = np.clip(places, 0, inside.shape[::-1]) - places
    return marks[int(np.hypot(*to_the_box.T).argmin())].kind
