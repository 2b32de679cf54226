"""The contrastive index of the HitNet paper: high if an object stands out."""

from typing import Literal

import numpy as np

Reading = Literal["object", "literal"]
LUMA = np.array([0.299, 0.587, 0.114])


def contrastive_index(rgb: np.ndarray, mask: np.ndarray, reading: Reading) -> float:
    """On luma from 0 to 255, over the pixels within one deviation of their own mean.

    `literal` is their mean distance from that mean, for the whole photo. `object` is the object's mean
    distance from the background's mean, and is infinite if either is missing.
    """
    luma = rgb @ LUMA
    if reading == "object" and (mask.all() or not mask.any()):
        return float("inf")
    pixels, reference = (luma, luma.mean()) if reading == "literal" else (luma[mask], luma[~mask].mean())
    typical = pixels[np.abs(pixels - pixels.mean()) <= pixels.std() + 1e-9]
    return float(np.abs(typical - reference).mean())


def colour_distance(rgb: np.ndarray, mask: np.ndarray) -> float:
    """Between the mean RGB colours of object and background."""
    return float(np.linalg.norm(rgb[mask].mean(axis=0) - rgb[~mask].mean(axis=0)))
