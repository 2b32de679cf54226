"""The objects of one photo, whatever the format that its label came in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from PIL import Image

Box = tuple[int, int, int, int]  # x0, y0, x1, y1 in pixels, ends exclusive


@dataclass(frozen=True)
class Mask:
    """Where the objects of one photo are."""

    levels: np.ndarray  # H×W uint8: 0 for background or unlabelled, 255 for an object, and any soft edge
    unlabelled: np.ndarray | None = None  # H×W bool, if there are such pixels

    @property
    def objects(self) -> np.ndarray:
        """H×W bool, cut above 128 as the field does."""
        return self.levels > 128


@dataclass(frozen=True, eq=False)
class LabelledObject:
    """One object of a label: its outline, or only a box around it."""

    box: Box
    mask: np.ndarray | None = None  # bool, of the box's size; None if only the box is known
    kind: str | None = None
    crowd: bool = False  # it may be several objects that were not told apart
    value: int = 0  # which of its mask's values it is a piece of, where those have no names

    @classmethod
    def within(cls, pixels: np.ndarray, left: int = 0, top: int = 0) -> Self | None:
        """The object that h×w bool pixels mark, given where they lie in the photo; None if they mark nothing."""
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(pixels).view(np.uint8))
        if not width:
            return None
        return cls(
            (left + x, top + y, left + x + width, top + y + height), pixels[y : y + height, x : x + width].copy()
        )

    @property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns of its box."""
        left, top, right, bottom = self.box
        return slice(top, bottom), slice(left, right)

    @property
    def pixels(self) -> np.ndarray:
        """Bool, of the box's size: the mask, or else the whole box."""
        left, top, right, bottom = self.box
        return np.ones((bottom - top, right - left), bool) if self.mask is None else self.mask

    @property
    def area(self) -> int:
        """The number of its `pixels`."""
        return int(np.count_nonzero(self.pixels))

    def pixels_in(self, box: Box) -> np.ndarray:
        """Its pixels within any box of the photo, as bool of that box's size."""
        left, top, right, bottom = box
        seen = np.zeros((bottom - top, right - left), bool)
        own_left, own_top = self.box[:2]
        x0, y0, x1, y1 = max(left, own_left), max(top, own_top), min(right, self.box[2]), min(bottom, self.box[3])
        if x0 < x1 and y0 < y1:
            shared = self.pixels[y0 - own_top : y1 - own_top, x0 - own_left : x1 - own_left]
            seen[y0 - top : y1 - top, x0 - left : x1 - left] = shared
        return seen

    def overlap(self, other: "LabelledObject") -> int:
        """The number of pixels that two objects share."""
        if any(self.box[axis] >= other.box[axis + 2] or other.box[axis] >= self.box[axis + 2] for axis in (0, 1)):
            return 0
        return int(np.count_nonzero(other.pixels_in(self.box) & self.pixels))


def joined(pieces: list[LabelledObject]) -> LabelledObject:
    """Several pieces as one object, of the first one's kind. If any is only a box, so is the whole."""
    if len(pieces) == 1:
        return pieces[0]
    lefts, tops, rights, bottoms = zip(*(piece.box for piece in pieces), strict=True)
    box = (min(lefts), min(tops), max(rights), max(bottoms))
    if any(piece.mask is None for piece in pieces):
        return replace(pieces[0], box=box, mask=None)
    mask = np.zeros((box[3] - box[1], box[2] - box[0]), bool)
    for piece in pieces:
        left, top, right, bottom = piece.box
        mask[top - box[1] : bottom - box[1], left - box[0] : right - box[0]] |= piece.pixels
    return replace(pieces[0], box=box, mask=mask)


def connected_pieces(pixels: np.ndarray, kind: str | None = None) -> list[LabelledObject]:
    """The pieces of H×W bool pixels, in reading order. Pixels that touch at a corner are connected."""
    whole = LabelledObject.within(pixels)
    if whole is None:
        return []
    left, top = whole.box[:2]
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(whole.pixels.view(np.uint8))
    return [
        LabelledObject((left + x, top + y, left + x + w, top + y + h), numbers[y : y + h, x : x + w] == number, kind)
        for number, (x, y, w, h, _) in enumerate(boxes[1:].tolist(), 1)
    ]


def painted(objects: Iterable[LabelledObject], width: int, height: int) -> np.ndarray:
    """The pixels of all these objects, as H×W bool."""
    canvas = np.zeros((height, width), bool)
    for one in objects:
        canvas[one.window] |= one.pixels
    return canvas


@dataclass(frozen=True, eq=False)
class Annotation:
    """All that the label of one photo says."""

    width: int
    height: int
    objects: list[LabelledObject]
    unlabelled: np.ndarray | None = None  # H×W bool, if there are such pixels
    in_pieces: bool = False  # the label tells no objects apart, so each is a connected piece of one value

    @property
    def has_boxes(self) -> bool:
        """Whether any object is only a box."""
        return any(one.mask is None for one in self.objects)

    def with_kinds(self, kinds: Iterable[str | None]) -> "Annotation":
        """The same objects, with these kinds in their order."""
        return replace(self, objects=[replace(one, kind=kind) for one, kind in zip(self.objects, kinds, strict=True)])

    def to_mask(self) -> Mask:
        """The outlined objects as one mask. What lies in a mere box is unlabelled."""
        outlined = painted((one for one in self.objects if one.mask is not None), self.width, self.height)
        levels = outlined.view(np.uint8) * np.uint8(255)
        if self.unlabelled is None and not self.has_boxes:
            return Mask(levels)
        unlabelled = painted((one for one in self.objects if one.mask is None), self.width, self.height)
        if self.unlabelled is not None:
            unlabelled |= self.unlabelled
        unlabelled &= ~outlined
        return Mask(levels, unlabelled if unlabelled.any() else None)

    def resized(self, width: int, height: int) -> "Annotation":
        """The annotation of the same photo at another size. No object vanishes."""
        if (width, height) == (self.width, self.height):
            return self
        objects = [_scaled(one, width / self.width, height / self.height, width, height) for one in self.objects]
        unlabelled = None if self.unlabelled is None else _resized(self.unlabelled, width, height)
        return Annotation(width, height, objects, unlabelled, self.in_pieces)

    def turned(self, turn: Image.Transpose) -> "Annotation":
        """The annotation of the photo after one of the four turns that lay it on its side."""

        def turn_pixels(pixels: np.ndarray) -> np.ndarray:
            return np.asarray(Image.fromarray(pixels.astype(np.uint8)).transpose(turn)) > 0

        def turn_object(one: LabelledObject) -> LabelledObject:
            top, left, bottom, right = one.box
            if turn in (Image.Transpose.ROTATE_270, Image.Transpose.TRANSVERSE):
                left, right = self.height - right, self.height - left
            if turn in (Image.Transpose.ROTATE_90, Image.Transpose.TRANSVERSE):
                top, bottom = self.width - bottom, self.width - top
            mask = None if one.mask is None else turn_pixels(one.mask)
            return replace(one, box=(left, top, right, bottom), mask=mask)

        unlabelled = None if self.unlabelled is None else turn_pixels(self.unlabelled)
        return Annotation(self.height, self.width, list(map(turn_object, self.objects)), unlabelled, self.in_pieces)


def _scaled(one: LabelledObject, across: float, down: float, width: int, height: int) -> LabelledObject:
    left, top = min(round(one.box[0] * across), width - 1), min(round(one.box[1] * down), height - 1)
    right, bottom = max(round(one.box[2] * across), left + 1), max(round(one.box[3] * down), top + 1)
    mask = None if one.mask is None else _resized(one.mask, right - left, bottom - top)
    return replace(one, box=(left, top, right, bottom), mask=mask)


def _resized(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    cover = cv2.resize(pixels.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA)
    return (cover >= cover.max() / 2) & (cover > 0)
