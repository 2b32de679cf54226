"""The kernel by which strokes spread to the places that look like theirs."""

import numpy as np


def gaussian_kernel(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """n×m: how alike each of n×d points is to each of m×d others, from 0 to 1."""
    exponent = points @ others.T
    exponent -= 0.5 * (points**2).sum(axis=1, keepdims=True)
    exponent -= 0.5 * (others**2).sum(axis=1)
    return np.exp(np.maximum(exponent, -30, out=exponent), out=exponent)
