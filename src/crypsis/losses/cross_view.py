"""CRNet's cross-view consistency: a transformed, smaller view should give the transformed map."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

TransformName = Literal["flip", "translation", "crop"]
Transform = Callable[[Tensor], Tensor]  # from N×C×H×W to the same shape
SHIFT, CROP = 0.15, 0.7  # as shares of the side
SSIM_C1, SSIM_C2 = 0.01**2, 0.03**2  # SSIM's usual stabilisers, for values in 0..1


def draw_transform(names: Sequence[TransformName], combined: bool, random: np.random.Generator) -> Transform:
    """A random transform: one of those named or, if `combined`, one or more of them.

    All chance is drawn here, so the transform does the same to an image and to its map.
    """
    chosen = set()
    if names:
        shuffled = random.permutation(names)
        count = random.integers(len(names)) + 1 if combined else 1
        chosen = set(shuffled[:count])
    flip_axis = int(random.integers(2, 4))
    shift_signs = random.choice([-1, 1], 2)
    crop_corner = random.random(2)

    def transform(maps: Tensor) -> Tensor:
        size = np.array(maps.shape[2:])
        if "flip" in chosen:
            maps = maps.flip(flip_axis)
        if "translation" in chosen:
            down, right = (shift_signs * (SHIFT * size + 1e-6).astype(int)).tolist()
            maps = F.pad(maps, (right, -right, down, -down))
        if "crop" in chosen:
            window = (CROP * size + 1e-6).astype(int)
            top, left = (crop_corner * (size - window + 1)).astype(int)
            cropped = maps[..., top : top + window[0], left : left + window[1]]
            maps = F.interpolate(cropped, size.tolist(), mode="bilinear")
        return maps

    return transform


def _local_mean(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, 3, stride=1, padding=1)


def _ssim(first: Tensor, second: Tensor) -> Tensor:
    """The structural similarity in the 3×3 window around each pixel, in -1..1."""
    first_mean, second_mean = _local_mean(first), _local_mean(second)
    product_of_means = first_mean * second_mean
    squared_means = first_mean**2 + second_mean**2
    covariance = _local_mean(first * second) - product_of_means
    variances = _local_mean(first**2 + second**2) - squared_means
    numerator = (2 * product_of_means + SSIM_C1) * (2 * covariance + SSIM_C2)
    return numerator / ((squared_means + SSIM_C1) * (variances + SSIM_C2))


def _with_scaled_gradient(maps: Tensor, factor: float) -> Tensor:
    return maps.detach().lerp(maps, factor)


def cross_view(reference: Tensor, second: Tensor, bias: float = 0.3, ssim_share: float = 0.85) -> Mean:
    """The distance between the maps of two views: a blend of structural dissimilarity and absolute difference.

    Args:
        reference: N×1×h×w probabilities of the whole view, transformed as the second view was.
        second: N×1×h×w probabilities of the second view.
        bias: The paper's reliability bias, in 0..1. It pulls `second` harder than `reference`.
        ssim_share: The weight of SSIM in the blend, in 0..1.
    """
    # Scaling the two gradients gives what two distances, each with one side stopped, would give.
    reference = _with_scaled_gradient(reference, (1 - bias) / 2)
    second = _with_scaled_gradient(second, (1 + bias) / 2)
    dissimilarity = ((1 - _ssim(reference, second)) / 2).clamp(0, 1)
    distance = ssim_share * dissimilarity + (1 - ssim_share) * (reference - second).abs()
    return Mean.of(2 * distance)
