"""Muon (Jordan et al., 2024): a matrix moves along its momentum, with all singular values made about equal."""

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
            for parameter in group["params"]:
                if parameter.grad is not None and min(len(parameter), parameter[0].numel()) >= LEAST_SIDE:
                    self._move(parameter, parameter.grad, group["lr"], group["weight_decay"])
                    parameter.grad = None  # so that AdamW passes it over
        super().step()

    def _move(self, parameter: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        state = self.state[parameter]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradient))  # AdamW's loader expects a step
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM).flatten(1)
        direction = orthogonalised(ahead).reshape(parameter.shape)
        parameter.mul_(1 - rate * decay).add_(direction, alpha=-rate * LIKE_ADAMW * sqrt(max(ahead.shape)))


def orthogonalised(matrix: Tensor) -> Tensor:
    """A matrix with the same singular vectors, and singular values between about 0.7 and 1.2."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / matrix.norm().clamp(min=1e-12)
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ROUNDS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide.T if is_tall else wide
