"""ONNX Runtime on the CPU. It is installed on every platform."""

import platform
import threading
from importlib.metadata import version

import cv2
import numpy as np

from crypsis.common.parallel import core_count
from crypsis.runtimes.libraries import onnxruntime
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Choice, Runtime, Wish, stream_count

NAME = "onnxruntime"


class OnnxRuntime(Runtime):
    """One session, which a few callers run at once."""

    def __init__(self, choice: Choice, graph: bytes, many: bool) -> None:
        streams = stream_count(many)
        super().__init__(choice, streams + 1)  # one more photo is read or written meanwhile
        options = onnxruntime().SessionOptions()
        options.intra_op_num_threads = core_count() - streams + 1  # each caller works too
        options.log_severity_level = 4  # faults are raised as well
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # That fusion would take the products away from the integer kernels.
        unwanted = ["MatMulAddFusion"] if choice.precision == "int8" else []
        self.session = onnxruntime().InferenceSession(
            graph, options, ["CPUExecutionProvider"], disabled_optimizers=unwanted
        )
        self.input, self.outputs = self.session.get_inputs()[0].name, [o.name for o in self.session.get_outputs()]
        self.streams = threading.Semaphore(streams)

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs by name, without a batch axis, for one normalised 3×H×W float32 image."""
        with self.streams:
            batches = self.session.run(self.outputs, {self.input: np.ascontiguousarray(image[None])})
        return {name: batch[0] for name, batch in zip(self.outputs, batches, strict=True)}


def fingerprint(wish: Wish) -> object:
    """The library's version, and the processor's instruction sets."""
    return [version("onnxruntime"), platform.machine(), cv2.getCPUFeaturesLine()]


def choices(model: Model, wish: Wish) -> list[Choice]:
    """fp32, and int8 for a model that has it."""
    usable = wish.device in ("auto", "cpu") and model.path.suffix != ".xml"
    return [Choice(NAME, precision) for precision in model.precisions(["fp32"])] if usable else []


def prepare(model: Model, choice: Choice) -> bytes:
    """The graph itself, as a session starts from it quickly."""
    return model.onnx_file(int8=choice.precision == "int8")


def start(model: Model, choice: Choice, prepared: bytes, many: bool) -> Runtime:
    """A session of the graph."""
    return OnnxRuntime(choice, prepared, many)
