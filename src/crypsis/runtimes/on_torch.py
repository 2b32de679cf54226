"""PyTorch, where it is installed: for GPUs, and for the CPU only when it is asked for by name."""

import platform
import sys
from importlib.metadata import version

from crypsis.common.extras import installed
from crypsis.runtimes.model import Model
from crypsis.runtimes.nvidia import nvidia_cards
from crypsis.runtimes.runtime import Choice, Runtime, Wish

NAME = "torch"
CUDA_BATCH = 8


def _is_wanted(wish: Wish) -> bool:
    """Decided without importing PyTorch, which takes longer than a prediction."""
    if not installed("train"):
        return False
    if wish.backend == NAME or wish.device != "auto":
        return wish.backend == NAME or wish.device != "cpu"
    return platform.machine() == "arm64" if sys.platform == "darwin" else bool(nvidia_cards())


def fingerprint(wish: Wish) -> object:
    """The library's version, and the GPUs that it may see."""
    return [version("torch"), nvidia_cards()] if _is_wanted(wish) else None


def choices(model: Model, wish: Wish) -> list[Choice]:
    """`auto` and `cuda` take every GPU; the device may also list several, with commas."""
    if model.is_export or not _is_wanted(wish):
        return []
    from crypsis.runtimes.devices import has_bf16, pick_device, working_gpus

    if wish.device == "auto":
        names = working_gpus() or ["cpu"] * (wish.backend == NAME)
    elif wish.device == "cuda":
        names = [name for name in working_gpus() if name != "mps"] or ["cuda"]
    else:
        names = wish.device.split(",")
    if not (devices := [pick_device(name) for name in names]):
        return []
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
