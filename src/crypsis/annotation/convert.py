"""`crypsis convert`: a data set in any format, or an output folder of `predict`, as a new set with its photos."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.files import PARTIAL, file_hash
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.catalogue import read_catalogue
from crypsis.data.datasets import arrange
from crypsis.data.folders import RUN_FILE
from crypsis.data.label_writers.coco import CocoWriter
from crypsis.data.label_writers.masks import MaskWriter
from crypsis.data.label_writers.writer import PHOTOS, Place, Writer
from crypsis.data.label_writers.yolo import YoloWriter
from crypsis.data.labels.objects import Annotation
from crypsis.data.layouts.splits import splits_among
from crypsis.results.as_labels import annotation_of
from crypsis.results.pictures import Kind
from crypsis.results.records import Result, Stamp
from crypsis.results.store import Store

WRITERS: dict[str, type[Writer]] = {"masks": MaskWriter, "coco": CocoWriter, "yolo": YoloWriter}


@dataclass(frozen=True)
class Item:
    """A photo, where it is to go, and the way to read its label."""

    photo: Path
    place: Place
    read: Callable[[], Annotation]


@dataclass
class Conversion:
    """What was written."""

    photos: int = 0
    objects: int = 0


def convert(data: Path, out: Path, to: str) -> Conversion:
    """Writes the new set, whole or not at all. `out` must be new or empty. All that is left out or lost is named."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CrypsisError(f"{out} is not an empty folder; choose a new one")
    items, kinds = _of_predictions(data) if (data / RUN_FILE).is_file() else _of_set(data, out)
    if not items:
        raise CrypsisError(f"{data} has no photo with masks or boxes to convert")
    out.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL, ".", out if out.exists() else out.absolute().parent) as scratch:
        writer = WRITERS[to](Path(scratch), kinds)
        conversion = _write(items, writer)
        out.mkdir(exist_ok=True)
        for written in Path(scratch).iterdir():
            written.rename(out / written.name)
    for loss, count in (+writer.losses).items():
        note(f"{count} {loss}")
    return conversion


def _write(items: list[Item], writer: Writer) -> Conversion:
    def copied(item: Item) -> Annotation:
        annotation, copy = item.read(), writer.folder / item.place.file(PHOTOS, item.place.suffix)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(item.photo, copy)
        return annotation

    conversion = Conversion(len(items))
    with progress("Converting", len(items)) as advance:
        for item, annotation in zip(items, threaded_map(copied, items), strict=True):
            writer.add(item.place, annotation)
            conversion.objects += len(annotation.objects)
            advance(1)
    writer.finish()
    return conversion


def _of_set(data: Path, out: Path) -> tuple[list[Item], list[str]]:
    """The photos of a data set that have masks or boxes, and its kinds."""
    catalogue = read_catalogue(data)
    catalogue.refuse_faults()
    if out.resolve().is_relative_to(catalogue.root.resolve()) and not catalogue.has_mask_files:
        raise CrypsisError(f"{out} lies in {catalogue.root}, and would become a part of that set; choose another place")
    dataset = arrange(catalogue, "shapes")
    splits = {"train": dataset.examples, "val": dataset.validation, "test": dataset.test, "other": dataset.outside}
    has_splits = bool(dataset.validation or dataset.test or dataset.outside)
    items = []
    taken: set[str] = set()
    for split, examples in splits.items():
        for example in (example for example in examples if example.kind != "present"):
            first, _, rest = example.name.partition("/")
            name = rest if rest and splits_among([first]) == {split} else example.name
            while f"{split}/{name}".casefold() in taken:  # two folders of one split may hold the same name
                name += "~"
            taken.add(f"{split}/{name}".casefold())
            place = Place(split if has_splits else "", name, example.photo.suffix, example.camera)
            items.append(Item(example.photo, place, example.read_objects))
    converted = {item.photo for item in items}
    _note("photos have neither masks nor boxes", [str(photo) for photo in dataset.splits if photo not in converted])
    _note("labels have no photo", [*map(str, dataset.orphans), *(reader.missing for reader in catalogue.homeless)])
    for line in dataset.faults + catalogue.remarks:
        note(line)
    return items, catalogue.kinds


def _of_predictions(folder: Path) -> tuple[list[Item], list[str]]:
    """The photos and saved frames of an output folder, at its threshold and with people's verdicts, and its kinds."""
    store = Store.open(folder)
    items, failed, away = [], [], []
    kinds: set[str] = set()
    for record in store:
        if not isinstance(record, Result):
            failed.append(record.error)
        elif photo := _photo_of(record, folder):
            result = record.at_threshold(store.settings.threshold)
            name = result.source.name + ("" if result.frame is None else f"/{result.frame:06d}")
            items.append(Item(photo, Place("", name, photo.suffix, result.camera), partial(annotation_of, result)))
            kinds |= {one.kind for one in result.objects if one.kind}
        else:
            away.append(record.path)
    _note("inputs have no result", failed)
    _note("inputs are gone or changed, or are videos predicted without --save stills", list(dict.fromkeys(away)))
    return items, sorted(kinds)


def _photo_of(result: Result, folder: Path) -> Path | None:
    """The file that shows what a result was found in, if there is one."""
    source, file = result.source, Path(result.source.file)
    if still := result.picture(Kind.STILLS):
        return folder / still if (folder / still).is_file() else None
    if not file.is_file():
        return None
    stamp = Stamp.of(source.file)
    is_as_0_2_0_saw_it = not source.sha256 and source.stamp and stamp[:2] == source.stamp[:2]
    return file if stamp == source.stamp or is_as_0_2_0_saw_it or file_hash(file) == source.sha256 else None


def _note(fault: str, names: list[str]) -> None:
    if names:
        note(f"{len(names)} {fault}, and are left out:{name_some(names, 50)}")
