"""The two sets of a translation, checked before any training."""

from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.data.catalogue import read_catalogue
from crypsis.data.datasets import Example, read_dataset, read_unlabelled
from crypsis.data.labels import check_shapes_alike
from crypsis.data.layouts.paired import PHOTO_FOLDERS
from crypsis.data.layouts.part import subfolders
from crypsis.data.photos import read_photo

MIN_PHOTOS = 8


def read_pair(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """The photo at its own size, and its bool mask at the same."""
    rgb = read_photo(example.photo).rgb
    mask = example.read_mask().objects if example.label else np.zeros(rgb.shape[:2], bool)
    check_shapes_alike(example.label, mask.shape, rgb.shape, "photo")
    return rgb, _resized(mask, rgb.shape)


def read_unlabelled_pixels(example: Example, shape: tuple[int, ...]) -> np.ndarray | None:
    """The pixels that its mask leaves open, as bool at the photo's shape; None if there are none."""
    unlabelled = example.read_mask().unlabelled
    return None if unlabelled is None else _resized(unlabelled, shape)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.view(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def read_salient(root: Path) -> list[Example]:
    dataset = read_dataset(root, "masks")
    if dataset.unlabelled:
        raise CrypsisError(f"these salient photos have no mask:{name_some([str(p) for p in dataset.unlabelled])}")
    shares = threaded_map(lambda example: read_pair(example)[1].mean(), dataset.examples)
    if flat := [str(e.label) for e, share in zip(dataset.examples, shares, strict=True) if share in (0, 1)]:
        raise CrypsisError(f"these masks are empty or full, but must show object and background:{name_some(flat)}")
    return dataset.examples


def read_like(root: Path) -> list[Example]:
    """Masks are optional here: they only calibrate the threshold."""
    entries = read_catalogue(root).entries
    if any("masks" in entry.given | entry.drawn for entry in entries.values()):
        return read_dataset(root, "masks").examples
    photos = read_unlabelled(next(iter(subfolders(root, PHOTO_FOLDERS)), root), "present")
    held = {photo for photo, entry in entries.items() if entry.split in ("val", "test")}
    return [example for example in photos if example.photo in entries and example.photo not in held]


def check_enough(examples: list[Example], root: Path) -> None:
    if len(examples) < MIN_PHOTOS:
        raise CrypsisError(
            f"{root} has too few photos to train a translator: {len(examples)}, of at least {MIN_PHOTOS}"
        )
