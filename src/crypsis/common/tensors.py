"""Arithmetic on PyTorch tensors that both networks and losses need. Importing it does not import PyTorch."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def masked_mean(maps: "Tensor", masks: "Tensor") -> "Tensor":
    """The mean of each channel of N×C×H×W maps under N×1×H×W masks in 0..1, as N×C×1×1. An empty mask gives 0."""
    return (maps * masks).sum((2, 3), keepdim=True) / masks.sum((2, 3), keepdim=True).clamp(min=1)
