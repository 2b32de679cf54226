"""The table `objects.csv`: a row of measures for each object."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from math import inf
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.tables import write_csv
from crypsis.evaluation.measures.camouflage import Camouflage
from crypsis.evaluation.measures.shape import Shape

SHAPE_COLUMNS = tuple(field.name for field in fields(Shape))
CAMOUFLAGE_COLUMNS = tuple(field.name for field in fields(Camouflage))
COLUMNS = (
    *("path", "frame", "object", "kind", "score", "x0", "y0", "x1", "y1", *SHAPE_COLUMNS, *CAMOUFLAGE_COLUMNS),
    *("unit", "kind_score", "verdict", "whereabouts"),
)


@dataclass(frozen=True, kw_only=True)
class MeasuredObject:
    """A row of the table. What only a prediction has is None for a given mask."""

    path: str
    number: int  # within its photo, from 1
    kind: str | None
    box: tuple[int, int, int, int]  # x0, y0, x1, y1 in pixels, ends exclusive
    shape: Shape  # in pixels
    camouflage: Camouflage
    frame: int | None = None
    score: float | None = None
    kind_score: float | None = None
    verdict: str | None = None
    whereabouts: str | None = None


def check_scale(pixels_per_mm: float) -> float | None:
    """The scale that a user gave, or None for 0, which asks for pixels."""
    if not (pixels_per_mm == 0 or 1e-9 < pixels_per_mm < inf):
        raise CrypsisError(f"--pixels-per-mm is a number above 0, or 0 for sizes in pixels; not {pixels_per_mm}")
    return pixels_per_mm or None


def write_objects(path: Path, objects: Iterable[MeasuredObject], pixels_per_mm: float | None) -> None:
    """Writes the table, with sizes in millimetres if there is a scale. The box is always in pixels."""
    write_csv(path, COLUMNS, (_cells(measured, pixels_per_mm) for measured in objects))


def _cells(row: MeasuredObject, pixels_per_mm: float | None) -> list[object]:
    shape = row.shape.scaled(pixels_per_mm) if pixels_per_mm else row.shape
    sizes = (size if isinstance(size, int) else float(f"{size:.6g}") for size in astuple(shape))
    camouflage = (None if value is None else round(value, 4) for value in astuple(row.camouflage))
    return [
        *(row.path, row.frame, row.number, row.kind, row.score, *row.box, *sizes, *camouflage),
        *("mm" if pixels_per_mm else "px", row.kind_score, row.verdict, row.whereabouts),
    ]
