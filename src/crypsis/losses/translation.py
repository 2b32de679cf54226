"""Losses for translating salient photos. Images are N×3×H×W in -1..1, and masks N×1×H×W in 0..1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean


def least_squares(verdicts: Tensor, real: bool) -> Mean:
    return Mean.of((verdicts.float() - float(real)) ** 2)


def absolute_error(images: Tensor, targets: Tensor) -> Mean:
    return Mean.of((images - targets).abs())


def colour_gap(images: Tensor, masks: Tensor) -> Mean:
    """The distance between the mean colours of object and background, in the images that show both."""
    parts = torch.cat([masks, 1 - masks], dim=1).flatten(2)
    areas = parts.sum(dim=2, keepdim=True)
    means = parts @ images.flatten(2).transpose(1, 2) / areas.clamp(min=1)
    return Mean.of((means[:, 0] - means[:, 1]).norm(dim=1)[(areas > 16).all(dim=1)[:, 0]])


def lost_detail(images: Tensor, originals: Tensor, masks: Tensor) -> Mean:
    """How much the edges between neighbouring pixels changed, apart from the object's outline."""
    change = images - originals
    away = F.max_pool2d(masks, 3, 1, 1) + F.max_pool2d(-masks, 3, 1, 1) < 0.5
    down, across = change.diff(dim=2) * away[:, :, 1:], change.diff(dim=3) * away[..., 1:]
    return Mean.of(torch.cat([down.flatten(), across.flatten()]).abs())
