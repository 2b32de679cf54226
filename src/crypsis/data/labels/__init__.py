"""The one label reader: masks, scribbles and prediction maps, however they were saved."""

from crypsis.data.labels.maps import read_map
from crypsis.data.labels.masks import MaskSet, encode_mask, read_mask
from crypsis.data.labels.objects import Mask
from crypsis.data.labels.pixels import check_shapes_alike
from crypsis.data.labels.scribbles import (
    BACKGROUND,
    OBJECT,
    UNLABELLED,
    ScribbleSet,
    encode_scribbles,
    read_scribbles,
    resize_scribbles,
)

__all__ = [
    "BACKGROUND",
    "OBJECT",
    "UNLABELLED",
    "Mask",
    "MaskSet",
    "ScribbleSet",
    "check_shapes_alike",
    "encode_mask",
    "encode_scribbles",
    "read_map",
    "read_mask",
    "read_scribbles",
    "resize_scribbles",
]
