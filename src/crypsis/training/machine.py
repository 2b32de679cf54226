"""The hardware of a run: its device, its precision and its fellow processes."""

import ctypes
import platform
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from timm.layers import Attention
from torch import Tensor, nn

from crypsis.inference.torch_backend import has_bf16, pick_device
from crypsis.losses.mean import Mean

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Machine:
    def __init__(self, device: str, precision: str) -> None:
        self.device = pick_device(device)
        self.state = PartialState(cpu=self.device.type == "cpu")
        self.rank, self.processes = self.state.process_index, self.state.num_processes
        if self.processes > 1 and self.device.type != "cpu":
            self.device = self.state.device
        self.bf16 = precision == "bf16" or (precision == "auto" and has_bf16(self.device))
        if self.device.type == "cpu" and platform.libc_ver()[0] == "glibc":
            # glibc hands large tensors back to the system, and each step would fault them in again.
            for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
                ctypes.CDLL(None).mallopt(option, 2**31 - 1)

    def adopt(self, network: nn.Module) -> None:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for layer in network.modules():
            if isinstance(layer, Attention) and self.device.type == "cpu" and self.bf16:
                layer.fused_attn = False  # type: ignore[misc]  # on a CPU, plain bf16 products are twice as fast

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def seed(self, seed: int, step: int) -> None:
        """Seeding each step anew leaves no random state to restore on resuming."""
        torch.manual_seed(int(np.random.SeedSequence([seed, step, self.rank]).generate_state(1)[0]))

    def share(self, indices: list[int]) -> list[int]:
        """This process's part of a batch."""
        return indices[self.rank :: self.processes]

    def gather(self, value: Any) -> list[Any]:
        """The value of every process."""
        return list(gather_object([value]))

    def descend(self, terms: dict[str, tuple[float, Mean]], parameters: list[nn.Parameter]) -> float:
        """Gives the parameters the gradient of the whole batch's loss, and returns that loss."""
        loss = self._pooled(terms)
        if loss.requires_grad:
            loss.backward(inputs=parameters)
        if self.processes > 1:
            self._sum_gradients(parameters)
        return sum(self.gather(loss.item()))

    def _pooled(self, terms: dict[str, tuple[float, Mean]]) -> Tensor:
        """This process's part of the whole batch's loss: its own sums over everyone's counts."""
        loss = torch.zeros((), device=self.device)
        if self.processes > 1:
            everyone = self.gather({name: mean.size.cpu() for name, (_, mean) in terms.items()})
        for name, (weight, mean) in terms.items():
            if self.processes > 1:
                size = torch.stack([sizes[name] for sizes in everyone if name in sizes]).sum(dim=0)
                mean = Mean(mean.total, size.to(self.device))
            loss = loss + weight * mean.value
        return loss

    def _sum_gradients(self, parameters: list[nn.Parameter]) -> None:
        parts = [(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters]
        used = parts[0].new_tensor([p.grad is not None for p in parameters])
        *sums, used = reduce(torch.cat([*parts, used]), "sum").split([*map(len, parts), len(used)])
        for parameter, total, users in zip(parameters, sums, used.tolist(), strict=True):
            parameter.grad = torch.empty_like(parameter).copy_(total.view(parameter.shape)) if users else None
