"""The ranges of a transformer encoder's activations, measured in training so that prediction can use int8."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from timm.layers import Attention
from torch import Tensor, nn

from crypsis.models.card import KEYS, QUERIES
from crypsis.models.network import Network


def _is_plain(layer: nn.Module) -> bool:
    """Whether queries and keys go straight into their product. A norm or a rotation would undo their balancing."""
    return type(layer) is Attention and isinstance(layer.q_norm, nn.Identity)


@contextmanager
def measuring_ranges(network: Network) -> Iterator[dict[str, Tensor]]:
    """Yields, by layer, the least, the greatest and the mean input of each channel (3×C) over the block's passes."""
    ranges: dict[str, Tensor] = {}
    passes: Counter[str] = Counter()

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        values = inputs[0].transpose(1, 2).flatten(2) if inputs[0].dim() == 4 else inputs[0]  # joins the heads
        rows = values.flatten(0, -2).float()
        low, high = rows.aminmax(dim=0)
        mean = rows.mean(dim=0)
        passes[name] += 1
        if name in ranges:
            old_low, old_high, old_mean = ranges[name]
            low, high, mean = old_low.minimum(low), old_high.maximum(high), old_mean.lerp(mean, 1 / passes[name])
        ranges[name] = torch.stack([low, high, mean])

    layers = dict(network.encoder.named_modules())
    names = [name for name, layer in layers.items() if isinstance(layer, nn.Linear)]
    names += [name + part for name, layer in layers.items() if _is_plain(layer) for part in (QUERIES, KEYS)]
    hooks = [layers[name].register_forward_pre_hook(partial(record, name)) for name in names]
    try:
        yield ranges
    finally:
        for hook in hooks:
            hook.remove()
