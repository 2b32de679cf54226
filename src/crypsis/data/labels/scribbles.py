"""Scribbles: S-COD's values, or strokes of paint."""

import io
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.classes import NO_CLASS, UNKNOWN, ClassTable
from crypsis.data.labels.objects import Annotation, connected_pieces
from crypsis.data.labels.pixels import is_lossy, source_name
from crypsis.data.photos import opened, upright

UNLABELLED, OBJECT, BACKGROUND = 0, 1, 2
SCRIBBLE_PALETTE = [0, 0, 0, 255, 0, 0, 0, 255, 255]
VALUES_BELOW = 16  # a file that is no brighter holds values, not paint


class ContradictionError(CrypsisError):
    """A palette's values say one class, and its colours the other."""


class ScribbleSet:
    """The scribble files of one folder."""

    def __init__(self, files: Iterable[Path], ours: bool = False, table: ClassTable | None = None) -> None:
        """With `ours`, the annotation page writes here too, and its palette says nothing about other files."""
        self._files, self.ours, self.table = list(files), ours, table

    def read(self, path: Path) -> np.ndarray:
        """Scribbles as H×W uint8: 0 unlabelled, 1 object, 2 background."""
        return self._read(path)[0]

    def describe(self, path: Path) -> str:
        """How the file is read, in words."""
        return self._read(path)[1]

    def read_objects(self, path: Path) -> Annotation:
        """Each connected stroke on an object as an object. All that no stroke touches is unlabelled."""
        scribbles = self.read(path)
        if self.table and (classes := self._classes(path)) is not None:
            strokes = self.table.objects_among(classes)
        else:
            only_kind = self.table.kinds[0] if self.table and len(self.table.kinds) == 1 else None
            strokes = connected_pieces(scribbles == OBJECT, only_kind)
        return Annotation(scribbles.shape[1], scribbles.shape[0], strokes, scribbles == UNLABELLED, in_pieces=True)

    def _classes(self, path: Path) -> np.ndarray | None:
        """H×W class numbers, if the file holds strokes of class values on a ground of 255, as ScribbleSup's do."""
        classes = self.table.classes_in(path) if self.table else None
        if not self.table or classes is None or (classes == NO_CLASS).mean() < 0.5:
            return None
        if classes.min() == UNKNOWN:
            raise self.table.unknown_in(path, classes == UNKNOWN)
        return classes

    def _read(self, path: Path) -> tuple[np.ndarray, str]:
        if (classes := self._classes(path)) is not None:
            scribbles = np.select([classes > 0, classes == 0], [OBJECT, BACKGROUND], UNLABELLED).astype(np.uint8)
            return scribbles, "255 is unlabelled; 0 is background; other values are kinds"
        try:
            return _decode(path, by_colour=False)
        except ContradictionError:
            if not self._palettes_vary:
                raise
            return _decode(path, by_colour=True)

    @cached_property
    def _palettes_vary(self) -> bool:
        """Whether the value 1 is red in one file and not in another. Then an editor has numbered the colours."""
        meanings = set()
        for path in self._files:
            with suppress(CrypsisError), opened(path) as image:
                palette = (image.mode == "P" and image.getpalette()) or []
                if len(palette) >= 6 and not (self.ours and palette[:9] == SCRIBBLE_PALETTE):
                    meanings.add(int(_classify(np.array([palette[3:6]]))[0][0]))
        return {OBJECT, BACKGROUND} <= meanings


def read_scribbles(source: Path | bytes) -> np.ndarray:
    """Scribbles that belong to no set, as H×W uint8: 0 unlabelled, 1 object, 2 background."""
    return _decode(source, by_colour=False)[0]


def _decode(source: Path | bytes, by_colour: bool) -> tuple[np.ndarray, str]:
    """The scribbles, and how they were read in words."""
    name = source_name(source)
    with opened(source) as file:
        storage, lossy = f"{file.format} {file.mode}", is_lossy(file)
        as_values = f"{storage}: 0 is unlabelled; 1 is object; 2 is background"
        image = upright(file)
        values = np.asarray(image)
        if lossy and 0 < values.max() < VALUES_BELOW:
            raise CrypsisError(f"{name}: JPEG does not keep the values 0, 1 and 2; save the scribbles as PNG")
        are_values = values.ndim == 2 and values.min() >= 0 and values.max() <= BACKGROUND
        if are_values and not by_colour and not _has_painted_palette(image, values, name):
            return values.astype(np.uint8), as_values
        rgba = np.asarray(image.convert("RGBA"))
    if rgba[..., :3].max() <= BACKGROUND and rgba[..., 0].any():
        return rgba[..., 0].copy(), as_values  # 0/1/2, saved as colour
    return _from_paint(rgba, lossy, name), f"{storage}: red is object; cyan, green and blue are background"


def _has_painted_palette(image: Image.Image, pixels: np.ndarray, name: str) -> bool:
    """Whether the colours rather than the values say what is what: an editor numbers its colours in any order."""
    if image.mode != "P":
        return False
    values = np.array([value for value in (UNLABELLED, OBJECT, BACKGROUND) if (pixels == value).any()], np.uint8)
    swatch = image.crop((0, 0, len(values), 1))  # keeps the palette and its transparency
    swatch.frombytes(values.tobytes())
    rgba = np.asarray(swatch.convert("RGBA"))[0]
    painted, foreign = _classify(rgba[:, :3] * (rgba[:, 3:] > 127))
    if foreign.any() or len(set(painted)) < len(values) or (painted == values).all():
        return False
    if painted[values == UNLABELLED].any():
        return True
    raise ContradictionError(
        f"{name}: its palette values (1 object, 2 background) contradict its colours (red object, cyan, green "
        "or blue background); save it as RGB to go by the colours, or as grey 0/1/2"
    )


def _classify(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For n×3 colours: their labels, and which of them are no scribble colour."""
    red, green, blue = colours.astype(np.int16).T
    cool = np.maximum(green, blue)
    painted = np.maximum(red, cool) >= 64  # anything darker is a soft rim or compression noise
    is_object, is_background = painted & (red > 2 * cool), painted & (cool > 2 * red)
    labels = (OBJECT * is_object + BACKGROUND * is_background).astype(np.uint8)
    return labels, painted & (labels == UNLABELLED)


def _from_paint(rgba: np.ndarray, lossy: bool, name: str) -> np.ndarray:
    alpha = rgba[..., 3]
    touched = (alpha > alpha.max() // 2) & rgba[..., :3].any(axis=2)  # the brush may be translucent
    colours = rgba[touched][:, :3]
    if len(colours) and colours.max() < VALUES_BELOW:
        raise CrypsisError(f"{name}: holds the value {colours.max()}; scribbles are 0, 1 (object), 2 (background)")
    scribbles, foreign = np.zeros(touched.shape, np.uint8), np.zeros(touched.shape, bool)
    scribbles[touched], foreign[touched] = _classify(colours)
    # Colours mix where two soft strokes cross, and in a JPEG along every stroke.
    near = [cv2.dilate((scribbles == c).view(np.uint8), np.ones((5, 5), np.uint8)) for c in (OBJECT, BACKGROUND)]
    foreign &= ~(np.logical_or(*near) if lossy else np.logical_and(*near))
    if foreign.any():
        found, counts = np.unique(rgba[foreign][:, :3], axis=0, return_counts=True)
        named = ", ".join("#" + bytes(colour).hex() for colour in found[np.argsort(-counts)[:3]])
        raise CrypsisError(
            f"{name}: unknown scribble colour {named}; paint the object red and the background "
            "cyan, green or blue, on black or transparent"
        )
    return scribbles


def encode_scribbles(scribbles: np.ndarray) -> bytes:
    """A PNG with S-COD's values, and a palette that makes them visible."""
    image = Image.fromarray(scribbles)
    image.putpalette(SCRIBBLE_PALETTE)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def resize_scribbles(scribbles: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each new pixel takes the class that covers most of it, however little, so no thin stroke vanishes."""
    smaller = (min(width, scribbles.shape[1]), min(height, scribbles.shape[0]))
    if smaller != scribbles.shape[::-1]:
        on_object, on_background = (
            cv2.resize((scribbles == label).astype(np.float32), smaller, interpolation=cv2.INTER_AREA)
            for label in (OBJECT, BACKGROUND)
        )
        scribbles = np.where(on_background > on_object, BACKGROUND, on_object > 0).astype(np.uint8)
    return cv2.resize(scribbles, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
