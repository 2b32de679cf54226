"""int8 for a transformer encoder's linear layers, queries and keys, from ranges measured in training."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from timm.layers import Attention
from torch import Tensor, nn

from crypsis.models.network import Network

# A few channels of a transformer carry huge values. Scaling them down, and their weights up, shares the
# rounding error between the two (SmoothQuant); this is the activations' part.
SMOOTHING = 0.6
MAX_SCORE_PEAK = 16  # larger queries and keys, as in DINOv2's first block, would round too coarsely
QUERIES, KEYS = ".q_norm", ".k_norm"  # timm's attention passes them through these


def _is_plain(layer: nn.Module) -> bool:
    """Whether queries and keys go straight into their product. A norm or a rotation would undo their balancing."""
    return type(layer) is Attention and isinstance(layer.q_norm, nn.Identity)


@contextmanager
def measuring_ranges(network: Network) -> Iterator[dict[str, Tensor]]:
    """Yields, by layer, the least and greatest input of each channel (2×C) over the block's passes."""
    ranges: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].transpose(1, 2).flatten(2) if inputs[0].dim() == 4 else inputs[0]  # joins the heads
        rows = values.flatten(0, -2)
        seen = torch.stack(rows.aminmax(dim=0)).float()
        ranges[name] = torch.stack(torch.cat([seen, ranges.get(name, seen)]).aminmax(dim=0))

    layers = dict(network.encoder.named_modules())
    names = [name for name, layer in layers.items() if isinstance(layer, nn.Linear)]
    names += [name + part for name, layer in layers.items() if _is_plain(layer) for part in (QUERIES, KEYS)]
    hooks = [layers[name].register_forward_pre_hook(partial(record, name)) for name in names]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()


class QuantisedLinear(nn.Module):
    """Rounds as int8 does, with the operations that OpenVINO turns into integer kernels."""

    def __init__(self, linear: nn.Linear, bounds: Tensor, weight_bits: int) -> None:
        super().__init__()
        peaks, weight_peaks = bounds.abs().amax(dim=0), linear.weight.abs().amax(dim=0)
        scale = peaks.clamp(min=1e-2) ** SMOOTHING / weight_peaks.clamp(min=1e-4) ** (1 - SMOOTHING)
        low, high = min(float((bounds[0] / scale).min()), 0), max(float((bounds[1] / scale).max()), 1e-6)
        self.step = (high - low) / 255
        self.zero = round(-low / self.step)
        self.weight_limit = 2 ** (weight_bits - 1) - 1
        self.shrink, self.weight, self.bias = nn.Buffer(1 / scale), nn.Buffer(linear.weight * scale), linear.bias
        self.weight_steps = nn.Buffer(self.weight.abs().amax(dim=1).clamp(min=1e-8) / self.weight_limit)
        self.weight_zeros = nn.Buffer(torch.zeros(linear.out_features, dtype=torch.int32))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = torch.fake_quantize_per_tensor_affine(tokens * self.shrink, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(self.weight, self.weight_steps, self.weight_zeros, 0, -127, 127)
        return F.linear(tokens, weight, self.bias)


class Rounding(nn.Module):
    def __init__(self, peak: float) -> None:
        super().__init__()
        self.step = peak / 127

    def forward(self, values: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(values, self.step, 0, -128, 127)


def _quantise_scores(attention: Any, queries: Tensor, keys: Tensor) -> None:
    """Centres the keys, and evens out each channel between queries and keys. Neither changes the attention."""
    centre = keys.mean(dim=0)
    query_peaks, key_peaks = (bounds.abs().amax(dim=0).clamp(min=1e-2) for bounds in (queries, keys - centre))
    balance = (key_peaks / query_peaks).sqrt()
    if (peak := float((query_peaks * balance).max())) > MAX_SCORE_PEAK:
        return
    if attention.qkv.bias is None:
        attention.qkv.bias = nn.Parameter(torch.zeros(attention.qkv.out_features), requires_grad=False)
    attention.qkv.bias[len(centre) : 2 * len(centre)] -= centre
    factors = torch.cat([balance, 1 / balance, torch.ones_like(balance)])
    attention.qkv.weight *= factors[:, None]
    attention.qkv.bias *= factors
    attention.q_norm = attention.k_norm = Rounding(peak)


@torch.no_grad()
def quantise(network: Network, ranges: dict[str, Tensor], weight_bits: int) -> None:
    """With fewer than 8 bits, which processors that overflow need, attention stays in floating point."""
    encoder = network.encoder
    for name, layer in list(encoder.named_modules()):
        if _is_plain(layer) and name + QUERIES in ranges and weight_bits == 8:
            _quantise_scores(layer, ranges[name + QUERIES], ranges[name + KEYS])
    for name, bounds in ranges.items():
        if isinstance(layer := encoder.get_submodule(name), nn.Linear):
            encoder.set_submodule(name, QuantisedLinear(layer, bounds, weight_bits))
