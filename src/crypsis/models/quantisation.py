"""int8 for the linear layers of a transformer encoder, from activation ranges measured in training."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crypsis.models.network import Network

# A few channels of a transformer carry huge values. Scaling them down, and their weights up, shares the
# rounding error between the two (SmoothQuant); this is the activations' part.
SMOOTHING = 0.6


@contextmanager
def measuring_ranges(network: Network) -> Iterator[dict[str, Tensor]]:
    """Yields, by layer, the least and greatest input of each channel (2×C) over the block's passes."""
    ranges: dict[str, Tensor] = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, -2)
        seen = torch.stack(rows.aminmax(dim=0)).float()
        ranges[name] = torch.stack(torch.cat([seen, ranges.get(name, seen)]).aminmax(dim=0))

    layers = [(name, layer) for name, layer in network.encoder.named_modules() if isinstance(layer, nn.Linear)]
    hooks = [layer.register_forward_pre_hook(partial(record, name)) for name, layer in layers]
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


def quantise(network: Network, ranges: dict[str, Tensor], weight_bits: int) -> None:
    for name, bounds in ranges.items():
        network.encoder.set_submodule(name, QuantisedLinear(network.encoder.get_submodule(name), bounds, weight_bits))
