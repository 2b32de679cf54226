"""Strokes as a source of views: from close by, the network often sees an object that it has missed in the photo."""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from crypsis.inference.regions import Box, Region, find_regions

# The sides of the views around a stroke, which are tried in turn: against its length, and at least against the photo's.
VIEW_SIDES = ((4.0, 0.2), (10.4, 0.52))
REACH = 0.15  # across which pieces join; less than in a search, as the stroke means one object
MARGIN = 0.3  # around the object, in the second look
SECOND_SHARE = 0.6

LookAt = Callable[[Box], np.ndarray]  # the network's float32 logits for a box, in that box's shape


class Patch(NamedTuple):
    """Logits for a part of a map."""

    box: Box
    logits: np.ndarray  # float32, of the box's shape


def object_under(stroke: Region, frame: Box, look_at: LookAt) -> Patch | None:
    """The logits of the object that a stroke lies on, and of nothing else; None if the network sees none there."""
    for times_stroke, share_of_photo in VIEW_SIDES:
        side = max(times_stroke * max(stroke.box.width, stroke.box.height), share_of_photo * sqrt(frame.area))
        view = stroke.box.grown((side - stroke.box.width) / 2, (side - stroke.box.height) / 2).within(frame)
        first = Patch(view, look_at(view))
        if (region := _region_under(stroke, first)) and _is_whole(region, view, frame):
            bounds = region.box.joined(stroke.box)
            closer = bounds.grown(MARGIN * bounds.width, MARGIN * bounds.height).within(view)
            earlier = first.logits[closer.moved(-view.x0, -view.y0).window]
            second = Patch(closer, SECOND_SHARE * look_at(closer) + (1 - SECOND_SHARE) * earlier)
            refined = _region_under(stroke, second)
            return _only(refined, second) if refined else _only(region, first)
        if view == frame:
            break
    return None


def _region_under(stroke: Region, patch: Patch) -> Region | None:
    """The region of a patch that holds at least half of the stroke, in the pixels of the whole map."""
    stroked = np.zeros(patch.logits.shape, bool)
    stroked[stroke.box.moved(-patch.box.x0, -patch.box.y0).window] = stroke.inside
    for region in find_regions(patch.logits > 0, REACH):
        if 2 * np.count_nonzero(stroked[region.box.window] & region.inside) >= stroke.area:
            return Region(region.box.moved(patch.box.x0, patch.box.y0), region.inside)
    return None


def _is_whole(region: Region, view: Box, frame: Box) -> bool:
    """Whether no edge of the view cuts the region, other than the photo's own."""
    around = region.box.grown(2, 2).within(frame)
    return around.within(view) == around


def _only(region: Region, patch: Patch) -> Patch:
    logits = patch.logits[region.box.moved(-patch.box.x0, -patch.box.y0).window]
    return Patch(region.box, np.where(region.inside, logits, -np.abs(logits)))
