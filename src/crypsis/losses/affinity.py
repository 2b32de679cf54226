"""Losses that ask alike places to agree: by colour (CRNet's context affinity), or by encoder features."""

import math
from collections.abc import Iterator
from types import EllipsisType
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

DISTANCE_SIGMA = 6  # pixels
COLOUR_SIGMA = 0.1  # in the units of normalised images
LEAST_EXPONENT = -40  # keeps a Gaussian kernel's products clear of denormal floats, which are very slow

Index = tuple[EllipsisType, slice, slice]


class _Pairs(NamedTuple):
    """All pairs of pixels that lie one offset apart."""

    here: Index  # selects the first pixel of each pair
    there: Index  # and the second
    kernel: Tensor  # N×1×rows×columns in 0..1: how near and how alike in colour the two are


def _pairs_in_window(images: Tensor, radius: int) -> Iterator[_Pairs]:
    """The pairs for each offset in half of the window, so that no pair comes twice."""
    height, width = images.shape[2:]
    colours = images.contiguous() / (COLOUR_SIGMA * math.sqrt(2))
    offsets = [(y, x) for y in range(radius + 1) for x in range(-radius, radius + 1) if (y, x) > (0, 0)]
    for y, x in offsets:
        if y >= height or abs(x) >= width:
            continue
        here = (..., slice(0, height - y), slice(max(-x, 0), width - max(x, 0)))
        there = (..., slice(y, height), slice(max(x, 0), width - max(-x, 0)))
        colour_term = (colours[here] - colours[there]).square_().sum(dim=1, keepdim=True)
        distance_term = (x * x + y * y) / (2 * DISTANCE_SIGMA**2)
        yield _Pairs(here, there, (-distance_term - colour_term).clamp_(min=LEAST_EXPONENT).exp_())


def _absolute_differences(probs: Tensor, images: Tensor, radius: int) -> Tensor:
    """N×M×h×w terms whose sum, and its gradient, are those of Σᵢⱼ Kᵢⱼ·|Pᵢ − Pⱼ|."""
    with torch.no_grad():
        values = probs.contiguous()
        slope = torch.zeros_like(values)  # Σⱼ Kᵢⱼ·sign(Pᵢ − Pⱼ)
        for here, there, kernel in _pairs_in_window(images, radius):
            pull = (values[here] - values[there]).sign_().mul_(kernel)
            slope[here].add_(pull)
            slope[there].sub_(pull)
    return 2 * probs * slope


def _disagreements(probs: Tensor, images: Tensor, radius: int) -> Tensor:
    """N×M×h×w terms whose sum, and its gradient, are those of Σᵢ meanⱼ Kᵢⱼ·(Pᵢ + Pⱼ − 2·Pᵢ·Pⱼ)."""
    with torch.no_grad():
        values = probs.contiguous()
        neighbours = torch.zeros_like(values)  # Σⱼ Kᵢⱼ·Pⱼ
        kernel_sums = torch.zeros_like(values[:, :1])  # Σⱼ Kᵢⱼ
        for here, there, kernel in _pairs_in_window(images, radius):
            for own, other in ((here, there), (there, here)):
                neighbours[own].addcmul_(kernel, values[other])
                kernel_sums[own].add_(kernel)
    # This is 2·P with twice the slope, as `neighbours` hides the other factor of each product from autograd.
    doubled = 4 * probs - 2 * probs.detach()
    others_in_window = (2 * radius + 1) ** 2 - 1
    return (2 * probs * kernel_sums - doubled * neighbours) / others_in_window


def context_affinity(probs: Tensor, images: Tensor, radius: int = 5, form: Literal["code", "paper"] = "code") -> Mean:
    """CRNet's context affinity: how much the pixels of a window disagree, weighted by nearness and like colour.

    The gradient is collected while the pairs are visited, so autograd stores nothing for a pair.

    Args:
        probs: N×M×h×w probabilities. Each of the M maps gets a total of its own.
        images: N×3×h×w normalised images.
        radius: Of the square window, in pixels.
        form: `code` sums |Pᵢ − Pⱼ| over the window. `paper` averages the chance that i and j disagree.
    """
    terms = (_absolute_differences if form == "code" else _disagreements)(probs, images, radius)
    return Mean(terms.sum(dim=(0, 2, 3)), probs.new_tensor(probs[:, 0].numel()))


def feature_affinity(probs: Tensor, features: Tensor, temperature: float = 0.05) -> Mean:
    """The chance that a place disagrees with the places that look most like it to the encoder.

    It takes N×1×h×w probabilities and N×C×h×w features. The features get no gradient.
    """
    with torch.no_grad():
        tokens = features.flatten(2).transpose(1, 2)
        tokens = F.normalize(tokens - tokens.mean(dim=1, keepdim=True), dim=2)
        similarity = (tokens @ tokens.transpose(1, 2)).to(probs.dtype) / temperature
        similarity.diagonal(dim1=1, dim2=2).fill_(-1 / temperature)  # a place is not its own neighbour
    own = probs.flatten(1)[..., None]
    neighbours = similarity.softmax(dim=2) @ own
    return Mean.of(own + neighbours - 2 * own * neighbours)
