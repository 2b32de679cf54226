"""`coco.json`: for pycocotools and labelling tools."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from crypsis.inference.found import FoundObject
from crypsis.results.pictures import Kind
from crypsis.results.records import Result
from crypsis.results.reports.by_path import (
    by_path,
    corner_and_size,
    kind_numbers,
    model_names,
    without_nulls,
    write_json,
)
from crypsis.results.reports.polygons import polygons
from crypsis.results.store import Store


def write(store: Store) -> list[str]:
    """Writes an image for each photo or frame, and an annotation for each object. Failures are not in it."""
    chosen = by_path(store)
    keys = {entry.source.name: key for key, entry in chosen.entries.items()}

    def numbered_results() -> Iterator[tuple[int, Result]]:
        records = store.records(chosen.entries.values())
        return enumerate((record for record in records if isinstance(record, Result)), 1)

    images = (_image(number, result, keys[result.source.name]) for number, result in numbered_results())
    kinds = kind_numbers(store.records(chosen.entries.values())) or {None: 1}
    numbers = count(1)
    annotations = (
        {"id": next(numbers), "image_id": image, "category_id": kinds[part.kind]} | _annotation(part, result)
        for image, result in numbered_results()
        for part in result.objects
    )
    info = {"description": f"Crypsis, {model_names(chosen.entries.values(), store)}", "remarks": chosen.remarks}
    categories = [{"id": number, "name": kind or "object"} for kind, number in kinds.items()]
    fields = {"info": info, "categories": categories}
    write_json(store.folder / "coco.json", fields, images=images, annotations=annotations)

    videos = (entry for entry in chosen.entries.values() if entry.lines and None not in entry.lines)
    if any(Kind.STILLS not in video.source.saved for video in videos):
        return [*chosen.remarks, "the frames of videos are named as in stills/, which predict --save stills writes"]
    return chosen.remarks


def _image(number: int, result: Result, path: str) -> dict[str, Any]:
    image = {"id": number, "file_name": path, "width": result.width, "height": result.height, "score": result.score}
    if result.frame is not None:
        image |= {"file_name": result.picture(Kind.STILLS), "video": path, "frame": result.frame, "time": result.time}
    return image | without_nulls(date_captured=result.taken, verdict=result.verdict)


def _annotation(part: FoundObject, result: Result) -> dict[str, Any]:
    place = {"iscrowd": 0, "segmentation": polygons(part), "bbox": corner_and_size(part.box), "area": part.area}
    return place | without_nulls(score=part.score, kind_score=part.kind_score, verdict=result.verdict)
