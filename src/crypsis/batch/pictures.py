"""Drawing the pictures of a result into hidden files, which get their final names once the result is stored."""

from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from crypsis.common.files import partial_for
from crypsis.data.labels import encode_mask
from crypsis.data.photos import encode_image
from crypsis.inference.drawing import crop, cutout, fitted, overlay, with_names
from crypsis.inference.found import Found, decode_masks, sigmoid
from crypsis.inference.regions import Box
from crypsis.results.measurements import measure_objects
from crypsis.results.pictures import Kind, files_of, in_series
from crypsis.results.records import Result

THUMBNAIL_SIDE = 400
VIDEO_OVERLAY_SIDE = 1920

Pixels = Callable[[int | None], np.ndarray]  # gives h×w×3 uint8 RGB with at least this side, or whole for None


class Staged(NamedTuple):
    """A finished file that does not have its name yet."""

    partial: Path
    final: Path

    @classmethod
    def at(cls, final: Path) -> "Staged":
        """Reserves a hidden path. Raises `OSError` now if the file system will not take the final name."""
        partial = partial_for(final)
        with suppress(FileNotFoundError):
            final.lstat()
        return cls(partial, final)


def draw(result: Result, kinds: Set[Kind], folder: Path, found: Found | None, pixels: Pixels | None) -> list[Staged]:
    """Writes a result's pictures of these kinds. Some need `found`, and some `pixels`, and are else left out."""
    if not kinds:
        return []
    mask, files = mask_of(result, found), []
    for kind in sorted(kinds):
        if picture := result.picture(kind):
            for path, content in _contents(kind, folder / picture, result, mask, found, pixels):
                files.append(Staged.at(path))
                files[-1].partial.write_bytes(content)
    return files


def surplus_crops(result: Result, kinds: Set[Kind], folder: Path) -> list[Path]:
    """The crops on disk of objects that a result no longer has, if crops are among the kinds that are drawn."""
    if Kind.CROPS not in kinds:
        return []
    first = str(result.picture(Kind.CROPS))
    wanted = {in_series(folder / first, number) for number in range(1, len(result.objects) + 1)}
    return [file for file in files_of(folder, first) if file not in wanted]


def _contents(
    kind: Kind, path: Path, result: Result, mask: np.ndarray, found: Found | None, pixels: Pixels | None
) -> Iterator[tuple[Path, bytes]]:
    match kind:
        case Kind.MASKS:
            yield path, encode_mask(mask)
        case Kind.PROBS if found:
            yield path, encode_image(_levels(found.prob), path.suffix)
        case Kind.ITERATIONS if found:
            for number, logits in reversed(list(enumerate(found.iterations, 1))):  # the first marks them all as done
                levels = _levels(sigmoid(cv2.resize(logits, mask.shape[::-1])))
                yield in_series(path, number), encode_image(levels, path.suffix)
        case Kind.THUMBNAILS if pixels:
            yield path, encode_image(fitted(pixels(THUMBNAIL_SIDE), THUMBNAIL_SIDE), path.suffix)
        case Kind.OVERLAYS if pixels:
            yield path, encode_image(with_kinds(overlay(_sized_like(mask, pixels(None)), mask), result), path.suffix)
        case Kind.CUTOUTS if pixels:
            yield path, encode_image(cutout(_sized_like(mask, pixels(None)), mask), path.suffix)
        case Kind.MEASURES if pixels:
            yield (
                path,
                measure_objects(result.objects, _sized_like(mask, pixels(None)), mask) if result.objects else b"",
            )
        case Kind.CROPS if pixels:
            for number, part in reversed(list(enumerate(result.objects, 1))):  # the first marks them all as done
                surroundings = crop(_sized_like(mask, pixels(None)), part.box)
                yield in_series(path, number), encode_image(surroundings, path.suffix)
        case Kind.STILLS if pixels:
            yield path, encode_image(_sized_like(mask, pixels(None)), path.suffix)


def mask_of(result: Result, found: Found | None) -> np.ndarray:
    """The union of a result's objects, as H×W bool. `found` is what it was just made from, which saves decoding."""
    if found and (found.objects == result.objects):
        return found.mask
    return decode_masks((part.mask for part in result.objects), result.width, result.height)


def with_kinds(picture: np.ndarray, result: Result) -> np.ndarray:
    """Writes the kinds of a result's objects into its overlay, of any size."""
    frame = Box(0, 0, result.width, result.height)
    return with_names(picture, frame, ((part.box, part.kind) for part in result.objects))


def small_overlay(rgb: np.ndarray, mask: np.ndarray, side: int) -> np.ndarray:
    """The overlay, shrunk until it fits a square of this side."""
    small = fitted(rgb, side)
    return overlay(small, cv2.resize(mask.view(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT))


def _sized_like(mask: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    """The sizes differ only for a video with non-square pixels whose records 0.2.0 made."""
    return rgb if rgb.shape[:2] == mask.shape else cv2.resize(rgb, mask.shape[::-1], interpolation=cv2.INTER_AREA)


def _levels(prob: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(prob, alpha=255)
