"""Scribble losses on one map alone: CRNet's partial cross-entropy and inside-view loss, and an area prior."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.losses.mean import Mean

CONFIDENT_ENTROPY = 0.5  # nats; a probability below 0.2 or above 0.8 has less
SMALL_AREA = 0.01  # as a share of the image; below it the area prior grows in proportion, not as a logarithm


def ramp(epoch: int, epochs: int, start: float) -> float:
    """The factor on a loss that starts late: 0 before `start`, then rising to 1 at the last epoch.

    Epochs count from 1, and `start` is a share of `epochs`.
    """
    first = round(start * epochs, 6)
    if epoch < first:
        return 0.0
    if epoch >= epochs:
        return 1.0
    share_left = (epochs - epoch) / (epochs - first)
    return math.exp(-5 * share_left**2)


def partial_cross_entropy(logits: Tensor, scribbles: Tensor) -> Mean:
    """The cross-entropy under the strokes, object and background weighing half each. Both tensors are N×1×H×W."""
    on_object, on_background = logits[scribbles == OBJECT], logits[scribbles == BACKGROUND]
    totals = torch.stack([F.softplus(-on_object).sum(), F.softplus(on_background).sum()])
    return Mean(totals, totals.new_tensor([len(on_object), len(on_background)]))


def background_prior(logits: Tensor, scribbles: Tensor) -> Mean:
    """The logarithm of the area that each image marks outside its object strokes. Both tensors are N×1×H×W.

    Strokes keep clear of outlines, so without it masks tend to swell.
    """
    area = (logits.sigmoid() * (scribbles != OBJECT)).mean(dim=(1, 2, 3))
    return Mean.of((area / SMALL_AREA).log1p())


def inside_view(logits: Tensor) -> Mean:
    """CRNet's inside-view consistency: the mean entropy of those N×1×H×W logits that are already confident."""
    entropy = F.softplus(logits) - logits * logits.sigmoid()
    confident = entropy.detach() < CONFIDENT_ENTROPY
    return Mean((entropy * confident).sum(), confident.sum().to(logits.dtype))
