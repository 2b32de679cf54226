"""Records as the rows of a table."""

from crypsis.results.records import Record, Result

COLUMNS = (
    *("path", "frame", "time", "taken", "status", "score", "objects", "area", "width", "height", "mask", "error"),
    *("whereabouts", "model", "camera", "burst", "kinds", "verdict", "model_score"),
)
Row = dict[str, str | int | float | None]


def row(record: Record) -> Row:
    """The cells of a record, by column. `objects` is their number, `area` their pixels; an empty cell is None."""
    cells: Row = dict.fromkeys(COLUMNS)
    cells |= {"path": record.path, "status": record.status, "error": record.error}
    cells |= {"whereabouts": record.source.whereabouts.value, "model": record.method.model}
    cells |= {"camera": record.source.camera, "burst": record.source.burst}
    if isinstance(record, Result):
        cells |= {"frame": record.frame, "time": record.time, "taken": record.taken, "score": record.score}
        cells |= {"objects": len(record.objects), "area": sum(part.area for part in record.objects)}
        cells |= {"width": record.width, "height": record.height, "mask": record.mask}
        cells["kinds"] = "|".join(dict.fromkeys(part.kind for part in record.objects if part.kind)) or None
        cells |= {"verdict": record.verdict and record.verdict.value, "model_score": record.model_score}
    return cells
