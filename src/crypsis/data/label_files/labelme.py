"""labelme: a JSON file for each photo. Shapes are filled as labelme's own export fills them."""

import base64
from dataclasses import dataclass, replace
from math import dist
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageDraw
from pydantic import Field, NonNegativeInt

from crypsis.common.errors import CrypsisError
from crypsis.data.label_files.files import KindName, Labels, Schema, SetFiles, read_json
from crypsis.data.labels.drawings import Drawing, Figure, Rectangle, Role, Shape, points_in
from crypsis.data.labels.objects import LabelledObject
from crypsis.data.photos import opened

LINE_WIDTH, POINT_RADIUS = 10, 5  # pixels
ROLES = {"_background_": Role.HOLE, "__ignore__": Role.UNLABELLED}
LEAST_POINTS = {"point": 1, "points": 1, "polygon": 3}  # other shapes need two

ShapeType = Literal[
    "polygon", "rectangle", "oriented_rectangle", "rotation", "circle", "line", "linestrip", "point", "points", "mask"
]


class Entry(Schema):
    """One of the file's `shapes`."""

    label: KindName
    points: list[tuple[float, float]]
    shape_type: ShapeType | None = None
    group_id: str | None = None
    mask: str | None = None


class LabelmeFile(Schema):
    """The labelme file of one photo."""

    shapes: list[Entry]
    photo: str | None = Field(None, alias="imagePath")
    width: NonNegativeInt | None = Field(None, alias="imageWidth")
    height: NonNegativeInt | None = Field(None, alias="imageHeight")


@dataclass(frozen=True)
class Sketch:
    """A polygon, circle, line or point."""

    form: ShapeType
    coordinates: tuple[float, ...]

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """Its pixels, drawn on a canvas just large enough."""
        points = points_in(self.coordinates, False, width, height)
        radius = dist(points[0], points[1]) if self.form == "circle" else POINT_RADIUS
        reach = radius + LINE_WIDTH
        corner = np.maximum(points.min(axis=0) - reach, 0).astype(int)
        end = np.minimum(points.max(axis=0) + reach, (width, height)).astype(int)
        if (end <= corner).any():
            return None
        canvas = Image.new("L", tuple((end - corner).tolist()))
        pen, places = ImageDraw.Draw(canvas), [(x, y) for x, y in (points - corner).tolist()]
        if self.form in ("line", "linestrip"):
            pen.line(places, fill=1, width=LINE_WIDTH)
        elif self.form in ("circle", "point", "points"):
            for x, y in places[:1] if self.form == "circle" else places:
                pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=1, outline=1)
        else:
            pen.polygon(places, fill=1, outline=1)
        return LabelledObject.within(np.asarray(canvas) > 0, *corner.tolist())


@dataclass(frozen=True)
class Patch:
    """A small mask, and where its top left pixel lies."""

    png: str  # in Base64
    corner: tuple[float, float]

    def draw(self, width: int, height: int) -> LabelledObject | None:
        """Its pixels within the picture."""
        left, top = points_in(self.corner, False, width, height)[0].astype(int).tolist()
        try:
            with opened(base64.b64decode(self.png)) as image:
                pixels = np.asarray(image.convert("L")) > 0
        except (CrypsisError, ValueError):
            raise ValueError("its mask is not a readable image") from None
        seen = pixels[max(-top, 0) : max(height - top, 0), max(-left, 0) : max(width - left, 0)]
        return LabelledObject.within(seen, max(left, 0), max(top, 0)) if seen.size else None


def read(files: SetFiles) -> Labels:
    """Every labelme file of a set. It names no kinds but those that it uses."""
    labels = Labels()
    for path in files.json_with("shapes", "imagePath"):
        with labels.noting_faults():
            document = read_json(path, LabelmeFile)
            # Users rename a photo and its label together, and the name inside stays.
            names = (files.index.own_name(path), *filter(None, [document.photo]))
            size = (document.width, document.height) if document.width and document.height else None
            labels.drawings.append(Drawing(path, names, _shapes(path, document.shapes), size))
    return labels


def _shapes(path: Path, entries: list[Entry]) -> tuple[Shape, ...]:
    """Shapes with the same label and `group_id` are one object."""
    shapes: dict[tuple[str, str | int], Shape] = {}
    for number, entry in enumerate(entries):
        place, role = f"shapes[{number}]", ROLES.get(entry.label, Role.OBJECT)
        figure = _figure(f"{path}, {place}", entry)
        key = (entry.label, number if entry.group_id is None or role is not Role.OBJECT else entry.group_id)
        shape = shapes.get(key, Shape((), entry.label if role is Role.OBJECT else None, place, role))
        shapes[key] = replace(shape, figures=(*shape.figures, figure))
    return tuple(shapes.values())


def _figure(where: str, entry: Entry) -> Figure:
    form = entry.shape_type or "polygon"
    if len(entry.points) < (least := LEAST_POINTS.get(form, 2)):
        raise CrypsisError(f"{where}: a {form} needs {least} points, but this has {len(entry.points)}")
    xs, ys = zip(*entry.points, strict=True)
    if form == "rectangle":
        return Rectangle(min(xs), min(ys), max(xs), max(ys))
    if form == "mask":
        return Patch(entry.mask or "", entry.points[0])
    return Sketch(form, tuple(value for point in entry.points for value in point))
