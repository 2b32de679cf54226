"""OpenVINO on the CPU, where it is installed."""

import io
import queue
from functools import cache
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.extras import installed
from crypsis.common.parallel import core_count
from crypsis.models.card import EXPORT_INSIDES, OUTPUTS
from crypsis.runtimes.libraries import openvino
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Choice, Runtime, Wish, stream_count

NAME = "openvino"
FLOATS = {"fp32": "f32", "bf16": "bf16", "fp16": "f16"}  # OpenVINO's names


class OpenVino(Runtime):
    """A compiled model with one request for each stream."""

    def __init__(self, choice: Choice, compiled: Any, streams: int) -> None:
        super().__init__(choice, streams + 1)  # one more photo is read or written meanwhile
        self.outputs = [min(port.names.intersection([*OUTPUTS, "score"])) for port in compiled.outputs]
        self.idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(streams):
            self.idle.put(compiled.create_infer_request())
        # OpenVINO's bindings deadlock if two threads make their first array at once, so it is made here.
        openvino().Tensor(np.zeros(1, np.float32)).data.copy()

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs by name, without a batch axis, for one normalised 3×H×W float32 image."""
        images = np.ascontiguousarray(image[None])
        request = self.idle.get()
        try:
            request.set_input_tensor(openvino().Tensor(images))
            request.start_async()
            request.wait()
            return {name: out.data[0].copy() for name, out in zip(self.outputs, request.output_tensors, strict=True)}
        finally:
            self.idle.put(request)


@cache
def _core() -> Any:
    return openvino().Core()


def _native_floats() -> list[str]:
    abilities = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return [precision for precision in FLOATS if precision.upper() in abilities]


def _settings(choice: Choice, streams: int) -> dict[str, Any]:
    beside_int8 = "bf16" if "bf16" in _native_floats() else "fp32"
    return {
        "INFERENCE_PRECISION_HINT": FLOATS[beside_int8 if choice.precision == "int8" else choice.precision],
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": core_count(),
        "ENABLE_CPU_PINNING": False,
    }


def fingerprint(wish: Wish) -> object:
    """The library's version, and the processor as it sees it."""
    if wish.device not in ("auto", "cpu") or not installed("openvino"):
        return None
    return [openvino().get_version(), _core().get_property("CPU", "FULL_DEVICE_NAME"), _native_floats()]


def choices(model: Model, wish: Wish) -> list[Choice]:
    """Each floating-point type that the processor has, and int8 for a model that has it."""
    usable = fingerprint(wish) is not None
    return [Choice(NAME, precision) for precision in model.precisions(_native_floats())] if usable else []


def prepare(model: Model, choice: Choice) -> bytes:
    """The model, compiled for this processor."""
    if model.path.suffix == ".xml":
        try:
            graph = _core().read_model(model.path)
        except RuntimeError:
            raise CrypsisError(f"{model.path} or its .bin file is damaged; export the model again") from None
        graph.add_outputs(list(EXPORT_INSIDES))
        graph.reshape([1, *graph.input().partial_shape[1:]])
    else:
        graph = _core().read_model(model.onnx_file(int8=choice.precision == "int8"))
    return _core().compile_model(graph, "CPU", _settings(choice, streams=1)).export_model().getvalue()


def start(model: Model, choice: Choice, prepared: bytes, many: bool) -> Runtime:
    """The compiled model, loaded."""
    streams = stream_count(many)
    return OpenVino(choice, _core().import_model(io.BytesIO(prepared), "CPU", _settings(choice, streams)), streams)
