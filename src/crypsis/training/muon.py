"""Muon (Jordan et al., 2024): a matrix moves along its momentum, with all singular values made about equal."""

from collections import defaultdict
from math import sqrt
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 5  # the paper's quintic, which drives singular values towards 1
LIKE_ADAMW = 0.2  # the root mean square of an update, so that both rules can share a rate (Liu et al., 2025)
LEAST_SIDE = 4  # of a matrix; thinner ones, biases and norms follow AdamW


class Muon(torch.optim.AdamW):
    """Muon for matrices and convolutions, and AdamW for the rest.

    Those of PyTorch and timm always compute in bf16, which is very slow on a processor without it. This one follows
    `torch.autocast`.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        """Updates the parameters, and uses up the matrices' gradients."""
        for group in self.param_groups:
            by_shape = defaultdict(list)  # the adapters have few shapes, and one product for all is much quicker
            for parameter in group["params"]:
                if parameter.grad is not None and min(len(parameter), parameter[0].numel()) >= LEAST_SIDE:
                    by_shape[parameter.shape].append(parameter)
            for shape, parameters in by_shape.items():
                momenta = torch.stack([self._momentum(parameter) for parameter in parameters]).flatten(2)
                step = group["lr"] * LIKE_ADAMW * sqrt(max(momenta.shape[1:]))
                for parameter, direction in zip(parameters, orthogonalised(momenta).float().contiguous(), strict=True):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction.view(shape), alpha=step)
                    parameter.grad = None  # so that AdamW passes it over
        super().step()

    def _momentum(self, parameter: Any) -> Tensor:
        """Takes in a parameter's gradient, and returns Nesterov's momentum."""
        state, gradient = self.state[parameter], parameter.grad
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradient))  # AdamW's loader expects a step
        return gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)


def orthogonalised(matrices: Tensor) -> Tensor:
    """N×R×C matrices with the same singular vectors, and singular values between about 0.7 and 1.2."""
    is_tall = matrices.shape[1] > matrices.shape[2]
    wide = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    wide = wide.mT.contiguous() if is_tall else wide
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ROUNDS):
        gram = wide @ wide.mT
        wide = torch.baddbmm(wide, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide.mT if is_tall else wide
