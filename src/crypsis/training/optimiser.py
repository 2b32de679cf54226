"""The optimiser of a phase, and its rate at each step."""

import math

import torch
from torch import nn

from crypsis.common.errors import CrypsisError
from crypsis.training.batches import Step
from crypsis.training.muon import Muon
from crypsis.training.settings import Optimiser

WARM_UP = 0.04  # of a cosine or linear schedule
TRIANGLE_FLOOR = 1e-3  # of the peak


def create_optimiser(
    settings: Optimiser, decoder: list[nn.Parameter], encoder: list[nn.Parameter]
) -> torch.optim.Optimizer:
    """The optimiser of a phase, with a group of parameters for the decoder and one for the encoder."""
    groups = [{"params": decoder, "share": 1.0}, {"params": encoder, "share": settings.encoder_share}]
    if settings.kind == "sgd":
        return torch.optim.SGD(groups, momentum=0.9, nesterov=True, weight_decay=settings.weight_decay)
    rule = Muon if settings.kind == "muon" else torch.optim.AdamW
    return rule(groups, weight_decay=settings.weight_decay, fused=True)


def rate_factor(settings: Optimiser, step: Step) -> float:
    """The share of the peak rate."""
    if settings.schedule == "steps":
        return 0.1 ** ((step.epoch - 1) // settings.decay_every)
    if settings.schedule == "triangle":
        return TRIANGLE_FLOOR + (1 - TRIANGLE_FLOOR) * (1 - abs(2 * step.fraction - 1))
    decay = 1 - step.fraction if settings.schedule == "linear" else (1 + math.cos(math.pi * step.fraction)) / 2
    return min(0.1 + step.fraction / WARM_UP, 1) * decay


def check_finite(loss: float, parameters: list[nn.Parameter], rate_setting: str) -> None:
    """Raises `CrypsisError` if the loss or a gradient is not finite. The message names `rate_setting`."""
    gradient = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
    if not math.isfinite(loss + gradient.item()):
        raise CrypsisError(
            f"the loss is not finite; the last good checkpoint is kept. Try a lower {rate_setting} in a new run"
        )


def update(optimiser: torch.optim.Optimizer, settings: Optimiser, rate: float) -> None:
    """Clips the gradients, takes a step at this rate of the decoder, and clears them."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    if settings.clip_value:
        nn.utils.clip_grad_value_(parameters, settings.clip_value)
    if settings.clip_norm:
        nn.utils.clip_grad_norm_(parameters, settings.clip_norm)
    for group in optimiser.param_groups:
        group["lr"] = rate * group["share"]
    optimiser.step()
    optimiser.zero_grad()
