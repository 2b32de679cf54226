"""What is known of a photo from outside it, such as from a fixed camera's other frames."""

import numpy as np

from crypsis.inference.regions import Box, Region
from crypsis.inference.search.views import View
from crypsis.models.search_rules import Effort, EffortRules


class Guide:
    """Steers the search of one photo. This one knows nothing, and changes nothing.

    `logits` is always the search's merged map, as h×w float32, and a region is in its pixels.
    """

    def effort(self, name: Effort, usual: EffortRules) -> EffortRules:
        """How much to look at this photo."""
        return usual

    def tiles(self, views: list[View]) -> list[View]:
        """Those tiles of a large photo that are to be looked at."""
        return views

    def places(self, frame: Box) -> list[Box]:
        """Further candidates, in the pixels of a photo with this frame. Each gets a close look."""
        return []

    def inform(self, logits: np.ndarray) -> np.ndarray:
        """The map from which objects are to be cut."""
        return logits

    def rescore(self, region: Region, logit: float, logits: np.ndarray) -> float:
        """The logit of a region being an object, given that by the photo alone."""
        return logit

    def is_static(self, region: Region, canvas: Box) -> bool:
        """Whether a region of a map with this frame is known to stay in place for days."""
        return False
