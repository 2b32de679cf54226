"""Small objects in large photos: a search that is fine enough to see them, and the tiles to train it on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np

from crypsis.inference.regions import Box, find_regions, frame_of
from crypsis.inference.search.sources import tiles
from crypsis.models.search_rules import ObjectRules, SearchRules

# Sides of an object in the network's input, in pixels.
INVISIBLE_SIDE, SMALL_SIDE, SIDE_IN_TILE = 3, 6, 8
LEAST_SMALL_SHARE = 0.1  # of the objects; a few specks in the labels change nothing
LEAST_ZOOM = 1.4  # of a tile over the glance
EMPTY_TILES = 3  # of each photo, beside one for each tile with an object


@dataclass(frozen=True)
class Extent:
    """The size of a photo and of its objects."""

    frame: Box
    sides: list[float]  # of each object, in the photo's pixels: that of a square of its area, or a stroke's length

    @classmethod
    def of(cls, frame: Box, marked: np.ndarray, are_strokes: bool) -> "Extent":
        """Measures the h×w bool pixels of a photo's label."""
        scale, regions = sqrt(frame.area / frame_of(marked).area), find_regions(marked, ObjectRules.reach)
        sides = [max(region.box.width, region.box.height) if are_strokes else sqrt(region.area) for region in regions]
        return cls(frame, [scale * side for side in sides])

    def sides_in_glance(self, rules: SearchRules) -> np.ndarray:
        """The objects' sides as a standard glance shows them."""
        return np.array(self.sides) * rules.efforts["standard"].glance / sqrt(self.frame.area)


def finer_search(rules: SearchRules, extents: Sequence[Extent]) -> SearchRules | None:
    """Rules whose tiles show the small objects of these photos; None if a glance or a close look would do."""
    marked = [extent for extent in extents if extent.sides]
    if not marked:
        return None
    sides = np.concatenate([extent.sides for extent in marked])
    in_glance = np.concatenate([extent.sides_in_glance(rules) for extent in marked])
    weights = np.concatenate([np.divide(extent.sides, sum(extent.sides)) for extent in marked])  # each photo has one
    small = (in_glance < SMALL_SIDE) & (sides > LEAST_ZOOM * in_glance)
    if weights[small].sum() < LEAST_SMALL_SHARE * len(marked):
        return None
    side = np.quantile(sides[small], 0.25, weights=weights[small], method="inverted_cdf")
    standard = rules.efforts["standard"]
    coarsest = min(standard.sweeps)
    sweep = round(float(np.clip(side / SIDE_IN_TILE, 1, coarsest)), 2)
    efforts = {
        name: replace(
            effort,
            tile=standard.tile,
            check=effort.check or standard.check,
            sweeps=(sweep, *(finer for finer in effort.sweeps if finer < sweep / LEAST_ZOOM)),
            least_zoom=min(effort.least_zoom, LEAST_ZOOM),
            detail=max(effort.detail, round(standard.detail * coarsest / sweep)),
        )
        for name, effort in rules.efforts.items()
    }
    return replace(rules, efforts=efforts)


def tiles_of(frame: Box, rules: SearchRules) -> list[Box]:
    """The tiles that a standard search takes of a photo, as small as its glance, as training is at about that size."""
    standard = rules.efforts["standard"]
    return [view.box for view in tiles(frame, replace(standard, tile=standard.glance), rules)]


def chosen_tiles(occupied: list[Box], empty: list[Box], random: np.random.Generator) -> list[Box]:
    """All the tiles with an object, and some without."""
    return occupied + [empty[place] for place in random.permutation(len(empty))[: EMPTY_TILES + len(occupied)]]
