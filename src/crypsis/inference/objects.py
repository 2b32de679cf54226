"""From a search's map to objects that can be counted: pieces joined, specks dropped, and each given a score."""

from dataclasses import dataclass
from math import log

import cv2
import numpy as np

from crypsis.inference.regions import Region, find_regions, frame_of
from crypsis.inference.search import Look, Seen
from crypsis.inference.search.sources import PEAK_DROP
from crypsis.models.change_rules import ChangeRules
from crypsis.models.search_rules import ObjectRules

LEAST_COVER = 0.7  # of a region's box, for a close look to count as that region's own


class Weighable:
    """Evidence whose attributes a card's rules weigh by name."""

    def clipped(self, rules: ObjectRules | ChangeRules) -> list[float]:
        """The value for each of the rules' terms, within its range."""
        return [min(max(getattr(self, name), term.low), term.high) for name, term in rules.terms.items()]

    def weighed(self, rules: ObjectRules | ChangeRules) -> float:
        """The rules' constant plus their terms, as a logit."""
        return rules.constant + float(np.dot([term.weight for term in rules.terms.values()], self.clipped(rules)))


@dataclass(frozen=True)
class Evidence(Weighable):
    """What speaks for a region being an object. A model's card weighs these by name."""

    peak: float  # its highest logit
    wide_mean: float  # of its logits in the wide looks
    close_mean: float  # of its logits in its own close looks; without any, in the wide looks
    wide_presence: float  # the presence logit of the wide look that marks it most
    close_presence: float  # that of its own close looks; without any, of that wide look
    relative_size: float  # the logarithm of its area over that of the largest region nearby
    size: float  # the logarithm of its area over that of the smallest wide look
    tiles: float  # the logarithm of one more than their number, as each is a chance for a false alarm

    def logit(self, rules: ObjectRules) -> float:
        """The logit of the region being an object."""
        return self.weighed(rules)


def regions_of(logits: np.ndarray, rules: ObjectRules) -> list[Region]:
    """The regions that may be objects, largest first. A blank map gives its likeliest place, so there is always one."""
    if regions := find_regions(logits > 0, rules.reach):
        return regions[:1] + [region for region in regions[1:] if region.area >= rules.speck]
    likeliest = find_regions(logits >= logits.max() - PEAK_DROP, rules.reach)
    return [max(likeliest, key=lambda region: region.peak(logits))]


def own_looks(seen: Seen, region: Region) -> list[Look]:
    """The closest looks that hold a region; none if it got no close look."""
    holding = [
        looks for looks in seen.close if region.box.within(seen.on_map(looks[-1])).area >= LEAST_COVER * region.box.area
    ]
    return min(holding, key=lambda looks: looks[-1].view.box.area, default=[])


def evidence_for(seen: Seen, regions: list[Region]) -> list[Evidence]:
    """The evidence for each of `regions_of` the search's map."""
    wide_boxes = [seen.on_map(look) for look in seen.wide]
    smallest = min(wide_boxes, key=lambda box: box.area)
    tiles = sum(look.view.box != seen.frame for look in seen.wide)
    evidence = []
    for region in regions:
        showing = [look for look, box in zip(seen.wide, wide_boxes, strict=True) if box.within(region.box).area]
        wide = max(showing, key=lambda look: _mean_in(seen, look, region))
        close = own_looks(seen, region) or [wide]
        nearby = region.box.grown(smallest.width, smallest.height)
        largest = next(other for other in regions if other.box.within(nearby).area)
        evidence.append(
            Evidence(
                peak=region.peak(seen.logits),
                wide_mean=region.mean(seen.overview),
                close_mean=float(np.mean([_mean_in(seen, look, region) for look in close])),
                wide_presence=wide.presence,
                close_presence=float(np.mean([look.presence for look in close])),
                relative_size=log(region.area / largest.area),
                size=log(region.area / smallest.area),
                tiles=log(1 + tiles),
            )
        )
    return evidence


def _mean_in(seen: Seen, look: Look, region: Region) -> float:
    """The mean of a look's logits over as much of a region as it shows, on the look's own grid."""
    box = seen.on_map(look)
    if not region.box.within(box).area:
        return 0.0
    on_grid, shown = region.seen_in(box, frame_of(look.logits))
    inside = cv2.resize(shown.view(np.uint8), (on_grid.width, on_grid.height), interpolation=cv2.INTER_NEAREST_EXACT)
    logits = look.logits[on_grid.window]
    return float(logits[inside > 0].mean() if inside.any() else logits.mean())
