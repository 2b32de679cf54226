"""Masks: 0 and 255, or in a set with kinds the values that `classes.txt` names, in VOC's colours."""

import io

import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.label_writers.writer import Place, Writer
from crypsis.data.labels import encode_mask
from crypsis.data.labels.classes import BORDER, voc_colour
from crypsis.data.labels.objects import Annotation

PALETTE = [channel for value in range(256) for channel in voc_colour(value)]


class MaskWriter(Writer):
    """Writes `masks/NAME.png`. Where objects overlap, the smaller lies on top."""

    def add(self, place: Place, annotation: Annotation) -> None:
        """Writes a photo's mask."""
        values = np.zeros((annotation.height, annotation.width), np.uint8)
        if annotation.unlabelled is not None:
            values[annotation.unlabelled] = BORDER
        for one in sorted(annotation.objects, key=lambda one: -one.area):
            if (value := self.number_of(one.kind) + 1) >= BORDER:
                raise CrypsisError(f"a mask holds at most {BORDER - 1} kinds; use --to coco or --to yolo")
            values[one.window][one.pixels] = value
            self.losses["objects are only boxes, and are filled as rectangles"] += one.mask is None
        write_file(self.folder / place.file("masks", ".png"), self._encoded(values))

    def _encoded(self, values: np.ndarray) -> bytes:
        if not self.has_kinds:
            return encode_mask(values == 1, values == BORDER if values.max() == BORDER else None)
        image, file = Image.fromarray(values), io.BytesIO()
        image.putpalette(PALETTE)
        image.save(file, "PNG")
        return file.getvalue()

    def finish(self) -> None:
        """Writes `classes.txt`, if there are kinds."""
        if self.has_kinds:
            write_file(self.folder / "classes.txt", "".join(f"{name}\n" for name in ["background", *self.numbers]))
