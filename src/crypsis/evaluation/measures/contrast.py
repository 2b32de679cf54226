"""The contrastive index of the HitNet paper: high if an object stands out."""

from typing import Literal

import numpy as np

Reading = Literal["object", "literal"]
LUMA = np.array([0.299, 0.587, 0.114])


def contrastive_index(rgb: np.ndarray, mask: np.ndarray, reading: Reading) -> float:
    """The index of H×W×3 uint8 pixels with an H×W bool mask, on luma from 0 to 255.

    `literal` compares the whole photo with its own mean. `object` compares the object with the mean of all else,
    and is infinite if either is missing.
    """
    luma = rgb @ LUMA
    if reading == "literal":
        return contrast_with(luma, luma.mean())
    return contrast_with(luma[mask], luma[~mask].mean()) if mask.any() and not mask.all() else float("inf")


def contrast_with(luma: np.ndarray, reference: float) -> float:
    """The mean distance from `reference` of those values that lie within one deviation of their own mean."""
    typical = luma[np.abs(luma - luma.mean()) <= luma.std() + 1e-9]
    return float(np.abs(typical - reference).mean())
