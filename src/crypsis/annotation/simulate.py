"""Scribbles simulated from masks: a stroke on each sizeable object, and two on the background."""

import os
import zlib
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.labels import BACKGROUND, OBJECT, UNLABELLED, Mask, MaskSet, encode_scribbles
from crypsis.data.labels.kind_marks import Mark, encode_marks
from crypsis.data.labels.objects import Annotation
from crypsis.data.layouts.part import distinct_names, images_below, label_folder

BRUSH = 0.015  # of the diagonal
GRID_CELLS = 250_000  # a larger region is walked on a coarser grid
MIN_PART = 0.1  # of the largest part's area


def simulate_scribbles(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """From an H×W bool mask to H×W uint8 scribbles, which never cross its outline."""
    scribbles = np.zeros(mask.shape, np.uint8)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = boxes[1:, cv2.CC_STAT_AREA]
    for number in np.flatnonzero(areas >= MIN_PART * areas.max(initial=0))[:10]:
        x, y, width, height, _ = boxes[number + 1]
        box = np.s_[y : y + height, x : x + width]
        scribbles[box][_stroke(numbers[box] == number + 1, mask.shape, random)] = OBJECT
    for _ in range(2):
        scribbles[_stroke(~mask & (scribbles == 0), mask.shape, random)] = BACKGROUND
    return scribbles


def _stroke(region: np.ndarray, photo: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """The longest of a few smooth walks that keep clear of the region's edge."""
    cell = max(int(np.sqrt(np.count_nonzero(region) / GRID_CELLS)), 1)
    grid = region[::cell, ::cell]
    if not grid.any():
        return np.zeros_like(region)
    depth = cell * cv2.distanceTransform(np.pad(grid, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    brush = BRUSH * np.hypot(photo[0], photo[1])
    clearance = min(0.4 * depth.max(), 1.5 * brush)
    core = depth > clearance
    starts = random.choice(np.flatnonzero(core), 6)
    step = max(float(clearance) / 2 / cell, 1)
    reach = min(0.6 * max(photo) / cell, 2 * np.sqrt(np.count_nonzero(core)))
    walk = max((_walk(core, start, step, reach, random) for start in starts), key=len)
    drawn = np.zeros(region.shape, np.uint8)
    line = cell * np.array(walk[:1] + walk, np.int32)
    cv2.polylines(drawn, [line], False, (1,), max(round(min(brush, clearance)), 1))
    return drawn.view(bool) & region


def _walk(
    core: np.ndarray, start: int, step: float, reach: float, random: np.random.Generator
) -> list[tuple[float, float]]:
    height, width = core.shape
    points, heading = [(float(start % width), float(start // width))], random.uniform(0, 2 * np.pi)
    for _ in range(int(reach / step)):
        for turn in random.normal(0, 0.12) + np.array([0, 0.3, -0.3, 0.7, -0.7]):
            x, y = points[-1][0] + step * np.cos(heading + turn), points[-1][1] + step * np.sin(heading + turn)
            if 0 <= x < width and 0 <= y < height and core[int(y), int(x)]:
                points.append((x, y))
                heading += turn
                break
        else:
            break
    return points


def simulate_folder(masks: Path, target: Path, seed: int) -> int:
    """Writes a scribble file for each mask, with marks beside it if the set names kinds, and returns their number."""
    labels = label_folder("masks", masks)
    if not labels.files:
        raise CrypsisError(f"{masks} is not a folder with masks")
    if images_below(target) or any(target.rglob("*.json")):
        raise CrypsisError(f"{target} already holds images or marks; choose an empty folder")
    names = distinct_names(masks, labels.files)

    def simulate(path: Path, mask: Mask) -> dict[str, bytes]:
        random = np.random.default_rng([seed, zlib.crc32(os.fsencode(names[path]))])
        scribbles = simulate_scribbles(mask.objects, random)
        if mask.unlabelled is not None:
            scribbles[mask.unlabelled] = UNLABELLED
        marks = _marks(scribbles, labels.reader.read_objects(path)) if labels.reader.table else []
        return {".png": encode_scribbles(scribbles)} | ({".json": encode_marks(marks)} if marks else {})

    assert isinstance(labels.reader, MaskSet)
    contents = dict(labels.reader.map(simulate, labels.files))  # a bad mask stops the work before anything is written
    for path, files in contents.items():
        for suffix, content in files.items():
            write_file(target / f"{names[path]}{suffix}", content)
    return len(contents)


def _marks(scribbles: np.ndarray, annotation: Annotation) -> list[Mark]:
    """A point that names the kind on each object that has a stroke."""
    marks = []
    for one in annotation.objects:
        stroked = np.argwhere((scribbles[one.window] == OBJECT) & one.pixels)
        if one.kind and len(stroked):
            x, y = (stroked[0, ::-1] + one.box[:2] + 0.5) / (annotation.width, annotation.height)
            marks.append(Mark(one.kind, float(x), float(y)))
    return marks
