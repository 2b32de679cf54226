"""The hardware of a run: its device, its precision and its fellow processes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from timm.layers import Attention
from torch import Tensor, nn

from crypsis.losses.mean import Mean, Terms
from crypsis.models.modelfile import hub_keys
from crypsis.models.network import Network
from crypsis.runtimes.devices import has_bf16, memory_format, pick_device, using
from crypsis.runtimes.runtime import Choice


class Machine:
    """The device and precision of this process, and its place among those of the run."""

    def __init__(self, device: str, precision: str) -> None:
        self.device = pick_device(device)
        self.state = PartialState(cpu=self.device.type == "cpu")
        self.rank, self.processes = self.state.process_index, self.state.num_processes
        if self.processes > 1 and self.device.type != "cpu":
            self.device = self.state.device
        self.bf16 = precision == "bf16" or (precision == "auto" and has_bf16(self.device))

    @contextmanager
    def working(self) -> Iterator[None]:
        """A run on this machine. It leaves the host program's random state alone, and explains a lack of memory."""
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.random.fork_rng(gpus), using(self.device, "train with fewer photos at once, as in --set batch=2"):
            yield

    def prepare(self, network: nn.Module) -> None:
        """Moves a network to the device, and sets it up to train fast there."""
        network.to(self.device, memory_format=memory_format(self.device))  # type: ignore[call-overload]
        for layer in network.modules():
            if isinstance(layer, Attention) and self.device.type == "cpu" and self.bf16:
                layer.fused_attn = False  # type: ignore[misc]  # on a CPU, plain bf16 products are twice as fast

    @contextmanager
    def casting_once(self, network: Network) -> Iterator[None]:
        """Holds the encoder's untrained matrices in the run's precision, or `autocast` would cast them at each step."""
        fixed = hub_keys(network) if self.bf16 else set()
        exact = [(p, p.data) for name, p in network.named_parameters() if name in fixed and p.dim() == 2]
        for weight, values in exact:
            weight.data = values.bfloat16()
        try:
            yield
        finally:
            for weight, values in exact:
                weight.data = values

    @property
    def choice(self) -> Choice:
        """How a network predicts here."""
        return Choice("torch", "bf16" if self.bf16 else "fp32", str(self.device))

    def autocast(self) -> AbstractContextManager[Any]:
        """A block that computes in the run's precision."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def seed(self, seed: int, step: int) -> None:
        """Seeds PyTorch for one step. Doing so at each step leaves no random state to restore on resuming."""
        torch.manual_seed(int(np.random.SeedSequence([seed, step, self.rank]).generate_state(1)[0]))

    def shard(self, indices: list[int]) -> list[int]:
        """This process's part of a batch."""
        return indices[self.rank :: self.processes]

    def gather(self, value: Any) -> list[Any]:
        """The value of every process."""
        return list(gather_object([value]))

    def backward(self, terms: Terms, parameters: list[nn.Parameter]) -> float:
        """Gives the parameters the gradient of the whole batch's loss, and returns that loss."""
        loss = self._pooled(terms)
        if loss.requires_grad:
            loss.backward(inputs=parameters)
        if self.processes > 1:
            self._sum_gradients(parameters)
        return sum(self.gather(loss.item()))

    def _pooled(self, terms: Terms) -> Tensor:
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
