"""PyTorch's devices, for prediction and for training."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from crypsis.common.errors import CrypsisError
from crypsis.common.progress import note
from crypsis.runtimes.nvidia import nvidia_cards

_mps = threading.RLock()  # two threads on MPS can abort the process


def computes(name: str) -> bool:
    """Whether a real operation runs on a device. PyTorch also lists old cards for which it has no kernels."""
    try:
        with using(torch.device(name)):
            ones = torch.ones(2, 2, device=name)
            return (ones @ ones + 1).sum().item() == 12
    except (RuntimeError, AssertionError, ImportError, CrypsisError):
        return False


def working_gpus() -> list[str]:
    """The names of the GPUs that compute. A note says why an NVIDIA card is left unused."""
    cards = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    working = list(filter(computes, cards or ["mps"] * torch.backends.mps.is_available()))
    if not working and (cards or nvidia_cards()):
        fault = "has no kernels for it" if cards else "cannot reach it"
        note(f"The NVIDIA card is not used, as this build of PyTorch {fault}; pytorch.org lists other builds")
    return working


def pick_device(name: str) -> torch.device:
    """The device of this name; for `auto`, the first GPU that works, or else the CPU."""
    if name == "auto":
        name = next(iter(working_gpus()), "cpu")
    elif not computes(name):
        raise CrypsisError(f"this build of PyTorch cannot compute on the device {name}; try cpu, cuda, cuda:1 or mps")
    return torch.empty(0, device=name).device


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16; emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return device.type == "cpu" and native and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def memory_format(device: torch.device) -> torch.memory_format:
    """Channels last is faster, but on MPS it has corrupted the gradients of batch norm."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@contextmanager
def using(device: torch.device, remedy: str = "use --device cpu") -> Iterator[None]:
    """Work on a device. If its memory runs out, the error names the remedy."""
    try:
        with _mps if device.type == "mps" else nullcontext():
            yield
    except RuntimeError as error:  # only CUDA has an exception class for it
        if not any(words in str(error) for words in ("out of memory", "can't allocate memory", "not enough memory")):
            raise
        raise CrypsisError(f"{device} is out of memory; close other programs, or {remedy}") from None
