"""What is known of a photo from outside it, such as from a fixed camera's other frames."""

import numpy as np

from crypsis.inference.regions import Box, Region
from crypsis.inference.search.views import View


class Guide:
    """Steers the search of one photo. This one knows nothing, and changes nothing."""

    def tiles(self, views: list[View]) -> list[View]:
        """Those tiles of a large photo that are to be looked at."""
        return views

    def places(self) -> list[Box]:
        """Further candidates, in the photo's pixels. Each gets a close look."""
        return []

    def inform(self, logits: np.ndarray) -> np.ndarray:
        """The merged map (h×w float32, covering the photo) from which objects are to be cut."""
        return logits

    def rescore(self, region: Region, logit: float) -> float:
        """The logit of a region of that map being an object."""
        return logit
