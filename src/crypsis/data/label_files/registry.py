"""The label formats. A new one takes a file with a `read` function, and a line here."""

from collections.abc import Callable

from crypsis.data.label_files import coco, labelme, megadetector, voc, yolo
from crypsis.data.label_files.files import Labels, SetFiles

# Of two labels of one photo, outlines come before boxes, and then the first of these counts.
FORMATS: dict[str, Callable[[SetFiles], Labels]] = {
    "COCO": coco.read,
    "labelme": labelme.read,
    "YOLO": yolo.read,
    "VOC": voc.read,
    "MegaDetector": megadetector.read,
}
