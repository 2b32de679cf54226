"""Change as evidence in the search of a fixed camera's frame: where to look, what to mark, and how to score it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crypsis.inference.cameras.change import Company, Differences, animal_logits, differences
from crypsis.inference.objects import Weighable
from crypsis.inference.regions import Box, Region, find_regions, frame_of
from crypsis.inference.search import Guide
from crypsis.inference.search.merge import resized
from crypsis.models.change_rules import ChangeRules
from crypsis.models.search_rules import Effort, EffortRules


@dataclass(frozen=True)
class ChangeEvidence(Weighable):
    """What speaks for a region of a fixed camera's frame being an animal. A model's card weighs these by name."""

    alone: float  # its logit by this frame alone
    marked: float  # the mean of the network's logits in it
    change_peak: float  # the highest logit in it of the change being an animal's
    change_mean: float  # the mean of those logits
    change_elsewhere: float  # by how much the frame's highest lies above its own
    company: int  # how many frames it was compared with

    def logit(self, rules: ChangeRules) -> float:
        """The logit of the region being an animal. Stillness takes nothing from one that is clear by itself."""
        combined = self.weighed(rules)
        if self.marked > 0:
            return max(combined, self.alone) if self.alone >= rules.clear else combined
        # A difference between just two frames does not tell which of them holds the animal.
        return combined if self.company > 1 else min(combined, self.marked)


class ChangeGuide(Guide):
    """Steers the search of a frame by how it differs from its company."""

    def __init__(self, found: Differences, rules: ChangeRules) -> None:
        self.differences, self.rules = found, rules
        self.change = animal_logits(found.features, rules.layers)
        spots = find_regions(self.change > rules.faint, reach=0.3)
        self.spots = sorted(spots, key=lambda spot: -spot.peak(self.change))[: rules.spots]

    def effort(self, name: Effort, usual: EffortRules) -> EffortRules:
        """Close looks at what has changed take the place of the sweep and of second looks."""
        if name == "thorough":
            return usual
        brief = replace(usual, sweeps=(), again=0, detail=min(usual.detail, self.rules.detail))
        if not self.spots:  # the likeliest place may still be a sitting animal
            return replace(brief, candidates=1)
        return replace(brief, faint=0.0, candidates=min(usual.candidates, self.rules.candidates))

    def places(self, frame: Box) -> list[Box]:
        """The spots that have changed most like an animal."""
        return [spot.box.rescaled(frame_of(self.change), frame) for spot in self.spots[: self.rules.close_looks]]

    def inform(self, logits: np.ndarray) -> np.ndarray:
        """Marks the spots that the network has passed over. An outline that it has drawn stays as it is."""
        spots = self.unmarked_spots(logits)
        informed = logits.copy() if spots else logits
        for box, inside, change in spots:
            weights, below_peak = self.rules.on_map, change - change[inside].max()
            blend = weights.network * logits[box.window] + weights.change * change + weights.below_peak * below_peak
            blend += weights.constant
            blend += max(
                self.rules.least_peak - float(blend[inside].max()), 0
            )  # its score will tell whether it is an animal
            np.maximum(informed[box.window], blend, out=informed[box.window], where=inside)
        return informed

    def unmarked_spots(self, logits: np.ndarray) -> list[tuple[Box, np.ndarray, np.ndarray]]:
        """Each spot of which a map marks little: its box there, and in that box its pixels and their change logits."""
        unmarked = []
        for spot in self.spots:
            cells = spot.box.grown(1, 1).within(frame_of(self.change))
            box = cells.rescaled(frame_of(self.change), frame_of(logits))
            change = resized(self.change[cells.window], box)
            inside = change > self.rules.faint
            if inside.any() and np.mean(logits[box.window][inside] > 0) < self.rules.marked_share:
                unmarked.append((box, inside, change))
        return unmarked

    def rescore(self, region: Region, logit: float, logits: np.ndarray) -> float:
        """The learnt combination of the frame's own evidence and that of change."""
        return self.evidence(region, logit, logits).logit(self.rules)

    def evidence(self, region: Region, logit: float, logits: np.ndarray) -> ChangeEvidence:
        """All that `rescore` weighs."""
        cells = self._on_cells(region, frame_of(logits))
        peak = cells.peak(self.change)
        return ChangeEvidence(
            alone=logit,
            marked=region.mean(logits),
            change_peak=peak,
            change_mean=cells.mean(self.change),
            change_elsewhere=float(self.change.max()) - peak,
            company=self.differences.count,
        )

    def is_static(self, region: Region, canvas: Box) -> bool:
        """Whether it has not moved, and a frame of another day shows the same texture in its place."""
        cells = self._on_cells(region, canvas)
        is_there = any(cells.mean(texture) <= self.rules.same_texture for texture in self.differences.other_days)
        return is_there and cells.mean(self.change) < 0

    def _on_cells(self, region: Region, canvas: Box) -> Region:
        box = region.box.rescaled(canvas, frame_of(self.change))
        cover = cv2.resize(region.inside.astype(np.float32), (box.width, box.height), interpolation=cv2.INTER_AREA)
        return Region(box, cover >= cover.max() / 2)


def change_guide(company: Company | None, rules: ChangeRules | None) -> Guide:
    """The guide for a frame; one that changes nothing if it has no company, or the model has not learnt change."""
    found = differences(company) if company and rules else None
    return ChangeGuide(found, rules) if found and rules else Guide()
