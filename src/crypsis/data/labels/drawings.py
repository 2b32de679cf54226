"""Labels that are shapes in a text file: what such a file says of one photo, and how that becomes pixels."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.labels.objects import Annotation, LabelledObject, Mask, joined, painted
from crypsis.data.labels.pixels import check_shapes_alike
from crypsis.data.photos import MAX_MEGAPIXELS, check_pixels, exif_turn, upright_size

SNAP = 0.25  # of a pixel: a point that was rounded to just before a pixel's start still lies in that pixel


class Figure(Protocol):
    """One piece of geometry. Each format may bring its own."""

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """Its pixels in a picture of this size; None if it lies outside. Raises `ValueError` if it is malformed."""


@dataclass(frozen=True)
class Rectangle:
    """A box around an object whose outline is not known."""

    left: float
    top: float
    right: float
    bottom: float
    relative: bool = False  # in shares of the picture's width and height, not in pixels

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """The box, cut to the picture and at least a pixel wide."""
        corners = points_in((self.left, self.top, self.right, self.bottom), self.relative, width, height)
        (left, top), (right, bottom) = corners.tolist()
        if right < left or bottom < top:
            raise ValueError("its width or height is negative")
        if left >= width or top >= height or right < 0 or bottom < 0:
            return None
        left, top = min(max(round(left), 0), width - 1), min(max(round(top), 0), height - 1)
        right, bottom = min(max(round(right), left + 1), width), min(max(round(bottom), top + 1), height)
        return LabelledObject((left, top, right, bottom))


@dataclass(frozen=True)
class Polygon:
    """An outline that runs through the object's outermost pixels, as OpenCV finds and fills it."""

    coordinates: tuple[float, ...]  # x, y, x, y, ...
    relative: bool = False

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """The pixels within the outline and under it."""
        points = np.floor(points_in(self.coordinates, self.relative, width, height) + SNAP).astype(np.int32)
        corner, end = np.maximum(points.min(axis=0), 0), np.minimum(points.max(axis=0) + 1, (width, height))
        if (end <= corner).any():
            return None
        canvas = np.zeros((end - corner)[::-1], np.uint8)
        cv2.fillPoly(canvas, [points - corner], (1,))
        return LabelledObject.within(canvas.view(bool), *corner.tolist())


def points_in(coordinates: tuple[float, ...], relative: bool, width: int, height: int) -> np.ndarray:
    """Coordinates as N×2 pixels. Points far off the picture are refused, as drawing them could take any time."""
    if not coordinates or len(coordinates) % 2:
        raise ValueError(f"it has {len(coordinates)} coordinates, but needs an x and a y for each point")
    sides = np.array([width, height])
    points = np.array(coordinates, float).reshape(-1, 2) * (sides if relative else 1)
    if not ((points >= -sides) & (points <= 2 * sides)).all():
        raise ValueError(f"it reaches far outside its photo of {width}×{height} pixels")
    return points


class Role(Enum):
    """What a shape says of its pixels."""

    OBJECT = auto()
    UNLABELLED = auto()
    HOLE = auto()  # they are taken out of the objects before it


@dataclass(frozen=True)
class Shape:
    """One entry of a label file."""

    figures: tuple[Figure, ...]  # its pieces
    kind: str | None
    place: str = field(compare=False, repr=False)  # in the file, such as "line 3"
    role: Role = Role.OBJECT
    crowd: bool = False


@dataclass(frozen=True)
class Drawing:
    """What a label file says of one photo."""

    file: Path
    names: tuple[str, ...]  # paths of the photo, with or without a suffix; the surest first
    shapes: tuple[Shape, ...] = ()
    size: tuple[int, int] | None = None  # width and height of the picture that was drawn on; None for the photo's
    place: str = ""  # in a file that serves many photos, such as "images[3]"
    camera: str | None = None
    unmarked: bool = False  # the photo holds an object for which there is no shape

    @property
    def where(self) -> str:
        """The file and the place in it, for a message."""
        return f"{self.file}, {self.place}" if self.place else str(self.file)

    @property
    def has_boxes(self) -> bool:
        """Whether any object is only a box."""
        objects = (shape for shape in self.shapes if shape.role is Role.OBJECT)
        return any(isinstance(figure, Rectangle) for shape in objects for figure in shape.figures)


@dataclass(frozen=True)
class DrawingReader:
    """Reads the drawing of one photo. As with the readers of image files, its methods take the label's path."""

    drawing: Drawing
    format: str  # its name
    photo: Path | None  # None if it is missing

    def read(self, path: Path) -> Mask:
        """The outlined objects as one mask, upright and at the size that they were drawn at."""
        return self.read_objects(path).to_mask()

    @property
    def missing(self) -> str:
        """Says which photo is missing, if it is."""
        return f"{self.drawing.where}: its photo {self.drawing.names[-1]} is missing"

    def describe(self, path: Path) -> str:
        """How the label is read, in words."""
        return self.format

    def read_objects(self, path: Path) -> Annotation:
        """The objects, upright and at the size that they were drawn at."""
        drawing = self.drawing
        if self.photo is None:
            if drawing.size is None:
                raise CrypsisError(self.missing)
            return self._drawn(*drawing.size)
        width, height = upright_size(self.photo)
        annotation = self._drawn(*drawing.size or (width, height))
        # Tools that ignore EXIF rotation state the size of the photo as it is stored, and drew on that.
        if (annotation.width - annotation.height) * (width - height) < 0 and (turn := exif_turn(self.photo)):
            annotation = annotation.turned(turn)
        check_shapes_alike(drawing.where, (annotation.height, annotation.width), (height, width), "photo")
        return annotation

    def _drawn(self, width: int, height: int) -> Annotation:
        check_pixels(self.drawing.where, width, height, MAX_MEGAPIXELS)
        objects: list[LabelledObject] = []
        unlabelled = []
        for shape in self.drawing.shapes:
            drawn = self._draw(shape, width, height)
            if shape.role is Role.OBJECT:
                objects.append(drawn)
            elif shape.role is Role.UNLABELLED:
                unlabelled.append(drawn)
            else:
                objects = [rest for one in objects if (rest := _without(one, drawn))]
        return Annotation(width, height, objects, painted(unlabelled, width, height) if unlabelled else None)

    def _draw(self, shape: Shape, width: int, height: int) -> LabelledObject:
        try:
            pieces = [piece for figure in shape.figures if (piece := figure.draw(width, height))]
            if not pieces:
                raise ValueError(f"it marks no pixel of its photo of {width}×{height} pixels")
        except ValueError as error:
            raise CrypsisError(f"{self.drawing.file}, {shape.place}: {error}") from None
        return replace(joined(pieces), kind=shape.kind, crowd=shape.crowd)


def _without(one: LabelledObject, hole: LabelledObject) -> LabelledObject | None:
    if one.mask is None:
        return one
    rest = LabelledObject.within(one.mask & ~hole.pixels_in(one.box), *one.box[:2])
    return rest and replace(one, box=rest.box, mask=rest.mask)
