"""What every runtime offers, and the list of them."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal, Protocol, cast, get_args

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import core_count

if TYPE_CHECKING:
    from crypsis.runtimes.model import Model

# Each runtime is a file `on_NAME.py`. The first one that can open a model gives the results that the others must match.
Backend = Literal["auto", "onnxruntime", "openvino", "torch"]
RUNTIMES: tuple[str, ...] = get_args(Backend)[1:]
Precision = Literal["auto", "fp32", "bf16", "fp16", "int8"]
MAX_STREAMS = 4  # each holds its own activations


@dataclass(frozen=True)
class Wish:
    """What the user has fixed; `auto` leaves it to the machine."""

    backend: Backend = "auto"
    precision: Precision = "auto"
    device: str = "auto"

    def __post_init__(self) -> None:
        for value, known in ((self.backend, get_args(Backend)), (self.precision, get_args(Precision))):
            if value not in known:
                raise CrypsisError(f"{value!r} is not one of {', '.join(known)}")

    def allows(self, runtime: str) -> bool:
        """Whether the user left this runtime in the running."""
        return self.backend in ("auto", runtime)


@dataclass(frozen=True)
class Choice:
    """A way to run a model."""

    runtime: str
    precision: str
    device: str = "cpu"

    def __str__(self) -> str:
        return f"{self.runtime} in {self.precision} on {self.device}"


class Runtime:
    """A graph that is ready to run. Many threads may call it at once."""

    def __init__(self, choice: Choice, concurrency: int) -> None:
        self.choice, self.name, self.precision, self.device = choice, choice.runtime, choice.precision, choice.device
        self.concurrency = concurrency  # how many callers at once keep it busy

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The graph's outputs by name, without a batch axis, for one normalised 3×H×W float32 image."""
        raise NotImplementedError


class RuntimeFile(Protocol):
    """The functions of a runtime's file. Importing the file must be quick, so they import its library."""

    def fingerprint(self, wish: Wish) -> object:
        """All of this machine and library that `choices` and `prepare` depend on, as JSON values."""

    def choices(self, model: "Model", wish: Wish) -> list[Choice]:
        """The ways in which it can run the model here, most exact first; none if it is not installed."""

    def prepare(self, model: "Model", choice: Choice) -> bytes:
        """The slow work, such as compiling. Its result is cached."""

    def start(self, model: "Model", choice: Choice, prepared: bytes, many: bool) -> Runtime:
        """With `many`, the runtime is tuned for photos per second rather than for the wait for one."""


def runtime_file(name: str) -> RuntimeFile:
    """The file of one of `RUNTIMES`."""
    return cast(RuntimeFile, import_module(f"crypsis.runtimes.on_{name}"))


def stream_count(many: bool) -> int:
    """How many images a CPU works on at once."""
    return min(core_count(), MAX_STREAMS) if many else 1
