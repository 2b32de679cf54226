"""Losses that ask alike places to agree: by colour (CRNet's context affinity), or by encoder features."""

import math
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

DISTANCE_SIGMA, COLOUR_SIGMA = 6, 0.1


def context_affinity(probs: Tensor, images: Tensor, radius: int = 5, form: Literal["code", "paper"] = "code") -> Mean:
    """For N×M×h×w probabilities (M maps, with a total each) and N×3×h×w normalised images.

    `code` sums |Pᵢ − Pⱼ| over the window. `paper` averages the chance that i and j disagree over the
    window's other places. Each pair is visited once, and the gradient is collected on the way.
    """
    height, width = probs.shape[2:]
    offsets = [(y, x) for y in range(radius + 1) for x in range(-radius, radius + 1) if (y, x) > (0, 0)]
    with torch.no_grad():
        values, colours = probs.contiguous(), images.contiguous() / (COLOUR_SIGMA * math.sqrt(2))
        slope, weight = torch.zeros_like(values), torch.zeros_like(values[:, :1])
        for y, x in offsets:
            if y >= height or abs(x) >= width:
                continue
            here = (..., slice(0, height - y), slice(max(-x, 0), width - max(x, 0)))
            there = (..., slice(y, height), slice(max(x, 0), width - max(-x, 0)))
            unlike = (colours[here] - colours[there]).square_().sum(dim=1, keepdim=True)
            # The floor keeps the products clear of denormal floats, which are very slow.
            kernel = (-(x * x + y * y) / (2 * DISTANCE_SIGMA**2) - unlike).clamp_(min=-40).exp_()
            if form == "code":
                pull = (values[here] - values[there]).sign_().mul_(kernel)
                slope[here].add_(pull)
                slope[there].sub_(pull)
            else:
                for near, far in ((here, there), (there, here)):
                    slope[near].addcmul_(kernel, values[far])
                    weight[near].add_(kernel)
    if form == "code":
        pairs = 2 * probs * slope
    else:  # the product of two probabilities has twice the slope that one factor shows
        pairs = (2 * probs * weight - (4 * probs - 2 * probs.detach()) * slope) / (2 * len(offsets))
    return Mean(pairs.sum(dim=(0, 2, 3)), probs.new_tensor(probs[:, 0].numel()))


def feature_affinity(probs: Tensor, features: Tensor, temperature: float = 0.05) -> Mean:
    """The chance that a place disagrees with the places that look most like it to the encoder.

    For N×1×h×w probabilities and N×C×h×w features, which get no gradient.
    """
    with torch.no_grad():
        tokens = features.flatten(2).transpose(1, 2)
        tokens = F.normalize(tokens - tokens.mean(dim=1, keepdim=True), dim=2)
        likeness = (tokens @ tokens.transpose(1, 2)).to(probs.dtype) / temperature
        likeness.diagonal(dim1=1, dim2=2).fill_(-1 / temperature)
    own = probs.flatten(1)[..., None]
    theirs = likeness.softmax(dim=2) @ own
    return Mean.of(own + theirs - 2 * own * theirs)
