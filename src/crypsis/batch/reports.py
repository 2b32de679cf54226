"""Results in the forms that people and other tools read. Each is streamed from `results.jsonl`."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

from crypsis.batch.journal import Run, read_records, read_run
from crypsis.batch.records import Record, output_path
from crypsis.common.errors import CrypsisError
from crypsis.common.files import replacing, write_file
from crypsis.common.tables import write_csv

REPORT_FILES = {"html": "gallery.html", "csv": "results.csv", "coco": "coco.json", "megadetector": "megadetector.json"}
CSV_COLUMNS = [
    "path",
    "frame",
    "time",
    "taken",
    "status",
    "score",
    "objects",
    "area",
    "width",
    "height",
    "mask",
    "error",
]


def check_reports(names: list[str]) -> list[str]:
    if unknown := [name for name in names if name not in REPORT_FILES]:
        raise CrypsisError(f"the reports are {', '.join(REPORT_FILES)}; not {', '.join(unknown)}")
    return names


def write_reports(folder: Path, names: list[str]) -> list[Path]:
    run = read_run(folder)
    assert run
    paths = [folder / REPORT_FILES[name] for name in names]
    for name, path in zip(names, paths, strict=True):
        WRITERS[name](path, run)
    return paths


def _succeeded(folder: Path) -> Iterator[Record]:
    return (record for record in read_records(folder) if record["status"] == "ok")


def _write_json(path: Path, fields: dict[str, Any], **lists: Iterable[Any]) -> None:
    """An object with `fields`, and with lists that never have to fit in memory."""
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write(json.dumps(fields)[:-1])
        for key, items in lists.items():
            file.write(f',\n"{key}": [')
            file.writelines(("," if place else "") + "\n" + json.dumps(item) for place, item in enumerate(items))
            file.write("\n]")
        file.write("}\n")


def _csv(path: Path, _: Run) -> None:
    def row(record: Record) -> list[object]:
        if record["status"] == "ok":
            record |= {"objects": len(record["objects"]), "area": sum(part["area"] for part in record["objects"])}
        return [record.get(column) for column in CSV_COLUMNS]

    write_csv(path, CSV_COLUMNS, map(row, read_records(path.parent)))


def _corner_and_size(box: list[int]) -> list[int]:
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def _coco(path: Path, run: Run) -> None:
    kept = ("width", "height", "frame", "time", "score")
    images = (
        {"id": number, "file_name": record["path"], **{key: record[key] for key in kept if key in record}}
        | ({"date_captured": record["taken"]} if record.get("taken") else {})
        for number, record in enumerate(_succeeded(path.parent), 1)
    )
    numbers = count(1)
    annotations = (
        {"id": next(numbers), "image_id": image, "category_id": 1, "iscrowd": 0, "segmentation": part["mask"]}
        | {"bbox": _corner_and_size(part["box"]), "area": part["area"], "score": part["score"]}
        for image, record in enumerate(_succeeded(path.parent), 1)
        for part in record["objects"]
    )
    fields = {"info": {"description": f"Crypsis, {run.model}"}, "categories": [{"id": 1, "name": "object"}]}
    _write_json(path, fields, images=images, annotations=annotations)


def _megadetector(path: Path, run: Run) -> None:
    """Candidates are included, as review tools apply their own threshold to `conf`."""

    def detections(record: Record) -> Iterator[dict[str, Any]]:
        parts, sides = record["objects"] + record["candidates"], [record["width"], record["height"]] * 2
        best = max((part["score"] for part in parts), default=0) or 1
        for part in parts:
            box = [round(value / side, 5) for value, side in zip(_corner_and_size(part["box"]), sides, strict=True)]
            # The best part carries the photo's score, so that one threshold means the same in both tools.
            found = {"category": "1", "conf": round(record["score"] * part["score"] / best, 4), "bbox": box}
            yield found | ({"frame_number": record["frame"]} if "frame" in record else {})

    def image(records: list[Record]) -> dict[str, Any]:
        entry: dict[str, Any] = {"file": Path(records[0]["path"]).as_posix()}
        if records[-1]["status"] != "ok":
            return entry | {"failure": records[-1]["error"], "detections": None}
        if "frame" in records[-1]:
            entry["frames_processed"] = [record["frame"] for record in records]
            entry["frame_rate"] = round(records[-1]["frame"] / records[-1]["time"], 3) if records[-1]["time"] else -1
        return entry | {"detections": [found for record in records for found in detections(record)]}

    metadata = {"typical_detection_threshold": run.options.threshold}
    info = {"format_version": "1.4", "detector": f"crypsis {run.model}", "detector_metadata": metadata}
    by_file = groupby(read_records(path.parent), lambda record: record["source"]["file"])
    images = (image(list(records)) for _, records in by_file)
    _write_json(path, {"info": info, "detection_categories": {"1": "animal"}}, images=images)


def _gallery(path: Path, run: Run) -> None:
    largest = next(save for save in ("overlays", "thumbnails") if save in run.options.save)

    def card(record: Record) -> list[Any]:
        if record["status"] != "ok":
            return [record["path"], -1, 0, record["error"], "", ""]
        thumbnail, large = (quote(os.fsencode(output_path(record, save))) for save in ("thumbnails", largest))
        if "frame" in record:
            large += f"#t={record['time']}"
        detail = f"at {record['time']:.2f} s" if "frame" in record else record["taken"] or ""
        return [record["path"], record["score"], len(record["objects"]), detail, thumbnail, large]

    cards = sorted(map(card, read_records(path.parent)), key=lambda fields: -fields[1])
    data = json.dumps({"threshold": run.options.threshold, "cards": cards}).replace("<", "\\u003c")
    write_file(path, Path(__file__).with_name("gallery.html").read_text("utf-8").replace("__DATA__", data))


WRITERS: dict[str, Callable[[Path, Run], None]] = {
    "html": _gallery,
    "csv": _csv,
    "coco": _coco,
    "megadetector": _megadetector,
}
