"""Scribble losses on one map alone: CRNet's partial cross-entropy and inside-view loss, and an area prior."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.losses.mean import Mean

CONFIDENT_ENTROPY = 0.5
SMALL_AREA = 0.01


def ramp(epoch: int, epochs: int, start: float) -> float:
    """0 before `start` (a share of the epochs), then rising to 1 at the last epoch. Epochs count from 1."""
    first = round(start * epochs, 6)
    if epoch < first:
        return 0.0
    return math.exp(-5 * ((epochs - epoch) / (epochs - first)) ** 2) if epoch < epochs else 1.0


def partial_cross_entropy(logits: Tensor, scribbles: Tensor) -> Mean:
    """Half the sum of the two classes' mean errors on their strokes. Both are N×1×H×W."""
    on_object, on_background = logits[scribbles == OBJECT], logits[scribbles == BACKGROUND]
    totals = torch.stack([F.softplus(-on_object).sum(), F.softplus(on_background).sum()])
    return Mean(totals, totals.new_tensor([len(on_object), len(on_background)]))


def background_prior(logits: Tensor, scribbles: Tensor) -> Mean:
    """The logarithm of each image's marked area. Strokes keep clear of outlines, so masks tend to swell."""
    return Mean.of(((logits.sigmoid() * (scribbles != OBJECT)).mean(dim=(1, 2, 3)) / SMALL_AREA).log1p())


def inside_view(logits: Tensor) -> Mean:
    """The mean entropy of the pixels that are already fairly sure."""
    entropy = F.softplus(logits) - logits * logits.sigmoid()
    sure = entropy.detach() < CONFIDENT_ENTROPY
    return Mean((entropy * sure).sum(), sure.sum().to(logits.dtype))
