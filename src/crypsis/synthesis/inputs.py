"""The two sets of a translation, checked before any training."""

from pathlib import Path
from typing import NamedTuple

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


class MaskedPhoto(NamedTuple):
    """A photo at its own size, with its mask."""

    rgb: np.ndarray  # H×W×3 uint8
    mask: np.ndarray  # H×W bool


def read_masked_photo(example: Example) -> MaskedPhoto:
    """An example's photo and mask. Without a label, the mask is empty."""
    rgb = read_photo(example.photo).rgb
    mask = example.read_mask().objects if example.label else np.zeros(rgb.shape[:2], bool)
    check_shapes_alike(example.label, mask.shape, rgb.shape, "photo")
    return MaskedPhoto(rgb, _resized(mask, rgb.shape))


def read_unlabelled_pixels(example: Example, shape: tuple[int, ...]) -> np.ndarray | None:
    """The pixels that an example's mask leaves unlabelled, as H×W bool in this shape; None if there are none."""
    unlabelled = example.read_mask().unlabelled
    return None if unlabelled is None else _resized(unlabelled, shape)


def _resized(mask: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(mask.view(np.uint8), (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def read_salient(root: Path) -> list[Example]:
    """The examples of the salient set. Each must have a mask that shows both object and background."""
    dataset = read_dataset(root, "masks")
    if dataset.unlabelled:
        raise CrypsisError(f"these salient photos have no mask:{name_some(list(map(str, dataset.unlabelled)))}")
    shares = threaded_map(lambda example: read_masked_photo(example).mask.mean(), dataset.examples)
    flat = [str(example.label) for example, share in zip(dataset.examples, shares, strict=True) if share in (0, 1)]
    if flat:
        raise CrypsisError(f"these masks are empty or full, but must show object and background:{name_some(flat)}")
    return dataset.examples


def read_camouflaged(root: Path) -> list[Example]:
    """The training photos of the camouflaged set. Masks are optional here, as they only calibrate the threshold."""
    entries = read_catalogue(root).entries
    if any("masks" in entry.given | entry.drawn for entry in entries.values()):
        return read_dataset(root, "masks").examples
    photos = read_unlabelled(next(iter(subfolders(root, PHOTO_FOLDERS)), root), "present")
    held_out = {photo for photo, entry in entries.items() if entry.split in ("val", "test")}
    return [example for example in photos if example.photo in entries and example.photo not in held_out]


def check_enough(examples: list[Example], root: Path) -> None:
    """Refuses a set that is too small to train a translator on."""
    if len(examples) < MIN_PHOTOS:
        raise CrypsisError(
            f"{root} has too few photos to train a translator: {len(examples)}, of at least {MIN_PHOTOS}"
        )
