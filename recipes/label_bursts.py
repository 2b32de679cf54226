"""Make a data set of masks from camera-trap boxes: python recipes/label_bursts.py BURSTS OUT TEACHER

BURSTS holds `labels.json` in the COCO Camera Traps format. A third of the cameras become the validation photos.
"""

import hashlib
import json
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import crypsis
from crypsis.common.files import write_file
from crypsis.common.parallel import threaded_map
from crypsis.data.labels import encode_mask
from crypsis.data.photos import read_photo
from crypsis.training.teaching import mask_from_boxes

bursts, out, teacher = Path(sys.argv[1]), Path(sys.argv[2]), crypsis.load(sys.argv[3], many=True)
labels, boxes = json.loads((bursts / "labels.json").read_bytes()), defaultdict(list)
for annotation in labels["annotations"]:
    if "bbox" in annotation:
        x, y, width, height = annotation["bbox"]
        boxes[annotation["image_id"]].append((x, y, x + width, y + height))


def label(frame: dict) -> None:
    """Copies a frame into its camera's split, with its mask."""
    split = "val" if int(hashlib.sha256(frame["location"].encode()).hexdigest(), 16) % 3 == 1 else "train"
    photo, name = bursts / frame["file_name"], frame["file_name"].replace("/", "-")
    mask = mask_from_boxes(teacher, read_photo(photo).rgb, boxes[frame["id"]])
    write_file((out / split / "masks" / name).with_suffix(".png"), encode_mask(mask))
    (out / split / "images").mkdir(exist_ok=True)
    shutil.copy(photo, out / split / "images" / name)


# Neighbouring frames are nearly alike, so every second one is enough.
list(threaded_map(label, labels["images"][::2]))
