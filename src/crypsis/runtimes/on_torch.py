"""PyTorch, where it is installed: for GPUs, and for the CPU only when it is asked for by name."""

import platform
import sys
from importlib.metadata import version

from crypsis.common.extras import installed
from crypsis.runtimes.model import Model
from crypsis.runtimes.nvidia import has_nvidia_driver
from crypsis.runtimes.runtime import Choice, Runtime

NAME = "torch"
CUDA_BATCH = 8


def _may_have_gpu() -> bool:
    return platform.machine() == "arm64" if sys.platform == "darwin" else has_nvidia_driver()


def fingerprint(device: str) -> object:
    """The library's version, and whether there is a GPU for it."""
    return [version("torch"), _may_have_gpu()] if device != "cpu" and installed("train") else None


def choices(model: Model, device: str) -> list[Choice]:
    """`auto` and `cuda` take every GPU; `device` may also list several, with commas."""
    if model.is_export or not installed("train") or (device == "auto" and not _may_have_gpu()):
        return []
    from crypsis.runtimes.devices import has_bf16, pick_device, working_gpus

    gpus = working_gpus() if device in ("auto", "cuda") else []
    if device == "auto" and not gpus:
        return []
    takes_all = device == "auto" or (gpus and gpus != ["mps"])
    devices = [pick_device(name) for name in (gpus if takes_all else device.split(","))]
    halves = ["fp16"] * (devices[0].type != "cpu") + ["bf16"] * has_bf16(devices[0])
    return [Choice(NAME, precision, ",".join(map(str, devices))) for precision in ("fp32", *halves)]


def prepare(model: Model, choice: Choice) -> bytes:
    """Nothing, as the network is built from the model file."""
    return b""


def start(model: Model, choice: Choice, prepared: bytes, many: bool) -> Runtime:
    """The network, on its devices."""
    from crypsis.models import modelfile
    from crypsis.runtimes.torch_batches import TorchRuntime

    network, card, _ = modelfile.load(model.path, model.card.options)
    return TorchRuntime(choice, network, card, CUDA_BATCH if many and choice.device.startswith("cuda") else 1)
