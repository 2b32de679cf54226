"""Pascal VOC: an XML file of boxes for each photo. Roboflow and CVAT's LabelMe export add polygons."""

import re
from math import isfinite
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from crypsis.common.errors import CrypsisError
from crypsis.data.label_files.files import Labels, SetFiles
from crypsis.data.labels.classes import kind_name
from crypsis.data.labels.drawings import Drawing, Figure, Polygon, Rectangle, Shape

COORDINATE = re.compile(r"[xy]\d*")  # the tags within a polygon


def read(files: SetFiles) -> Labels:
    """Every VOC file of a set. Other XML, such as a camera's notes on a clip, is passed over."""
    labels = Labels()
    for path in files.ending_in(".xml"):
        with labels.noting_faults():
            content = path.read_bytes()
            try:
                root = ElementTree.fromstring(content)
            except (ElementTree.ParseError, ValueError, LookupError) as error:
                if b"<annotation" in content or files.index.find(path, files.index.own_name(path)):
                    raise CrypsisError(f"{path}: not XML ({error})") from None
                continue
            if root.tag == "annotation":
                labels.drawings.append(_drawing(path, root, files))
            elif root.tag == "annotations":
                labels.remarks.append(f"{path}: CVAT's own XML is not read; export COCO from CVAT instead")
    return labels


def _drawing(path: Path, root: Element, files: SetFiles) -> Drawing:
    shapes = []
    for number, element in enumerate(root.findall("object"), 1):
        place = f"object {number}"
        if not (kind := kind_name(element.findtext("name", ""))):
            raise CrypsisError(f"{path}, {place}: it has no name")
        if element.findtext("deleted", "").strip() != "1":
            shapes.append(Shape((_figure(f"{path}, {place}", element),), kind, place))
    width, height = (round(_number(str(path), root.findtext(f"size/{side}") or "0")) for side in ("width", "height"))
    names = (files.index.own_name(path), *filter(None, [root.findtext("filename", "").strip()]))
    return Drawing(path, names, tuple(shapes), (width, height) if width > 0 and height > 0 else None)


def _figure(where: str, element: Element) -> Figure:
    tags = (tag for tag in element.iterfind("polygon//*") if COORDINATE.fullmatch(tag.tag))
    if coordinates := tuple(_number(where, tag.text) for tag in tags):
        if element.findtext("type") != "bounding_box":
            return Polygon(coordinates)
        xs, ys = coordinates[::2], coordinates[1::2] or coordinates
        return Rectangle(min(xs), min(ys), max(xs), max(ys))
    corners = ("xmin", "ymin", "xmax", "ymax")
    left, top, right, bottom = (_number(f"{where}, {tag}", element.findtext(f"bndbox/{tag}")) for tag in corners)
    return Rectangle(left - 1, top - 1, right, bottom)  # VOC counts pixels from 1, and includes both ends


def _number(where: str, text: str | None) -> float:
    try:
        if isfinite(number := float(text or "")):
            return number
    except ValueError:
        pass
    raise CrypsisError(f"{where}: expected a number, not {text!r}" if text else f"{where}: a number is missing")
