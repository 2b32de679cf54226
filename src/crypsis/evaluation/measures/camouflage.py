"""How well an object hides in the photo around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from crypsis.evaluation.measures.contrast import LUMA, contrast_with
from crypsis.evaluation.measures.disruption import edge_disruption
from crypsis.evaluation.measures.patch import Patch
from crypsis.evaluation.measures.pattern import pattern_energies

# The filters have sizes in pixels. So that they mean the same at any resolution and distance, a larger object is first
# reduced until the root of its area is this many pixels.
BODY_FOR_MATCHING = 96
BODY_FOR_EDGES = 64


@dataclass(frozen=True)
class Camouflage:
    """The measures of one object. One is None if the photo shows no surroundings, or no outline."""

    colour_distance: float | None = None  # CIE 1976 ΔE*ab between the mean colours of object and surroundings
    luminance_distance: float | None = None  # between their mean L*
    pattern_distance: float | None = None  # the summed differences between their pattern energies
    edge_disruption: float | None = None  # GabRat, from 0 to 1; the only one that is high if the object hides well
    contrast_index: float | None = None  # HitNet's, from 0 to 255


def measure_camouflage(rgb: np.ndarray, left: int, top: int, mask: np.ndarray, occupied: np.ndarray) -> Camouflage:
    """Measures the object whose h×w bool `mask`, which must not be empty, starts at `left` and `top` of a photo.

    `rgb` is the photo as H×W×3 uint8 sRGB. `occupied` is H×W bool, and marks this object and all else that is no
    background.
    """
    patch = Patch.around(rgb, left, top, mask, occupied).reduced(BODY_FOR_MATCHING)
    smaller = patch.reduced(BODY_FOR_EDGES)
    if not smaller.mask.any():  # scattered specks, which vanish in the average
        return Camouflage()
    disruption = edge_disruption(smaller.lab[..., 0], smaller.mask)
    if not patch.surroundings.any():
        return Camouflage(edge_disruption=disruption)
    difference = _mean(patch.lab, patch.core) - _mean(patch.lab, patch.surroundings)
    own, around = (pattern_energies(patch.lab[..., 0], region) for region in (patch.core, patch.surroundings))
    return Camouflage(
        colour_distance=float(np.linalg.norm(difference)),
        luminance_distance=float(abs(difference[0])),
        pattern_distance=float(np.abs(own - around).sum()),
        edge_disruption=disruption,
        contrast_index=contrast_with(patch.rgb[patch.core] @ LUMA, _mean(patch.rgb, patch.surroundings) @ LUMA),
    )


def _mean(pixels: np.ndarray, region: np.ndarray) -> np.ndarray:
    return np.array(cv2.mean(pixels, region.view(np.uint8))[:3])
