"""Masks: image files of one set, read under the encoding that the whole set shows."""

import io
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.data.labels.classes import NO_CLASS, UNKNOWN, ClassTable
from crypsis.data.labels.encoding import AmbiguousError, Encoding, Reading, decide
from crypsis.data.labels.objects import Annotation, Mask, connected_pieces
from crypsis.data.labels.pixels import BLACK, VOC_BORDER, WHITE, Pixels, source_name
from crypsis.data.labels.survey import SQUARE_5, Survey, read_mask_pixels, survey
from crypsis.data.photos import encode_image


class MaskSet:
    """The mask files of one folder. Their encoding is decided once, when it is first needed. Safe for threads."""

    def __init__(
        self,
        folder: Path,
        files: Iterable[Path],
        values_are_classes: bool = False,
        ours: bool = False,
        table: ClassTable | None = None,
    ) -> None:
        """With `ours`, the annotation page writes here too, so a file of 0 and 255 is as the page meant it."""
        self.table = table
        self.folder, self.values_are_classes, self.ours = folder, values_are_classes, ours
        self._files = list(files)
        self._surveys: dict[Path, Survey] = {}
        self._decision: Encoding | str | None = None  # a string says why there is none
        self._deciding = threading.Lock()

    def read(self, path: Path) -> Mask:
        """Raises CrypsisError if the file is no mask, or if the set is ambiguous."""
        if (classes := self._named_classes(path)) is not None:
            return Mask((classes > 0).view(np.uint8) * np.uint8(255), _unlabelled_among(classes))
        pixels, reading = self._surveyed(path)
        return _apply(reading, pixels, path)

    def read_objects(self, path: Path) -> Annotation:
        """Each connected piece of one value as an object. A value that the set's class table lacks is an error."""
        if (classes := self._named_classes(path)) is not None:
            assert self.table
            objects = self.table.objects_among(classes)
            return Annotation(classes.shape[1], classes.shape[0], objects, _unlabelled_among(classes), in_pieces=True)
        pixels, reading = self._surveyed(path)
        mask = _apply(reading, pixels, path)
        marked = mask.objects
        has_values = bool(reading and reading.background and reading.full is None)
        colours = sorted(pixels.colours) if has_values else []
        regions = (marked & pixels.where(colour) for colour in colours) if len(colours) > 2 else [marked]
        kind = self._kind_of_all(path, marked, has_values and not pixels.colours <= {BLACK, WHITE})
        objects = [
            replace(piece, value=value)
            for value, region in enumerate(regions)
            for piece in connected_pieces(region, kind)
        ]
        return Annotation(marked.shape[1], marked.shape[0], objects, mask.unlabelled, in_pieces=True)

    def _named_classes(self, path: Path) -> np.ndarray | None:
        """H×W class numbers, if the table names all that the file holds. 255 alone may be a plain mask's object."""
        classes = self.table.classes_in(path) if self.table else None
        if classes is None or classes.min() == UNKNOWN or (classes.min() == NO_CLASS and classes.max() <= 0):
            return None
        return classes

    def _kind_of_all(self, path: Path, marked: np.ndarray, has_values: bool) -> str | None:
        """The kind of the objects in a file whose values the table does not name."""
        if not self.table:
            return None
        classes = self.table.classes_in(path) if has_values else None
        if len(self.table.kinds) > 1 and classes is not None and (unknown := marked & (classes == UNKNOWN)).any():
            raise self.table.unknown_in(path, unknown)
        return self.table.kinds[0] if len(self.table.kinds) == 1 else None

    def _surveyed(self, path: Path) -> tuple[Pixels, Reading | None]:
        pixels = read_mask_pixels(path)
        found = survey(pixels) if self.ours or path not in self._surveys else self._surveys[path]
        return pixels, self._encoding_for(found).reading(found)

    def describe(self, path: Path) -> str:
        """How the file is read, in words."""
        if self.table and self._named_classes(path) is not None:
            return f"classes as {self.table.file.name} names them"
        found = self._surveys.get(path) or survey(read_mask_pixels(path))
        return self._encoding_for(found).describe(found)

    def map[Result](self, work: Callable[[Path, Mask], Result], paths: list[Path]) -> Iterator[tuple[Path, Result]]:
        """Does `work` on these masks on threads, and decodes each only once where it can.

        Each file is first read as if it were a set of its own. Where the whole set then decides otherwise, its
        work is done again, and its path is yielded again with the result that counts.
        """
        if self.table:
            yield from zip(paths, threaded_map(lambda path: work(path, self.read(path)), paths), strict=True)
            return

        def attempt(path: Path) -> tuple[Reading, Result] | None:
            pixels = read_mask_pixels(path)
            found = self._surveys[path] = survey(pixels)
            with suppress(AmbiguousError, CrypsisError):  # a fault that is real shows again below
                if reading := decide([found], self.values_are_classes).reading(found):
                    return reading, work(path, _apply(reading, pixels, path))
            return None

        readings = {}
        for path, outcome in zip(paths, threaded_map(attempt, paths), strict=True):
            if outcome:
                readings[path] = outcome[0]
                yield path, outcome[1]
        final = {path: self._encoding_for(self._surveys[path]).reading(self._surveys[path]) for path in paths}
        again = [path for path in paths if path not in readings or readings[path] != final[path]]
        yield from zip(again, threaded_map(lambda path: work(path, self.read(path)), again), strict=True)

    def _is_the_pages(self, found: Survey) -> bool:
        return self.ours and found.storage == "PNG L" and found.colours <= {BLACK, WHITE}

    def _encoding_for(self, found: Survey) -> Encoding:
        if self._is_the_pages(found):
            return Encoding()
        with self._deciding:
            if self._decision is None:
                self._decision = self._decide()
        if isinstance(self._decision, str):
            raise CrypsisError(self._decision)
        return self._decision

    def _decide(self) -> Encoding | str:
        def add_survey(path: Path) -> None:
            with suppress(CrypsisError):  # a damaged file is named when it is read
                self._surveys[path] = survey(read_mask_pixels(path))

        list(threaded_map(add_survey, [path for path in self._files if path not in self._surveys]))
        surveys = {path: self._surveys[path] for path in self._files if path in self._surveys}
        try:
            return decide([one for one in surveys.values() if not self._is_the_pages(one)], self.values_are_classes)
        except AmbiguousError as error:
            witness = next(path for path, found in surveys.items() if found is error.witness)
            return f"{self.folder}: {error} (see {witness.name})"


def read_mask(source: Path | bytes) -> np.ndarray:
    """The objects of a mask that belongs to no set, as H×W bool."""
    pixels = read_mask_pixels(source)
    found = survey(pixels)
    try:
        return _apply(decide([found]).reading(found), pixels, source).objects
    except AmbiguousError as error:
        raise CrypsisError(f"{source_name(source)}: {error}") from None


def _unlabelled_among(classes: np.ndarray) -> np.ndarray | None:
    return classes == NO_CLASS if classes.min() == NO_CLASS else None


def _apply(reading: Reading | None, pixels: Pixels, source: Path | bytes) -> Mask:
    if reading is None:
        raise CrypsisError(f"{source_name(source)}: is a photo, not a mask; remove it, or save its mask in its place")
    if reading.background is None:
        return Mask(np.full(pixels.values.shape[:2], 255, np.uint8))
    distance = pixels.distance(reading.background)
    if reading.full is None:
        unlabelled = pixels.where(reading.unlabelled) if reading.unlabelled else None
        objects = distance > 0 if unlabelled is None else (distance > 0) & ~unlabelled
        return Mask(objects.view(np.uint8) * np.uint8(255), unlabelled)
    if not reading.has_brighter_classes:
        return Mask(cv2.convertScaleAbs(distance, alpha=255 / reading.full))
    # Each edge is cut at half the level of its own object. Where two objects meet, there is no edge.
    nearby = np.maximum(cv2.dilate(distance, SQUARE_5), np.uint8(reading.full))
    levels = cv2.divide(distance, nearby, scale=255)
    levels[cv2.erode(distance, SQUARE_5) > reading.full // 2] = 255
    return Mask(levels)


def encode_mask(mask: np.ndarray, unlabelled: np.ndarray | None = None) -> bytes:
    """An H×W bool mask as a PNG of 0 and 255; with H×W bool `unlabelled`, as a palette PNG with VOC's border."""
    if unlabelled is None:
        return encode_image(mask.view(np.uint8) * np.uint8(255), ".png")
    image, file = Image.fromarray(np.where(unlabelled, 255, mask).astype(np.uint8)), io.BytesIO()
    image.putpalette([*BLACK, *WHITE * 254, *VOC_BORDER])
    image.save(file, "PNG")
    return file.getvalue()
