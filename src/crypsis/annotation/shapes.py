"""Objects as the page edits them: their pixels within their box, whether a model or a person made them."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import ceil
from typing import NamedTuple, Self

import cv2
import numpy as np

from crypsis.data.labels.objects import LabelledObject
from crypsis.inference.found import FoundObject
from crypsis.inference.outlines import cropped_mask
from crypsis.inference.regions import Box, Region

TRACED_SIDE = 1500  # a longer box is traced on every second pixel, or more coarsely still
POINT_SEARCH_SIDE = 64

Ring = list[list[float]]  # x and y in the photo's pixels


class Size(NamedTuple):
    """Of an upright photo, in pixels."""

    width: int
    height: int


@dataclass(frozen=True, eq=False)
class Shape(LabelledObject):
    """One object, or a candidate for one."""

    found: FoundObject | None = None  # what it was decoded from, while its pixels are still those

    @classmethod
    def of(cls, found: FoundObject) -> Self:
        """A stored or predicted object."""
        return cls(
            found.box, _decoded(found.mask["counts"], tuple(found.mask["size"]), found.box), found.kind, found=found
        )

    @classmethod
    def labelled(cls, one: LabelledObject) -> Self:
        """An object of a label file."""
        return cls(one.box, one.mask, one.kind)

    def encoded(self, size: Size) -> FoundObject:
        """The object as records hold it once a person has vouched for it."""
        found = self.found or FoundObject.of(Region(Box(*self.box), self.pixels), Box(0, 0, *size), 1.0)
        return replace(found, score=1.0, kind=self.kind, kind_score=1.0 if self.kind else None)

    def holds(self, x: float, y: float) -> bool:
        """Whether a point of the photo lies on it."""
        left, top, right, bottom = self.box
        return left <= x < right and top <= y < bottom and bool(self.pixels[int(y) - top, int(x) - left])

    @cached_property
    def point(self) -> tuple[float, float]:
        """The middle of one of its pixels, far from its outline."""
        step = ceil(max(self.pixels.shape) / POINT_SEARCH_SIDE)
        step = step if self.pixels[::step, ::step].any() else 1
        depth = cv2.distanceTransform(np.pad(self.pixels[::step, ::step], 1).astype(np.uint8), cv2.DIST_L2, 3)
        x, y = cv2.minMaxLoc(depth[1:-1, 1:-1])[3]
        return self.box[0] + x * step + 0.5, self.box[1] + y * step + 0.5

    @cached_property
    def rings(self) -> list[Ring]:
        """The outlines of its pieces and holes."""
        step = ceil(max(self.pixels.shape) / TRACED_SIDE)
        return trace(self.pixels[::step, ::step], step, *self.box[:2])


@lru_cache(maxsize=8)  # each stroke needs the model's objects again
def _decoded(counts: str, size: tuple[int, ...], box: tuple[int, int, int, int]) -> np.ndarray:
    return cropped_mask({"counts": counts, "size": size}, box)


def trace(marked: np.ndarray, cell: int = 1, left: int = 0, top: int = 0) -> list[Ring]:
    """Rings along the edges of an h×w bool grid, whose cells are `cell` pixels wide and begin at `left` and `top`."""
    if not (bounds := Box.around(np.ascontiguousarray(marked))).area:
        return []
    # A contour runs through the middles of pixels. At twice the size, a line of one pixel has an inside too.
    doubled = cv2.resize(marked[bounds.window].astype(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corner = (left + bounds.x0 * cell, top + bounds.y0 * cell)
    smoothed = (cv2.approxPolyDP(ring, 1.2, closed=True) if len(ring) > 40 else ring for ring in contours)
    return [((ring[:, 0] + 0.5) * (cell / 2) + corner).tolist() for ring in smoothed]
