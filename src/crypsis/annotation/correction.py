"""What strokes do to a photo's objects.

The corrector works on a grid of about a megapixel, and only the objects that change are drawn again in the photo's
own pixels. So a stroke is quick on a photo of any size, and leaves the other objects exactly as they are.
"""

from dataclasses import replace
from functools import cached_property, reduce
from math import ceil, sqrt

import cv2
import numpy as np

from crypsis.annotation.shapes import Shape
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.data.labels.objects import connected_pieces, joined
from crypsis.inference.corrector import Corrector
from crypsis.inference.regions import Box, frame_of

GRID_CELLS = 1_000_000
REMNANT = 0.1  # a piece that a stroke cuts off an object goes too, if it has no more than this share of its area
NEAR = 0.25  # of the sides of an object's box: strokes that are further from it leave it as it is
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Scribbles:
    """The strokes on a photo.

    Attributes:
        pixels: H×W uint8: 0 unlabelled, 1 object, 2 background. It is never changed.
        cell: How many pixels wide a cell of `grid` is.
    """

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels, self.cell = pixels, ceil(sqrt(pixels.size / GRID_CELLS))

    @cached_property
    def grid(self) -> np.ndarray:
        """The strokes by cell, as h×w uint8. None vanishes, and an object's comes first in a cell with both."""
        grid = self.pixels
        for _ in range(2):  # rows, and then columns
            reduced = grid[:: self.cell].copy()
            for offset in range(1, self.cell):
                rows = grid[offset :: self.cell]
                reduced[: len(rows)] |= rows
            grid = cv2.transpose(reduced)
        grid[grid == OBJECT | BACKGROUND] = OBJECT
        return grid

    def has(self, label: int) -> bool:
        """Whether there is a stroke of this class."""
        return bool((self.grid == label).any())

    def agree_with(self, objects: list[Shape]) -> bool:
        """Whether all object strokes lie on these objects, and no background stroke does."""
        if any((self.pixels[one.window][one.pixels] == BACKGROUND).any() for one in self._stroked(objects)):
            return False
        for piece in connected_pieces(self.grid == OBJECT):
            box = self.in_pixels(Box(*piece.box))
            outside = self.pixels[box.window] == OBJECT
            for one in objects:
                if box.within(Box(*one.box)).area:
                    outside &= ~one.pixels_in(box)
            if outside.any():
                return False
        return True

    def _stroked(self, objects: list[Shape]) -> list[Shape]:
        return [one for one in objects if self.grid[self.in_cells(Box(*one.box)).window].any()]

    def in_pixels(self, cells: Box) -> Box:
        """A box of the grid, in the photo."""
        return Box(*(self.cell * edge for edge in cells)).within(frame_of(self.pixels))

    def in_cells(self, box: Box) -> Box:
        """The cells that a box of the photo touches."""
        return Box(box.x0 // self.cell, box.y0 // self.cell, ceil(box.x1 / self.cell), ceil(box.y1 / self.cell))


def corrected(objects: list[Shape], candidates: list[Shape], scribbles: Scribbles, corrector: Corrector) -> list[Shape]:
    """The objects as the strokes make them, largest first.

    A stroke takes in the candidate that it lies on, joins the objects that it connects, and else makes a new object.
    """
    strokes = connected_pieces(scribbles.grid == OBJECT)
    of_candidates = _numbered(candidates, scribbles)
    under = {int(np.bincount(of_candidates[one.window][one.pixels]).argmax()) for one in strokes}
    objects = objects + [candidates[number - 1] for number in sorted(under) if number]

    before = _numbered(objects, scribbles)
    logits = corrector.spread(scribbles.grid, before > 0, quick=True)  # looks would triple the wait for a stroke
    for number, one in enumerate(objects, 1):
        _hold_unless_stroked(one, number, before, logits, scribbles)
    after = _owners(before, logits > 0, scribbles.grid, len(objects))
    groups = [{number} for number in range(1, max(int(after.max()), len(objects)) + 1)]
    for stroke in strokes:
        touched = set(np.unique(after[stroke.window][stroke.pixels]).tolist())
        groups = [group for group in groups if not group & touched] + [
            set().union(*(group for group in groups if group & touched))
        ]

    changed = (before > 0) != (after > 0)
    affected = set(np.unique(np.maximum(before, after)[changed]).tolist())
    result, redrawn = [], []
    for group in groups:
        members = [objects[number - 1] for number in sorted(group) if number <= len(objects)]
        if len(group) == 1 and not group & affected and members and not scribbles.pixels[members[0].window].any():
            result += members
        elif shape := _redrawn(members, np.isin(after, list(group)), after, changed, logits, scribbles):
            redrawn.append((shape, members))
    for place, (shape, members) in enumerate(redrawn):
        others = result + [later for later, _ in redrawn[place + 1 :]]
        result += filter(None, [_without_gains_on(others, shape, members)])
    return sorted(result, key=lambda shape: -shape.area)


def _without_gains_on(others: list[Shape], shape: Shape, members: list[Shape]) -> Shape | None:
    """A redrawn shape less what it has newly taken of other objects, as two can share a cell of the grid."""
    box = Box(*shape.box)
    if not (near := [one for one in others if box.within(Box(*one.box)).area]):
        return shape
    had = joined(list(members)).pixels_in(box) if members else False
    trimmed = Shape.within(shape.pixels & (had | ~joined(list(near)).pixels_in(box)), box.x0, box.y0)
    return trimmed and replace(trimmed, kind=shape.kind)


def _numbered(objects: list[Shape], scribbles: Scribbles) -> np.ndarray:
    """h×w int32 on the strokes' grid: 0, or 1 plus the place of the object in the middle of the cell."""
    numbers, cell = np.zeros(scribbles.grid.shape, np.int32), scribbles.cell
    for number, one in enumerate(objects, 1):
        right, down = ((cell // 2 - edge) % cell for edge in one.box[:2])
        samples = one.pixels[down::cell, right::cell]
        left, top = (one.box[0] + right) // cell, (one.box[1] + down) // cell
        numbers[top : top + samples.shape[0], left : left + samples.shape[1]][samples] = number
    return numbers


def _hold_unless_stroked(one: Shape, number: int, before: np.ndarray, logits: np.ndarray, scribbles: Scribbles) -> None:
    """Sets the logits of an object without a stroke near it back, as strokes on its look-alikes would move it."""
    cells = scribbles.in_cells(Box(*one.box))
    near = cells.grown(3 + NEAR * cells.width, 3 + NEAR * cells.height).within(frame_of(before)).window
    if not scribbles.grid[near].any():
        held = cv2.dilate((before[near] == number).view(np.uint8), NEIGHBOURS, iterations=2).view(bool)
        logits[near][held] = np.where(before[near][held] > 0, 1, -1)


def _owners(before: np.ndarray, marked: np.ndarray, strokes: np.ndarray, count: int) -> np.ndarray:
    """Numbers the marked cells. What is added belongs to the object beside it, or is new if it has a stroke."""
    after = before * marked
    for number in np.unique(before[(strokes == BACKGROUND) & (before > 0)]).tolist():
        was = before == number
        for piece in connected_pieces(after == number):
            around = Box(*piece.box).grown(1, 1).within(frame_of(after))
            rim = cv2.dilate(piece.pixels_in(around).view(np.uint8), NEIGHBOURS).view(bool)
            is_cut_off = (rim & was[around.window] & ~marked[around.window]).any()
            is_stroked = (strokes[piece.window][piece.pixels] == OBJECT).any()
            if is_cut_off and not is_stroked and piece.area <= REMNANT * np.count_nonzero(was):
                after[piece.window][piece.pixels] = 0
    for piece in connected_pieces(marked & (before == 0)):
        around = Box(*piece.box).grown(1, 1).within(frame_of(after))
        beside = after[around.window][cv2.dilate(piece.pixels_in(around).view(np.uint8), NEIGHBOURS).view(bool)]
        if beside.any():
            after[piece.window][piece.pixels] = np.bincount(beside[beside > 0]).argmax()
        elif (strokes[piece.window][piece.pixels] == OBJECT).any():
            count += 1
            after[piece.window][piece.pixels] = count
    return after


def _redrawn(
    members: list[Shape],
    own: np.ndarray,
    after: np.ndarray,
    changed: np.ndarray,
    logits: np.ndarray,
    scribbles: Scribbles,
) -> Shape | None:
    """Objects as one, with a new outline where cells have changed. `own` marks the cells that it has now."""
    boxes = [scribbles.in_cells(Box(*one.box)) for one in members] + ([Box.around(own)] if own.any() else [])
    if not boxes:
        return None
    cells = reduce(Box.joined, boxes).grown(1, 1).within(frame_of(own))
    box = scribbles.in_pixels(cells)

    is_anothers = (after[cells.window] > 0) & ~own[cells.window]
    moving = cv2.dilate(changed[cells.window].astype(np.uint8), NEIGHBOURS) & ~is_anothers
    inside = joined(list(members)).pixels_in(box) if members else np.zeros((box.height, box.width), bool)
    outline = _smoothly_enlarged(own[cells.window], logits[cells.window], scribbles.cell)[: box.height, : box.width]
    cv2.copyTo(outline.view(np.uint8), _enlarged(moving, scribbles.cell, box), inside.view(np.uint8))
    for piece in connected_pieces(scribbles.grid[cells.window] > 0):  # stroked pixels have their class exactly
        stroke_cells = Box(*piece.box).moved(cells.x0, cells.y0)
        stroke_box = scribbles.in_pixels(stroke_cells)
        strokes, crop = scribbles.pixels[stroke_box.window], inside[stroke_box.moved(-box.x0, -box.y0).window]
        crop |= (strokes == OBJECT) & _enlarged(own[stroke_cells.window], scribbles.cell, stroke_box)
        crop &= strokes != BACKGROUND
    shape = Shape.within(inside, box.x0, box.y0)
    return shape and replace(shape, kind=next((one.kind for one in members if one.kind), None))


def _enlarged(grid: np.ndarray, cell: int, box: Box) -> np.ndarray:
    """A grid in the pixels of the box that it covers."""
    return grid.repeat(cell, axis=1)[:, : box.width].repeat(cell, axis=0)[: box.height]


def _smoothly_enlarged(marked: np.ndarray, logits: np.ndarray, cell: int) -> np.ndarray:
    """A bool grid in pixels, with its outline where the logits cross zero between two cells."""
    certainty = np.clip(np.abs(logits) * 15, 1, 127)
    levels = (128 + np.where(marked, certainty, -certainty)).astype(np.uint8)
    return cv2.resize(levels, None, fx=cell, fy=cell) >= 128
