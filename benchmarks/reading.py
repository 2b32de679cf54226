"""The time of `read_photo` over that of plain Pillow, on the JPEGs of a folder: python benchmarks/reading.py FOLDER"""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from crypsis.data.folders import walk
from crypsis.data.photos import read_photo

PHOTOS, ROUNDS = 200, 5


def by_pillow(path):
    with Image.open(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image)


def seconds(read, path):
    start = time.perf_counter()
    read(path)
    return time.perf_counter() - start


paths = list(walk(Path(sys.argv[1]), [".jpg", ".jpeg"]))[-PHOTOS:]
times = [[[seconds(read, path) for read in (read_photo, by_pillow)] for path in paths] for _ in range(ROUNDS)]
ours, pillows = 1000 * np.min(times, axis=0).mean(axis=0)
print(f"{len(paths)} photos: {ours:.2f} ms each, {ours / pillows:.2f} times Pillow's {pillows:.2f} ms")
