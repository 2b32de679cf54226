"""OpenVINO on the CPU: converted and compiled once, then loaded from the cache without PyTorch."""

import hashlib
import io
import json
import platform
import queue
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from crypsis.common.errors import CrypsisError
from crypsis.common.files import cache_folder
from crypsis.common.parallel import core_count
from crypsis.common.progress import note
from crypsis.inference.backend import Pass, Precision
from crypsis.inference.openvino_runtime import openvino
from crypsis.models.card import Card, model_identity

GRAPH_VERSION = 3  # raise it when the graph of an unchanged model file changes
MAX_STREAMS = 4  # each holds its own activations
KEPT_MODELS = 12


class OpenVinoBackend:
    name = "openvino"

    def __init__(self, path: Path, card: Card, precision: Precision, options: dict[str, Any], many: bool) -> None:
        core = openvino.Core()
        abilities = core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        has_bf16 = "BF16" in abilities
        if precision == "bf16" and not has_bf16:
            raise CrypsisError("this processor has no bf16; use --precision auto")
        if precision == "auto":
            x86 = platform.machine().lower() in ("x86_64", "amd64")
            precision = "int8" if card.int8 and x86 else "bf16" if has_bf16 else "fp32"
        self.precision: str = precision
        recipe = {
            "options": options,
            "floats": "bf16" if has_bf16 and precision != "fp32" else "f32",
            # Older processors add pairs of int8 products in 16 bits, which full-range weights overflow.
            "weight_bits": None if precision != "int8" else 8 if has_bf16 else 7,
        }
        machine = [openvino.get_version(), core.get_property("CPU", "FULL_DEVICE_NAME"), abilities, GRAPH_VERSION]
        key = hashlib.sha256(json.dumps([model_identity(path), recipe, machine]).encode()).hexdigest()[:32]
        blob = cache_folder() / "compiled" / f"{key}.blob"

        streams = min(core_count(), MAX_STREAMS) if many else 1
        configuration = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": core_count(),
            "INFERENCE_PRECISION_HINT": recipe["floats"],
            "ENABLE_CPU_PINNING": False,
        }
        try:
            compiled = core.import_model(io.BytesIO(_compiled(path, recipe, blob)), "CPU", configuration)
        except RuntimeError:  # a damaged cache entry
            blob.unlink()
            compiled = core.import_model(io.BytesIO(_compiled(path, recipe, blob)), "CPU", configuration)
        self.concurrency = streams + 1  # one more photo is read or written meanwhile
        self.idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(streams):
            # The array views are made here: OpenVINO's bindings deadlock if two threads make the first at once.
            request = compiled.create_infer_request()
            self.idle.put((request, [tensor.data for tensor in (*request.input_tensors, *request.output_tensors)]))

    def __call__(self, image: np.ndarray) -> Pass:
        request, views = self.idle.get()
        try:
            views[0][...] = image
            request.start_async()
            request.wait()
            logits, presence, features, iterations = (view[0].copy() for view in views[1:])
        finally:
            self.idle.put((request, views))
        return Pass(logits[0], float(presence), features, iterations)


def _compiled(path: Path, recipe: dict[str, Any], blob: Path) -> bytes:
    if not blob.is_file():
        blob.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(blob.parent / ".lock"):
            if not blob.is_file():
                _compile(path, recipe, blob)
    return blob.read_bytes()


def _compile(path: Path, recipe: dict[str, Any], blob: Path) -> None:
    """In a process of its own, so that PyTorch's memory is gone before the first photo is read."""
    note("Preparing the model for this processor (once)")
    arguments = [str(path), str(blob), json.dumps(recipe)]
    command = [sys.executable, "-P", "-m", "crypsis.inference.openvino_compiler", *arguments]
    result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, text=True, errors="replace")
    if result.returncode:
        raise CrypsisError((result.stderr.strip() or f"compiling {path} was interrupted").splitlines()[-1])
    for old in sorted(blob.parent.glob("*.blob"), key=lambda file: file.stat().st_mtime)[:-KEPT_MODELS]:
        old.unlink(missing_ok=True)
