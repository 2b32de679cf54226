"""The one merge: all looks at a photo become one map."""

from dataclasses import dataclass
from functools import reduce
from math import sqrt

import cv2
import numpy as np

from crypsis.inference.regions import Box, frame_of
from crypsis.inference.search.views import Look
from crypsis.models.search_rules import SearchRules

# A larger photo's map is kept smaller than the photo, as that holds all that its looks show.
MAP_PIXELS, SWEPT_MAP_PIXELS = 2e6, 16e6


@dataclass(frozen=True)
class Seen:
    """All that a search saw in a photo."""

    frame: Box  # of the whole photo
    wide: list[Look]  # the glance first, then any second glance, or the tiles
    close: list[list[Look]]  # for each candidate, its one or two close looks
    overview: np.ndarray  # h×w float32: the logits of the wide looks alone
    logits: np.ndarray  # h×w float32: those of all looks; it covers the photo, with at most as many pixels

    def on_map(self, look: Look) -> Box:
        """Where a look lies in `logits`."""
        return look.view.box.rescaled(self.frame, frame_of(self.logits))


def resized(logits: np.ndarray, box: Box) -> np.ndarray:
    """The logits in the shape of the box."""
    return cv2.resize(logits, (box.width, box.height), interpolation=cv2.INTER_LINEAR)


def overview(wide: list[Look], frame: Box) -> np.ndarray:
    """The mean of the glances, raised by the tiles. A tile lowers nothing, as it may lie inside a large animal."""
    glances = [look for look in wide if look.view.box == frame]
    tiles = [look for look in wide if look.view.box != frame]
    pixels = np.clip(frame.area / 4, MAP_PIXELS, SWEPT_MAP_PIXELS) if tiles else MAP_PIXELS
    scale = min(sqrt(pixels / frame.area), 1)
    canvas = Box(0, 0, max(round(frame.width * scale), 1), max(round(frame.height * scale), 1))
    finest = frame_of(glances[-1].logits)
    weights = np.array([look.view.size**2 for look in glances], np.float32)
    logits = resized(np.average([resized(look.logits, finest) for look in glances], 0, weights), canvas)
    for look in tiles:
        box = look.view.box.rescaled(frame, canvas)
        np.maximum(logits[box.window], resized(look.logits, box), out=logits[box.window])
    return logits


def blended(overview: np.ndarray, frame: Box, looks: list[Look], rules: SearchRules) -> tuple[Box, np.ndarray]:
    """One candidate's close looks, blended into the overview: a box of that map, and the logits in it."""
    boxes = [look.view.box.rescaled(frame, frame_of(overview)) for look in looks]
    bounds = reduce(Box.joined, boxes)
    logits = overview[bounds.window].copy()
    for look, box, share in zip(looks, boxes, (rules.share, rules.share_again), strict=False):
        part = logits[box.moved(-bounds.x0, -bounds.y0).window]
        cv2.addWeighted(part, 1 - share, resized(look.logits, box), share, 0, dst=part)
    return bounds, logits


def merged(overview: np.ndarray, frame: Box, close: list[list[Look]], rules: SearchRules) -> np.ndarray:
    """The overview with every candidate blended in. Where two overlap, the higher logit holds."""
    logits = overview.copy()
    patches = [blended(overview, frame, looks, rules) for looks in close]
    for box, _ in patches:
        logits[box.window] = -np.inf
    for box, patch in patches:
        np.maximum(logits[box.window], patch, out=logits[box.window])
    return logits
