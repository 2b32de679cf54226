"""Low-rank adapters (LoRA): they tune the encoder, yet are small enough to ship."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class AdaptedLinear(nn.Module):
    """A fixed linear layer plus a trained low-rank change, which starts at zero."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias
        self.down = nn.Parameter(torch.randn(rank, linear.in_features) / (3 * linear.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))

    def forward(self, tokens: Tensor) -> Tensor:
        """The layer's output for tokens of any shape whose last axis holds the input features."""
        if torch.compiler.is_exporting():  # prediction folds this sum into one weight
            return F.linear(tokens, self.weight + self.up @ self.down, self.bias)
        rows = tokens.flatten(0, -2)
        if torch.is_autocast_enabled(rows.device.type):  # cast once for both branches
            rows = rows.to(torch.get_autocast_dtype(rows.device.type))
        fixed = F.linear(rows, self.weight, self.bias)
        adapted = fixed.addmm_(F.linear(rows, self.down), self.up.T.to(fixed.dtype))
        return adapted.unflatten(0, tokens.shape[:-1])

    def merged(self) -> nn.Linear:
        """A plain linear layer that gives the same outputs."""
        linear = nn.Linear(self.down.shape[1], self.up.shape[0], device="meta")
        linear.weight, linear.bias = nn.Parameter(self.weight + self.up @ self.down), self.bias
        return linear


def add_adapters(blocks: nn.Module, rank: int) -> None:
    """Replaces each linear layer in `blocks` with an adapted one."""
    for name, layer in list(blocks.named_modules()):
        if isinstance(layer, nn.Linear):
            blocks.set_submodule(name, AdaptedLinear(layer, rank))


def merge_adapters(encoder: nn.Module) -> None:
    """Replaces each adapted layer in `encoder` with a plain one that gives the same outputs."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, AdaptedLinear):
            encoder.set_submodule(name, layer.merged())
