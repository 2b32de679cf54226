"""`megadetector.json`: MegaDetector's batch format 1.4, for camera-trap review tools."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from crypsis.data.photos import PHOTO_SUFFIXES
from crypsis.inference.found import FoundObject
from crypsis.results.records import Record, Result
from crypsis.results.reports.by_path import (
    by_path,
    corner_and_size,
    kind_numbers,
    model_names,
    without_nulls,
    write_json,
)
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
    fields: dict[str, Any] = {"info": info, "detection_categories": {"1": "animal"}}
    kinds = {kind: str(number) for kind, number in kind_numbers(store.records(chosen.entries.values())).items() if kind}
    if kinds:
        fields["classification_categories"] = {number: kind for kind, number in kinds.items()}
    by_input = groupby(store.records(chosen.entries.values()), lambda record: record.source.name)
    images = (_image(keys[name], records, kinds) for name, records in by_input)
    write_json(store.folder / "megadetector.json", fields, images=images)
    return chosen.remarks


def _image(file: str, records: Iterator[Record], kinds: dict[str, str]) -> dict[str, Any]:
    detections, frames, last, error = [], [], None, None
    verdicts = {}
    for record in records:
        if isinstance(record, Result):
            detections += _detections(record, kinds)
            if record.verdict:
                verdicts[record.frame] = record.verdict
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
    if verdicts:
        image |= {"frame_verdicts": verdicts} if frames else {"verdict": last.verdict}
    # The format allows no detections beside a `failure`, and those of a damaged video's other frames count.
    return image | ({"warning": error} if error else {})


def _frame_rate(result: Result) -> float:
    """0.2.0 did not store it. It follows from a later frame's time; of the first frame alone it is unknown, and 0."""
    if result.frame_rate:
        return round(result.frame_rate, 3)
    return round(result.frame / result.time, 3) if result.frame and result.time else 0.0


def _detections(result: Result, kinds: dict[str, str]) -> list[dict[str, Any]]:
    parts, sides = result.objects + result.candidates, [result.width, result.height] * 2
    best = max((part.score for part in parts), default=0) or 1
    return [
        {
            "category": "1",
            # The best part carries the photo's score, so that one threshold means the same in both tools.
            "conf": round(result.score * part.score / best, 4),
            "bbox": [round(value / side, 5) for value, side in zip(corner_and_size(part.box), sides, strict=True)],
            **without_nulls(frame_number=result.frame, verdict=result.verdict, classifications=_classes(part, kinds)),
        }
        for part in parts
    ]


def _classes(part: FoundObject, kinds: dict[str, str]) -> list[list[Any]] | None:
    """A kind that a person gave may have no score."""
    return [[kinds[part.kind], 1.0 if part.kind_score is None else part.kind_score]] if part.kind else None
