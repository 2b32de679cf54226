"""Describing an object by numbers from which its kind can be told: what the encoder saw of it."""

from math import sqrt

import cv2
import numpy as np

from crypsis.inference.objects import own_looks
from crypsis.inference.regions import Box, Region, frame_of
from crypsis.inference.search import Look, Seen, View, Viewer
from crypsis.inference.search.sources import surroundings
from crypsis.models.search_rules import Effort


def closest_look(seen: Seen, region: Region, viewer: Viewer | None, effort: Effort) -> Look:
    """A region's own close look. If the search took none, `viewer` takes one; without that, the glance serves."""
    if looks := own_looks(seen, region):
        return next(look for look in looks if region.box.within(seen.on_map(look)).area)
    if not viewer or not (rules := viewer.card.search):
        return seen.wide[0]
    candidate = region.box.rescaled(frame_of(seen.logits), seen.frame)
    widest = sqrt(min(look.view.box.area for look in seen.wide))
    around = surroundings(candidate, seen.frame, widest, rules)
    return viewer.look([View(around, rules.efforts[effort].close, mirrored=True)])[0]


def describe(seen: Seen, region: Region, close: Look) -> np.ndarray:
    """A region of the search's map as float32: its features from close by, and then those in the glance."""
    features = [_features_under(region, look, seen.on_map(look)) for look in (close, seen.wide[0])]
    return np.concatenate(features, dtype=np.float32)


def _features_under(region: Region, look: Look, shown: Box) -> np.ndarray:
    """The mean of a look's features under a region, as a unit vector. `shown` is where the look lies on the map."""
    assert look.features is not None
    on_grid, inside = region.seen_in(shown, frame_of(look.features[0]))
    cover = cv2.resize(inside.astype(np.float32), (on_grid.width, on_grid.height), interpolation=cv2.INTER_AREA) + 1e-3
    mean = (look.features[:, on_grid.y0 : on_grid.y1, on_grid.x0 : on_grid.x1] * cover).sum(axis=(1, 2))
    return mean / max(float(np.linalg.norm(mean)), 1e-6)
