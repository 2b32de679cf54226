"""What a backend does, and which one suits this machine."""

import ctypes
import platform
import sys
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, get_args

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.models.card import Card

BackendName = Literal["auto", "openvino", "torch"]
Precision = Literal["auto", "fp32", "bf16", "int8"]


class Pass(NamedTuple):
    """One run of a network on one image."""

    logits: np.ndarray  # h×w float32; for a network that iterates, `iterations` has one such map each
    presence: float  # a logit
    features: np.ndarray  # C×h×w float32, on a coarser grid
    iterations: np.ndarray


class Backend(Protocol):
    name: str
    precision: str
    concurrency: int  # how many callers at once keep it busy

    def __call__(self, image: np.ndarray) -> Pass:
        """Takes a normalised 3×S×S float32 image. Safe to call from many threads."""


def open_backend(
    path: Path, card: Card, name: BackendName, precision: Precision, device: str, options: dict[str, Any], many: bool
) -> Backend:
    """With `many`, it is tuned for photos per second rather than for the wait for one."""
    for value, choices in ((name, get_args(BackendName)), (precision, get_args(Precision))):
        if value not in choices:
            raise CrypsisError(f"{value!r} is not one of {', '.join(choices)}")
    if precision == "int8" and not card.int8:
        raise CrypsisError(f"{path} holds no activation ranges for int8; use --precision auto")
    if name == "auto":
        on_cpu = device == "cpu" or (device == "auto" and (precision == "int8" or not _has_gpu()))
        name = "openvino" if on_cpu else "torch"
    if name == "torch":
        from crypsis.inference.torch_backend import open_torch

        return open_torch(path, precision, device, options)
    if device not in ("auto", "cpu"):
        raise CrypsisError(f"the openvino backend runs on the CPU; use --backend torch for {device}")
    from crypsis.inference.openvino_backend import OpenVinoBackend

    return OpenVinoBackend(path, card, precision, options, many)


def _has_gpu() -> bool:
    """Asks the driver first, as importing PyTorch takes longer than a whole CPU prediction."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        if ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1").cuInit(0):
            return False
    except OSError:
        return False
    import torch

    return torch.cuda.is_available()
