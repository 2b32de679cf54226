"""COCO: polygons, run lengths and boxes. COCO Camera Traps adds cameras, and annotations that have no shape."""

import re
from collections import defaultdict
from dataclasses import dataclass
from math import cos, radians, sin
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pycocotools import mask as coco
from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from crypsis.common.errors import CrypsisError
from crypsis.data.label_files.files import KindName, Labels, Schema, SetFiles, read_json
from crypsis.data.labels.drawings import Drawing, Figure, Polygon, Rectangle, Role, Shape, points_in
from crypsis.data.labels.objects import LabelledObject
from crypsis.data.labels.run_lengths import object_in_runs, unpacked
from crypsis.data.layouts.splits import SPLIT_WORDS

EMPTY_NAMES = ("empty", "blank", "none", "nothing", "background")  # of a category that says that nothing is there
OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_", "labels_")  # beside instances_
SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_WORDS)})(?![a-z])")

XYWH = Annotated[
    tuple[float, float, NonNegativeFloat, NonNegativeFloat] | None, BeforeValidator(lambda box: box or None)
]


class Image(Schema):
    """One of the file's `images`."""

    id: str
    file_name: str
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None
    location: Any = None
    corrupt: bool | None = None


class Category(Schema):
    """One of the file's `categories`."""

    id: str
    name: KindName
    supercategory: str | None = None


class Segmentation(Schema):
    """Either polygons, or the size and counts of run lengths."""

    polygons: list[tuple[float, ...]] = []
    size: tuple[PositiveInt, PositiveInt] | None = None
    counts: str | tuple[Annotated[int, Field(ge=0, lt=2**32)], ...] | None = None


def _as_segmentation(value: Any) -> Any:
    if not isinstance(value, list):
        return value or {}
    is_flat = bool(value) and not isinstance(value[0], list)  # one polygon, without the list around it
    return {"polygons": [value] if is_flat else value}


class Entry(Schema):
    """One of the file's `annotations`."""

    image_id: str
    category_id: str
    segmentation: Annotated[Segmentation, BeforeValidator(_as_segmentation)] = Segmentation()
    bbox: XYWH = None
    bbox_relative: XYWH = None
    iscrowd: bool | None = None
    ignore: bool | None = None
    sequence_level_annotation: bool | None = None
    attributes: Any = None


class CocoFile(Schema):
    """A whole COCO file."""

    info: Any = None
    images: list[Image]
    annotations: list[Entry]
    categories: list[Category]


@dataclass(frozen=True)
class CocoPolygon:
    """An outline that holds the pixels whose middles lie within it, as pycocotools fills it."""

    coordinates: tuple[float, ...]
    relative: bool = False

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """Its pixels. One that is too thin to hold any marks those that it runs through."""
        points = points_in(self.coordinates, self.relative, width, height)
        if len(points) >= 3:
            counts = coco.frPyObjects([points.ravel().tolist()], height, width)[0]["counts"]
            if inside := object_in_runs(unpacked(counts.decode()), width, height):
                return inside
        return Polygon(self.coordinates, self.relative).draw(width, height)


@dataclass(frozen=True)
class RunLengths:
    """A mask as runs of pixels."""

    counts: str | tuple[int, ...]
    height: int
    width: int

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """Its pixels."""
        if (self.width, self.height) != (width, height):
            raise ValueError(f"its mask is {self.width}×{self.height}, but its image {width}×{height}")
        runs = unpacked(self.counts) if isinstance(self.counts, str) else np.array(self.counts, np.int64)
        return object_in_runs(runs, width, height)


def read(files: SetFiles) -> Labels:
    """Every COCO file of a set. Where one is named for training, the names of the others give their splits too."""
    labels = Labels()
    with_images = set(files.json_with("images")) - set(files.json_with("detection_categories"))
    paths = [path for path in files.json_with("annotations", "categories") if path in with_images]
    with_instances = {path.parent for path in paths if path.name.startswith("instances_")}
    for path in paths:
        if path.parent in with_instances and path.name.startswith(OTHER_TASKS):
            labels.remarks.append(f"{path}: not read, as the instances beside it are")
            continue
        with labels.noting_faults():
            _read_file(path, labels)
        if len(named := {SPLIT_WORDS[word] for word in SPLIT_IN_NAME.findall(path.stem.lower())}) == 1:
            labels.file_splits[path] = named.pop()
    if "train" not in labels.file_splits.values():
        labels.file_splits = {}
    return labels


def _read_file(path: Path, labels: Labels) -> None:
    document = read_json(path, CocoFile)
    names = _category_names(path, document)
    entries = _entries_by_image(path, document, names)
    shapeless = {entry.category_id for entry in document.annotations if not _has_shape(entry)}
    used = {entry.category_id for entry in document.annotations if _has_shape(entry)}
    empty = {key for key, name in names.items() if name.lower() in EMPTY_NAMES and key not in used}
    groups = {category.supercategory for category in document.categories}  # Roboflow lists its project as a category
    labels.kinds += [name for key, name in names.items() if key in used or not (key in empty or name in groups)]

    by_label_studio = isinstance(document.info, dict) and document.info.get("contributor") == "Label Studio"
    silent = 0
    for number, image in enumerate(document.images):
        own = entries.get(image.id, {})
        unmarked = [entry for entry in own.values() if not _has_shape(entry) and entry.category_id not in empty]
        size = (image.width, image.height) if image.width and image.height else None
        # Label Studio states the stored size of a rotated photo, and scales polygons to that, though drawn upright.
        polygon_scale = size if by_label_studio else None
        shapes = tuple(
            Shape(
                _figures(entry, polygon_scale),
                names[entry.category_id],
                place,
                Role.UNLABELLED if entry.ignore else Role.OBJECT,
                bool(entry.iscrowd),
            )
            for place, entry in own.items()
            if _has_shape(entry)
        )
        # A file that calls its empty photos so has not looked at the rest. A sequence's animal may be in other frames.
        is_unseen = not own and bool(empty & shapeless)
        if image.corrupt or is_unseen or (not shapes and any(entry.sequence_level_annotation for entry in unmarked)):
            silent += 1
            continue
        camera = None if image.location in (None, "") else str(image.location)
        size = None if by_label_studio else size
        is_unmarked = bool(unmarked) and not shapes
        labels.drawings.append(
            Drawing(path, (image.file_name,), shapes, size, f"images[{number}]", camera, is_unmarked)
        )
    if silent:
        labels.remarks.append(f"{path}: {silent} images are corrupt, or have no annotation of their own frame")


def _category_names(path: Path, document: CocoFile) -> dict[str, str]:
    names: dict[str, str] = {}
    for number, category in enumerate(document.categories):
        if names.setdefault(category.id, category.name) != category.name:
            raise CrypsisError(f"{path}, categories[{number}]: the id {category.id} is also that of another category")
    return names


def _entries_by_image(path: Path, document: CocoFile, names: dict[str, str]) -> dict[str, dict[str, Entry]]:
    """Each image's annotations, by their places in the file."""
    images: dict[str, str] = {}
    for number, image in enumerate(document.images):
        if images.setdefault(image.id, image.file_name) != image.file_name:
            raise CrypsisError(f"{path}, images[{number}]: the id {image.id} is also that of {images[image.id]}")
    entries: dict[str, dict[str, Entry]] = defaultdict(dict)
    for number, entry in enumerate(document.annotations):
        place = f"annotations[{number}]"
        if entry.image_id not in images:
            raise CrypsisError(f"{path}, {place}: its image_id {entry.image_id} is not among the images")
        if entry.category_id not in names:
            raise CrypsisError(f"{path}, {place}: its category_id {entry.category_id} is not among the categories")
        if (entry.segmentation.size is None) != (entry.segmentation.counts is None):
            raise CrypsisError(f"{path}, {place}: a run-length mask needs both its size and its counts")
        entries[entry.image_id][place] = entry
    return entries


def _has_shape(entry: Entry) -> bool:
    return bool(entry.segmentation.size or any(entry.segmentation.polygons) or entry.bbox or entry.bbox_relative)


def _figures(entry: Entry, polygon_scale: tuple[int, int] | None) -> tuple[Figure, ...]:
    segmentation = entry.segmentation
    if segmentation.size and segmentation.counts is not None:
        return (RunLengths(segmentation.counts, *segmentation.size),)
    if polygons := [polygon for polygon in segmentation.polygons if polygon]:
        if polygon_scale:
            polygons = [tuple(v / polygon_scale[place % 2] for place, v in enumerate(one)) for one in polygons]
        return tuple(CocoPolygon(polygon, relative=bool(polygon_scale)) for polygon in polygons)
    box = entry.bbox or entry.bbox_relative
    assert box
    left, top, width, height = box
    degrees = entry.attributes.get("rotation") if isinstance(entry.attributes, dict) else None
    if isinstance(degrees, int | float) and 0 < degrees < 360:  # CVAT stores a turned box as it was before the turn
        along, across = abs(cos(radians(degrees))), abs(sin(radians(degrees)))
        wider, higher = width * along + height * across, width * across + height * along
        left, top, width, height = left - (wider - width) / 2, top - (higher - height) / 2, wider, higher
    return (Rectangle(left, top, left + width, top + height, relative=not entry.bbox),)
