"""An object's mask as COCO polygons, which labelling tools read where they do not read RLE."""

from pycocotools import mask as coco

from crypsis.data.labels.polygons import edge_polygons
from crypsis.inference.found import FoundObject


def polygons(part: FoundObject) -> list[list[int]]:
    """One list x, y, x, y, ... for each piece, from which pycocotools gets the very mask back."""
    left, top, right, bottom = part.box
    return edge_polygons(coco.decode(part.mask)[top:bottom, left:right], left, top)
