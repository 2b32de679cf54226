"""Losses for translating salient photos. Images are N×3×H×W in -1..1, and masks N×1×H×W in 0..1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.common.tensors import masked_mean
from crypsis.losses.mean import Mean

LEAST_AREA = 16  # pixels; the mean colour of a smaller part says too little


def least_squares(scores: Tensor, real: bool) -> Mean:
    """The least-squares GAN loss: how far a discriminator's N×1×h×w scores are from 1 (`real`) or from 0."""
    return Mean.of((scores.float() - float(real)) ** 2)


def absolute_error(images: Tensor, targets: Tensor) -> Mean:
    """The L1 distance between two batches of images, for the cycle and identity losses."""
    return Mean.of((images - targets).abs())


def colour_gap(images: Tensor, masks: Tensor) -> Mean:
    """The distance between the mean colours of object and background, in the images that show both."""
    background = 1 - masks
    gaps = (masked_mean(images, masks) - masked_mean(images, background)).flatten(1).norm(dim=1)
    shows_both = (masks.sum(dim=(1, 2, 3)) > LEAST_AREA) & (background.sum(dim=(1, 2, 3)) > LEAST_AREA)
    return Mean.of(gaps[shows_both])


def lost_detail(images: Tensor, originals: Tensor, masks: Tensor) -> Mean:
    """How much the differences between neighbouring pixels changed, apart from those on the object's outline."""
    change = images - originals
    dilated, eroded = F.max_pool2d(masks, 3, 1, 1), -F.max_pool2d(-masks, 3, 1, 1)
    off_outline = dilated - eroded < 0.5
    down = change.diff(dim=2) * off_outline[:, :, 1:]
    across = change.diff(dim=3) * off_outline[..., 1:]
    return Mean.of(torch.cat([down.flatten(), across.flatten()]).abs())
