"""YOLO, as Ultralytics reads it: `labels/NAME.txt` and `data.yaml`."""

from pathlib import Path

import numpy as np
import yaml

from crypsis.common.files import write_file
from crypsis.data.label_writers.writer import PHOTOS, Place, Writer
from crypsis.data.labels.drawings import SNAP
from crypsis.data.labels.objects import Annotation, LabelledObject
from crypsis.data.labels.polygons import bridged, pixel_rings


class YoloWriter(Writer):
    """Writes a line for each object: a polygon, or a box where no outline is known."""

    def __init__(self, folder: Path, kinds: list[str]) -> None:
        super().__init__(folder, kinds)
        self.splits: set[str] = set()

    def add(self, place: Place, annotation: Annotation) -> None:
        """Writes a photo's text file, which is empty if it has no object."""
        lines = []
        for one in annotation.objects:
            shares = self._points(one) / (annotation.width, annotation.height)
            coordinates = " ".join(f"{share:.7f}" for share in shares.ravel().tolist())
            lines.append(f"{self.number_of(one.kind)} {coordinates}\n")
        write_file(self.folder / place.file("labels", ".txt"), "".join(lines))
        self.splits.add(place.split)
        self.lose_unlabelled(annotation)

    def _points(self, one: LabelledObject) -> np.ndarray:
        """N×2 pixels: a polygon's corners, or a box's middle and its size."""
        left, top, right, bottom = one.box
        if one.mask is None:
            return np.array([((left + right) / 2, (top + bottom) / 2), (right - left, bottom - top)])
        rings = pixel_rings(one.mask)
        self.losses["objects are in several pieces, which are joined by a line"] += len(rings) > 1
        ring = bridged(rings)
        at_least_three = np.resize(ring, (max(len(ring), 3), 2))  # two points would read as a box
        return at_least_three + (left, top) + SNAP  # the same pixel, whether a reader rounds or cuts off

    def finish(self) -> None:
        """Writes `data.yaml`."""
        folders = {split: f"{PHOTOS}/{split}" for split in ("train", "val", "test") if split in self.splits}
        train = folders.get("train", PHOTOS if "" in self.splits else f"{PHOTOS}/train")
        description = {"train": train, "val": train} | folders  # Ultralytics demands both
        names = {number: kind for kind, number in self.numbers.items()}
        content = yaml.safe_dump(description | {"names": names}, allow_unicode=True, sort_keys=False)
        write_file(self.folder / "data.yaml", content)
