"""The two sets of a translation, checked before any training."""

from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.data.datasets import PHOTO_FOLDERS, Example, read_dataset, read_unlabelled, subfolder
from crypsis.data.labels import check_shapes_alike, read_mask
from crypsis.data.photos import read_photo

MIN_PHOTOS = 8


def read_pair(example: Example) -> tuple[np.ndarray, np.ndarray]:
    """The photo at its own size, and its bool mask at the same."""
    rgb = read_photo(example.photo).rgb
    mask = read_mask(example.label) if example.label else np.zeros(rgb.shape[:2], bool)
    check_shapes_alike(example.label, mask.shape, rgb.shape, "photo")
    return rgb, cv2.resize(mask.view(np.uint8), rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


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
    try:
        return read_dataset(root, "masks").examples
    except CrypsisError:
        return read_unlabelled((root.is_dir() and subfolder(root, PHOTO_FOLDERS)) or root, "present")


def check_enough(examples: list[Example], root: Path) -> None:
    if len(examples) < MIN_PHOTOS:
        raise CrypsisError(
            f"{root} has too few photos to train a translator: {len(examples)}, of at least {MIN_PHOTOS}"
        )
