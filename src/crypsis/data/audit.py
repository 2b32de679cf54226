"""Checking data sets before anyone trains on them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import progress
from crypsis.data.catalogue import read_catalogue
from crypsis.data.datasets import Dataset, Example, arrange
from crypsis.data.labels import OBJECT, check_shapes_alike
from crypsis.data.labels.drawings import DrawingReader
from crypsis.data.labels.objects import painted
from crypsis.data.layouts.splits import Split
from crypsis.data.photos import Photo, read_photo

SAME_PHOTO = 0.9  # correlation of two signatures
SIGNATURE_SIDE = 16


@dataclass
class Audit:
    """What was found in one set, or in one of its photos."""

    root: Path
    photos: int = 0
    splits: Counter[Split | None] = field(default_factory=Counter)  # photos in each; None counts those in none
    sides: list[int] = field(default_factory=list)  # the longer one of each photo
    encodings: Counter[str] = field(default_factory=Counter)  # labels, by how they are read
    shares: dict[str, list[float]] = field(default_factory=dict)  # of pixels marked, by kind of label
    kinds: Counter[str | None] = field(default_factory=Counter)  # objects of each; None counts those without one
    cameras: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)  # files that training refuses or leaves out
    remarks: list[str] = field(default_factory=list)  # files that it can use all the same
    signatures: dict[Split, dict[Path, np.ndarray]] = field(default_factory=dict)


def audit(root: Path) -> Audit:
    """Reads every photo and label of a set, in all its splits."""
    dataset = arrange(read_catalogue(root))
    report = Audit(root, len(dataset.splits), Counter(dataset.splits.values()))
    report.problems, report.remarks = _pairing_problems(dataset), list(dataset.catalogue.remarks)
    report.kinds.update(dict.fromkeys(dataset.catalogue.kinds, 0))
    report.cameras = {entry.camera for entry in dataset.catalogue.entries.values() if entry.camera}
    labels: dict[Path, list[Example]] = defaultdict(list)
    for example in dataset.examples + dataset.validation + dataset.test + dataset.outside + dataset.unused:
        labels[example.photo].append(example)
    photos = [photo for photo, split in dataset.splits.items() if split or photo in labels]
    has_kinds = bool(report.kinds)

    def inspect(photo: Path) -> Audit:
        return _inspect(photo, dataset.splits[photo], labels.get(photo, []), has_kinds)

    with progress(f"Checking {root.name}", len(photos)) as advance:
        for part in threaded_map(inspect, photos):
            _add(report, part)
            advance(1)
    report.problems = list(dict.fromkeys(report.problems))  # every mask of an ambiguous folder says the same
    return report


def _pairing_problems(dataset: Dataset) -> list[str]:
    unlabelled = list(dataset.unlabelled)
    if tested := {example.photo for example in dataset.test}:  # a test split may well have no labels at all
        unlabelled += [photo for photo, split in dataset.splits.items() if split == "test" and photo not in tested]
    problems = dataset.catalogue.faults + dataset.catalogue.conflicts + dataset.faults
    problems += [reader.missing for reader in dataset.catalogue.homeless]
    problems += [f"{path}: no photo for this label" for path in dataset.orphans]
    problems += [f"{path}: no label for this photo" for path in unlabelled]
    return problems if dataset.splits else [*problems, f"{dataset.catalogue.root}: holds no photos"]


def _add(report: Audit, part: Audit) -> None:
    report.sides += part.sides
    report.encodings += part.encodings
    report.kinds.update(part.kinds)
    report.problems += part.problems
    report.remarks += part.remarks
    for split, signatures in part.signatures.items():
        report.signatures.setdefault(split, {}).update(signatures)
    for kind, shares in part.shares.items():
        report.shares.setdefault(kind, []).extend(shares)


def _inspect(path: Path, split: Split | None, examples: list[Example], has_kinds: bool) -> Audit:
    try:
        photo = read_photo(path, min_side=8 * SIGNATURE_SIDE)
    except CrypsisError as error:
        return Audit(path, problems=[str(error)])
    report = Audit(path, sides=[max(photo.width, photo.height)])
    if split:
        report.signatures = {split: {path: _signature(photo.rgb)}}
    for example in examples:
        try:
            _inspect_shape(example, INSPECTIONS[example.kind](example, report), photo, report)
            if has_kinds and example is examples[0]:
                report.kinds.update(one.kind for one in example.read_objects((photo.width, photo.height)).objects)
        except CrypsisError as error:
            report.problems.append(str(error))
    if len(examples) > 1 and (examples[0].kind == "scribble" or examples[1].kind != "scribble"):
        report.remarks.append(f"{examples[1].place}: not used, as the page's {examples[0].label} comes first")
    return report


def _inspect_mask(example: Example, report: Audit) -> np.ndarray:
    mask = example.read_mask()
    objects = mask.objects
    if isinstance(example.reader, DrawingReader):  # shapes cannot be inverted, nor empty by mistake
        return objects
    if not objects.any() and mask.unlabelled is not None:
        report.remarks.append(f"{example.label}: has unlabelled pixels, but no object")
    elif not objects.any():
        report.remarks.append(f"{example.label}: empty, so it counts as an empty scene")
    elif all(side.all() for side in (objects[0], objects[-1], objects[:, 0], objects[:, -1])):
        report.remarks.append(f"{example.label}: its object covers all four edges; is it inverted?")
    return objects


def _inspect_scribbles(example: Example, report: Audit) -> np.ndarray:
    scribbles = example.read_scribbles()
    if not scribbles.any():
        report.problems.append(f"{example.label}: holds no stroke")
    elif scribbles.max() == OBJECT or not (scribbles == OBJECT).any():
        report.remarks.append(f"{example.label}: has strokes of one class only")
    return scribbles


def _inspect_boxes(example: Example, report: Audit) -> np.ndarray:
    assert example.source
    annotation = example.source.read_objects()
    return painted(annotation.objects, annotation.width, annotation.height)


INSPECTIONS = {
    "mask": _inspect_mask,
    "scribble": _inspect_scribbles,
    "boxes": _inspect_boxes,
    "present": _inspect_boxes,
}


def _inspect_shape(example: Example, marked: np.ndarray, photo: Photo, report: Audit) -> None:
    assert example.label and example.reader
    report.encodings[f"{example.kind}, {example.reader.describe(example.label)}"] += 1
    report.shares.setdefault(example.kind, [np.count_nonzero(marked) / marked.size])
    if marked.shape != (photo.height, photo.width):
        check_shapes_alike(example.label, marked.shape, (photo.height, photo.width), "photo")
        sizes = f"{marked.shape[1]}×{marked.shape[0]}, its photo {photo.width}×{photo.height}"
        report.remarks.append(f"{example.place}: is {sizes}; it will be resized")


def _signature(rgb: np.ndarray) -> np.ndarray:
    """Coarse edges as a unit vector. They survive resizing and re-encoding, and differ between photos."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (SIGNATURE_SIDE, SIGNATURE_SIDE), interpolation=cv2.INTER_AREA)
    edges = np.concatenate([np.diff(small, axis=axis).ravel() for axis in (0, 1)])
    edges = np.tanh((edges - edges.mean()) / (np.abs(edges).mean() + 1))  # a shared frame or banner must not decide
    return edges / (np.linalg.norm(edges) + 1e-3)


def shared_photos(audits: Sequence[Audit]) -> Iterator[tuple[Path, Path]]:
    """Pairs of photos in different sets, or in different splits of one, that show the same picture."""
    groups = [signatures for report in audits for signatures in report.signatures.values()]
    for place, earlier in enumerate(groups):
        paths, vectors = list(earlier), np.stack(list(earlier.values()))
        for path, vector in (item for later in groups[place + 1 :] for item in later.items()):
            yield from ((paths[index], path) for index in np.flatnonzero(vectors @ vector > SAME_PHOTO))
