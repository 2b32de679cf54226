"""The files in `measures/`: a photo's objects are measured while its pixels are at hand, and kept like a picture.

A row is known by a digest of its object's mask, so it can never pass for another object's.
"""

import csv
import hashlib
import io
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crypsis.evaluation.measures.camouflage import Camouflage, measure_camouflage
from crypsis.evaluation.measures.shape import Shape, measure_shape
from crypsis.evaluation.measures.table import CAMOUFLAGE_COLUMNS, SHAPE_COLUMNS
from crypsis.inference.found import FoundObject
from crypsis.inference.outlines import cropped_mask


class Measures(NamedTuple):
    """All that is measured of one object."""

    shape: Shape
    camouflage: Camouflage


def measure_objects(objects: list[FoundObject], rgb: np.ndarray, mask: np.ndarray) -> bytes:
    """The content of a photo's file. `rgb` is H×W×3 uint8, and `mask` the union of the objects as H×W bool."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["mask", *SHAPE_COLUMNS, *CAMOUFLAGE_COLUMNS])
    for part in objects:
        inside = cropped_mask(part.mask, part.box)
        camouflage = measure_camouflage(rgb, *part.box[:2], inside, mask)
        writer.writerow([digest(part), *astuple(measure_shape(inside)), *astuple(camouflage)])
    return text.getvalue().encode()


def read_measures(path: Path) -> dict[str, Measures]:
    """The rows of a file by their digests. There are none if it is missing or damaged."""
    try:
        return {row["mask"]: _measures(row) for row in csv.DictReader(path.read_text("utf-8").splitlines())}
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return {}


def digest(part: FoundObject) -> str:
    """What an object's row is known by."""
    return hashlib.sha256(part.mask["counts"].encode()).hexdigest()[:16]


def _measures(row: dict[str, str]) -> Measures:
    shape = Shape(int(row["area"]), float(row["length"]), float(row["width"]), float(row["perimeter"]))
    return Measures(shape, Camouflage(*(float(row[name]) if row[name] else None for name in CAMOUFLAGE_COLUMNS)))
