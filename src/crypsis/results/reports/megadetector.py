"""`megadetector.json`: MegaDetector's batch format 1.4, for camera-trap review tools."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from crypsis.data.photos import PHOTO_SUFFIXES
from crypsis.results.records import Record, Result
from crypsis.results.reports.by_path import by_path, corner_and_size, model_names, write_json
from crypsis.results.store import Store

RATE_OF_A_FAILURE = -1  # the format's mark; it is allowed only beside `failure`


def write(store: Store) -> list[str]:
    """Writes an entry for each file. Candidates are included, as review tools apply their own threshold to `conf`."""
    chosen = by_path(store)
    keys = {entry.source.name: key for key, entry in chosen.entries.items()}
    info = {
        "format_version": "1.4",
        "detector": f"crypsis {model_names(chosen.entries.values(), store)}",
        "detector_metadata": {"typical_detection_threshold": store.settings.threshold},
        "remarks": chosen.remarks,
    }
    by_input = groupby(store.records(chosen.entries.values()), lambda record: record.source.name)
    images = (_image(keys[name], records) for name, records in by_input)
    write_json(
        store.folder / "megadetector.json", {"info": info, "detection_categories": {"1": "animal"}}, images=images
    )
    return chosen.remarks


def _image(file: str, records: Iterator[Record]) -> dict[str, Any]:
    detections, frames, last, error = [], [], None, None
    for record in records:
        if isinstance(record, Result):
            detections += _detections(record)
            frames += [] if record.frame is None else [record.frame]
            last = record
        else:
            error = record.error
    if not last:
        image: dict[str, Any] = {"file": file, "failure": error, "detections": None}
        if Path(file).suffix.lower() not in PHOTO_SUFFIXES:
            image |= {"frame_rate": RATE_OF_A_FAILURE, "frames_processed": []}
        return image
    image = {"file": file, "detections": detections}
    if frames:
        image |= {"frame_rate": _frame_rate(last), "frames_processed": frames}
    # The format allows no detections beside a `failure`, and those of a damaged video's other frames count.
    return image | ({"warning": error} if error else {})


def _frame_rate(result: Result) -> float:
    """0.2.0 did not store it. It follows from a later frame's time; of the first frame alone it is unknown, and 0."""
    if result.frame_rate:
        return round(result.frame_rate, 3)
    return round(result.frame / result.time, 3) if result.frame and result.time else 0.0


def _detections(result: Result) -> list[dict[str, Any]]:
    parts, sides = result.objects + result.candidates, [result.width, result.height] * 2
    best = max((part.score for part in parts), default=0) or 1
    frame = {} if result.frame is None else {"frame_number": result.frame}
    return [
        {
            "category": "1",
            # The best part carries the photo's score, so that one threshold means the same in both tools.
            "conf": round(result.score * part.score / best, 4),
            "bbox": [round(value / side, 5) for value, side in zip(corner_and_size(part.box), sides, strict=True)],
            **frame,
        }
        for part in parts
    ]
