"""COCO: `annotations.json`, or for each split `annotations/instances_SPLIT.json`."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco

from crypsis.common.files import write_file
from crypsis.data.label_writers.writer import Place, Writer
from crypsis.data.labels.objects import Annotation, LabelledObject, painted
from crypsis.data.labels.polygons import edge_polygons


class CocoWriter(Writer):
    """Writes polygons from which pycocotools gets the very masks back, and run lengths for a crowd, as COCO asks."""

    def __init__(self, folder: Path, kinds: list[str]) -> None:
        super().__init__(folder, kinds)
        self.images: dict[str, list[dict[str, Any]]] = defaultdict(list)  # by split, as is the next
        self.annotations: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def add(self, place: Place, annotation: Annotation) -> None:
        """Keeps a photo's entries for `finish`."""
        images, annotations = self.images[place.split], self.annotations[place.split]
        image = {"id": len(images) + 1, "file_name": place.name + place.suffix}
        image |= {"width": annotation.width, "height": annotation.height}
        images.append(image | ({"location": place.camera} if place.camera else {}))
        for one in annotation.objects:
            left, top, right, bottom = one.box
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image["id"], "category_id": self.number_of(one.kind) + 1}
                | {"segmentation": _segmentation(one, annotation), "bbox": [left, top, right - left, bottom - top]}
                | {"area": one.area, "iscrowd": int(one.crowd)}
            )
        self.lose_unlabelled(annotation)

    def finish(self) -> None:
        """Writes the file of each split."""
        categories = [{"id": number + 1, "name": kind} for kind, number in self.numbers.items()]
        for split, images in self.images.items():
            document = {"info": {"description": "Converted by Crypsis"}, "licenses": [], "categories": categories}
            name = f"annotations/instances_{split}.json" if split else "annotations.json"
            content = json.dumps(document | {"images": images, "annotations": self.annotations[split]})
            write_file(self.folder / name, content + "\n")


def _segmentation(one: LabelledObject, annotation: Annotation) -> list[list[int]] | dict[str, Any]:
    if one.mask is None:
        return []
    if one.crowd:
        runs = coco.encode(np.asfortranarray(painted([one], annotation.width, annotation.height), np.uint8))
        return {"size": runs["size"], "counts": runs["counts"].decode()}
    return edge_polygons(one.mask, *one.box[:2])
