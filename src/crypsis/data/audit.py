"""Checking data sets before anyone trains on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import progress
from crypsis.data.datasets import Example, read_dataset
from crypsis.data.labels import OBJECT, check_shapes_alike, read_scribbles, read_soft_mask
from crypsis.data.photos import Photo, opened, read_photo

SAME_PHOTO = 0.9  # correlation of two signatures
SIGNATURE_SIDE = 16


@dataclass
class Audit:
    root: Path
    photos: int = 0
    sides: list[int] = field(default_factory=list)  # the longer one of each photo
    encodings: Counter[str] = field(default_factory=Counter)
    shares: dict[str, list[float]] = field(default_factory=dict)  # of pixels marked, by kind of label
    problems: list[str] = field(default_factory=list)  # files that training refuses or leaves out
    remarks: list[str] = field(default_factory=list)  # files that it can use all the same
    signatures: dict[Path, np.ndarray] = field(default_factory=dict)


def audit(root: Path) -> Audit:
    dataset = read_dataset(root)
    report = Audit(root, problems=[f"{path}: no photo for this label" for path in dataset.orphans])
    labels: dict[Path, list[Example]] = {photo: [] for photo in dataset.unlabelled}
    for example in dataset.examples + dataset.unused:
        labels.setdefault(example.photo, []).append(example)
    with progress(f"Checking {root.name}", len(labels)) as advance:
        for part in threaded_map(lambda item: _inspect(*item), labels.items()):
            report.photos += 1
            report.sides += part.sides
            report.encodings += part.encodings
            report.problems += part.problems
            report.remarks += part.remarks
            report.signatures |= part.signatures
            for kind, shares in part.shares.items():
                report.shares.setdefault(kind, []).extend(shares)
            advance(1)
    return report


def _inspect(path: Path, examples: list[Example]) -> Audit:
    report = Audit(path, problems=[] if examples else [f"{path}: no label for this photo"])
    try:
        photo = read_photo(path, min_side=8 * SIGNATURE_SIDE)
    except CrypsisError as error:
        return Audit(path, problems=[str(error)])
    report.sides, report.signatures = [max(photo.width, photo.height)], {path: _signature(photo.rgb)}
    for example in examples:
        try:
            _inspect_label(example, photo, report)
        except CrypsisError as error:
            report.problems.append(str(error))
    return report


def _inspect_label(example: Example, photo: Photo, report: Audit) -> None:
    assert example.label
    is_mask = example.kind == "mask"
    label = (read_soft_mask if is_mask else read_scribbles)(example.label)
    with opened(example.label) as image:
        values = sorted(str(value) for _, value in image.getcolors(3) or []) if image.mode in "1LP" else []
        report.encodings[f"{example.kind}: {image.format} {image.mode} {'/'.join(values)}".strip()] += 1
    marked = np.count_nonzero(label > 128 if is_mask else label)
    report.shares[example.kind] = [marked / label.size]
    if label.shape != (photo.height, photo.width):
        check_shapes_alike(example.label, label.shape, (photo.height, photo.width), "photo")
        sizes = f"{label.shape[1]}×{label.shape[0]}, its photo {photo.width}×{photo.height}"
        report.remarks.append(f"{example.label}: is {sizes}; it will be resized")
    if is_mask and not marked:
        report.remarks.append(f"{example.label}: empty, so it counts as an empty scene")
    elif not marked:
        report.problems.append(f"{example.label}: holds no stroke")
    elif not is_mask and (label.max() == OBJECT or not (label == OBJECT).any()):
        report.remarks.append(f"{example.label}: has strokes of one class only")


def _signature(rgb: np.ndarray) -> np.ndarray:
    """Coarse edges as a unit vector. They survive resizing and re-encoding, and differ between photos."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (SIGNATURE_SIDE, SIGNATURE_SIDE), interpolation=cv2.INTER_AREA)
    edges = np.concatenate([np.diff(small, axis=axis).ravel() for axis in (0, 1)])
    edges = np.tanh((edges - edges.mean()) / (np.abs(edges).mean() + 1))  # a shared frame or banner must not decide
    return edges / (np.linalg.norm(edges) + 1e-3)


def shared_photos(audits: Sequence[Audit]) -> Iterator[tuple[Path, Path]]:
    """Pairs of photos in different sets that show the same picture."""
    filled = [report.signatures for report in audits if report.signatures]
    for place, earlier in enumerate(filled):
        paths, vectors = list(earlier), np.stack(list(earlier.values()))
        for path, vector in (item for later in filled[place + 1 :] for item in later.items()):
            yield from ((paths[index], path) for index in np.flatnonzero(vectors @ vector > SAME_PHOTO))
