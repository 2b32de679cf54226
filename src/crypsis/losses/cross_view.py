"""CRNet's cross-view consistency: a transformed, smaller view should give the transformed map."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

TransformName = Literal["flip", "translation", "crop"]
Transform = Callable[[Tensor], Tensor]
SHIFT, CROP = 0.15, 0.7  # of the side


def draw_transform(names: Sequence[TransformName], combined: bool, random: np.random.Generator) -> Transform:
    """One of the named transforms, or with `combined` a random choice of one or more. It is the same on each call."""
    chosen = set(random.permutation(names)[: random.integers(len(names)) + 1 if combined else 1]) if names else set()
    axis, signs, corner = int(random.integers(2, 4)), random.choice([-1, 1], 2), random.random(2)

    def transform(maps: Tensor) -> Tensor:
        size = np.array(maps.shape[2:])
        if "flip" in chosen:
            maps = maps.flip(axis)
        if "translation" in chosen:
            down, right = (signs * (SHIFT * size + 1e-6).astype(int)).tolist()
            maps = F.pad(maps, (right, -right, down, -down))
        if "crop" in chosen:
            window = (CROP * size + 1e-6).astype(int)
            top, left = (corner * (size - window + 1)).astype(int)
            maps = F.interpolate(
                maps[..., top : top + window[0], left : left + window[1]], size.tolist(), mode="bilinear"
            )
        return maps

    return transform


def _distance(first: Tensor, second: Tensor, ssim_share: float) -> Tensor:
    def mean(maps: Tensor) -> Tensor:
        return F.avg_pool2d(maps, 3, stride=1, padding=1)

    product, squares = mean(first) * mean(second), mean(first) ** 2 + mean(second) ** 2
    covariance, variances = mean(first * second) - product, mean(first**2 + second**2) - squares
    ssim = (2 * product + 0.01**2) * (2 * covariance + 0.03**2) / ((squares + 0.01**2) * (variances + 0.03**2))
    return ssim_share * ((1 - ssim) / 2).clamp(0, 1) + (1 - ssim_share) * (first - second).abs()


def cross_view(reference: Tensor, second: Tensor, bias: float = 0.3, ssim_share: float = 0.85) -> Mean:
    """For two N×1×h×w probability maps. The reliability `bias` pulls `second` harder than `reference`."""
    # Scaling the two gradients gives what two distances, each with one side stopped, would give.
    reference, second = (
        maps.detach().lerp(maps, (1 + sign * bias) / 2) for maps, sign in ((reference, -1), (second, 1))
    )
    return Mean.of(2 * _distance(reference, second, ssim_share))
