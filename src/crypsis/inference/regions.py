"""Boxes, and regions of a map: its connected pieces, with those of one object joined."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np


class Box(NamedTuple):
    """A rectangle in pixels. The ends are exclusive."""

    x0: int
    y0: int
    x1: int
    y1: int

    @classmethod
    def around(cls, marked: np.ndarray) -> "Box":
        """The smallest box that holds all of an h×w bool array; without area if that is blank."""
        x, y, width, height = cv2.boundingRect(marked.view(np.uint8))
        return cls(x, y, x + width, y + height)

    @property
    def width(self) -> int:
        """In pixels."""
        return self.x1 - self.x0

    @property
    def height(self) -> int:
        """In pixels."""
        return self.y1 - self.y0

    @property
    def area(self) -> int:
        """In pixels."""
        return self.width * self.height

    @property
    def window(self) -> tuple[slice, slice]:
        """Its rows and columns, to index an array with."""
        return slice(self.y0, self.y1), slice(self.x0, self.x1)

    def moved(self, right: int, down: int) -> "Box":
        """The same rectangle elsewhere."""
        return Box(self.x0 + right, self.y0 + down, self.x1 + right, self.y1 + down)

    def grown(self, sideways: float, upwards: float) -> "Box":
        """With so many more pixels on the left and on the right, and above and below."""
        x, y = round(sideways), round(upwards)
        return Box(self.x0 - x, self.y0 - y, self.x1 + x, self.y1 + y)

    def within(self, other: "Box") -> "Box":
        """The part that lies in the other box; without area if there is none."""
        x0, y0 = max(self.x0, other.x0), max(self.y0, other.y0)
        return Box(x0, y0, max(min(self.x1, other.x1), x0), max(min(self.y1, other.y1), y0))

    def joined(self, other: "Box") -> "Box":
        """The smallest box that holds both."""
        return Box(min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1))

    def rescaled(self, old: "Box", new: "Box") -> "Box":
        """Where it lies once the picture `old` is resized to `new`. It keeps at least one pixel."""
        across, down = new.width / old.width, new.height / old.height
        x0, y0 = min(round(self.x0 * across), new.width - 1), min(round(self.y0 * down), new.height - 1)
        return Box(x0, y0, max(round(self.x1 * across), x0 + 1), max(round(self.y1 * down), y0 + 1))


def frame_of(pixels: np.ndarray) -> Box:
    """The box of a whole picture or map."""
    return Box(0, 0, pixels.shape[1], pixels.shape[0])


@dataclass(frozen=True)
class Region:
    """Some pixels of a map."""

    box: Box  # the smallest that holds them
    inside: np.ndarray  # bool, of the box's shape

    @cached_property
    def area(self) -> int:
        """How many pixels it has."""
        return int(np.count_nonzero(self.inside))

    def seen_in(self, shown: Box, grid: Box) -> tuple[Box, np.ndarray]:
        """Its part within `shown`: where that lies on a grid that covers `shown`, and its crop of `inside`."""
        shared = self.box.within(shown)
        on_grid = shared.moved(-shown.x0, -shown.y0).rescaled(shown, grid)
        return on_grid, self.inside[shared.moved(-self.box.x0, -self.box.y0).window]

    def mean(self, values: np.ndarray) -> float:
        """Of an array with the whole map's shape."""
        return cv2.mean(values[self.box.window], self.inside.view(np.uint8))[0]

    def peak(self, values: np.ndarray) -> float:
        """The greatest of an array with the whole map's shape."""
        return cv2.minMaxLoc(values[self.box.window], self.inside.view(np.uint8))[1]


def find_regions(marked: np.ndarray, reach: float) -> list[Region]:
    """The regions of an h×w bool map, largest first.

    A piece joins a larger one if the gap between them is at most `reach` times the root of the larger one's area.
    """
    bounds = Box.around(marked)
    if not bounds.area:
        return []
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(marked[bounds.window].view(np.uint8))
    corners = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    free = np.arange(len(stats)) > 0  # number 0 is the background
    regions = []
    for number in np.argsort(-stats[:, cv2.CC_STAT_AREA], kind="stable").tolist():
        if free[number]:
            free[number] = False
            box = Box(*corners[number].tolist())
            region = Region(box, numbers[box.window] == number)
            gap = reach * np.sqrt(region.area)
            while len(near := _pieces_near(region, gap, numbers, corners, free)):
                free[near] = False
                region = _with_pieces(region, near, numbers, corners)
            regions.append(Region(region.box.moved(bounds.x0, bounds.y0), region.inside))
    return sorted(regions, key=lambda region: -region.area)


def _pieces_near(region: Region, gap: float, numbers: np.ndarray, corners: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The numbers of the free pieces that come within `gap` pixels of the region."""
    around = region.box.grown(gap + 1, gap + 1).within(frame_of(numbers))
    touching = (corners[:, :2] < around[2:]).all(axis=1) & (corners[:, 2:] > around[:2]).all(axis=1)
    if not (free & touching).any():
        return np.array([], int)
    outside = np.ones((around.height, around.width), np.uint8)
    outside[region.box.moved(-around.x0, -around.y0).window] = ~region.inside
    nearby = numbers[around.window][cv2.distanceTransform(outside, cv2.DIST_L2, 3) <= gap]
    return np.unique(nearby[free[nearby]])


def _with_pieces(region: Region, pieces: np.ndarray, numbers: np.ndarray, corners: np.ndarray) -> Region:
    box = region.box.joined(Box(*corners[pieces, :2].min(axis=0).tolist(), *corners[pieces, 2:].max(axis=0).tolist()))
    inside = np.isin(numbers[box.window], pieces, kind="table")
    inside[region.box.moved(-box.x0, -box.y0).window] |= region.inside
    return Region(box, inside)


def at_full_size(region: Region, logits: np.ndarray, frame: Box) -> Region:
    """A region of a map in the pixels of the photo that the map covers, with a smooth outline."""
    canvas = frame_of(logits)
    if canvas == frame:
        return region
    padded = region.box.grown(1, 1).within(canvas)
    inside = np.zeros((padded.height, padded.width), bool)
    inside[region.box.moved(-padded.x0, -padded.y0).window] = region.inside
    certainty = np.abs(logits[padded.window]) + np.float32(1e-3)
    box = padded.rescaled(canvas, frame)
    marked = cv2.resize(np.where(inside, certainty, -certainty), (box.width, box.height)) > 0
    if not (bounds := Box.around(marked)).area:
        box = region.box.rescaled(canvas, frame)
        return Region(box, np.ones((box.height, box.width), bool))
    return Region(bounds.moved(box.x0, box.y0), marked[bounds.window])
