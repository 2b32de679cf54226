"""PyTorch: on GPUs in half precision and batches, and on the CPU as the reference."""

import copy
import queue
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crypsis.common.errors import CrypsisError
from crypsis.inference.backend import Pass, Precision
from crypsis.inference.graph import Graph, load_graph

GPU_BATCH = 8
TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise CrypsisError(f"the device {name} is not available; try cpu, cuda, cuda:1 or mps") from None


def has_bf16(device: torch.device) -> bool:
    """In hardware; emulated bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return device.type == "cpu" and native and torch.ops.mkldnn._is_mkldnn_bf16_supported()


class TorchBackend:
    """Calls that wait at the same time run as one batch, on whichever device is free."""

    name = "torch"

    def __init__(self, graph: Graph, devices: list[torch.device], precision: str, batch: int) -> None:
        self.precision, self.batch = precision, batch
        self.concurrency = batch * (len(devices) + 1)
        self.waiting: list[tuple[np.ndarray, Future[Pass]]] = []
        self.lock = threading.Lock()
        self.idle: queue.SimpleQueue[tuple[Graph, torch.device]] = queue.SimpleQueue()
        for place, device in enumerate(devices):
            replica = copy.deepcopy(graph) if place else graph
            self.idle.put((replica.to(device, memory_format=torch.channels_last), device))  # type: ignore[call-overload]

    def __call__(self, image: np.ndarray) -> Pass:
        ticket: Future[Pass] = Future()
        with self.lock:
            self.waiting.append((image, ticket))
        while not ticket.running() and not ticket.done():
            graph, device = self.idle.get()
            with self.lock:
                taken, self.waiting = self.waiting[: self.batch], self.waiting[self.batch :]
                for _, served in taken:
                    served.set_running_or_notify_cancel()
            try:
                passes = self._run(graph, device, [waiting for waiting, _ in taken]) if taken else []
                for (_, served), result in zip(taken, passes, strict=True):
                    served.set_result(result)
            except BaseException as error:
                for _, served in taken:
                    served.set_exception(error)
            finally:
                self.idle.put((graph, device))
        return ticket.result()

    @torch.inference_mode()
    def _run(self, graph: Graph, device: torch.device, images: list[np.ndarray]) -> list[Pass]:
        batch = torch.from_numpy(np.stack(images)).to(device, memory_format=torch.channels_last)
        half = self.precision != "fp32"
        with torch.autocast(device.type, TYPES[self.precision] if half else None, enabled=half):
            outputs = [output.float().cpu().numpy() for output in graph(batch)]
        return [Pass(logits[0], float(presence), *rest) for logits, presence, *rest in zip(*outputs, strict=True)]


def open_torch(path: Path, precision: Precision, device: str, options: dict[str, Any]) -> TorchBackend:
    """`auto` and `cuda` take every GPU; `device` may also list several, with commas."""
    if precision == "int8":
        raise CrypsisError("int8 needs the openvino backend")
    names = device.split(",")
    if device in ("auto", "cuda") and torch.cuda.is_available():
        names = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    devices = [pick_device(name) for name in names]
    on_cpu = devices[0].type == "cpu"
    automatic = "bf16" if has_bf16(devices[0]) else "fp32" if on_cpu else "fp16"
    graph = load_graph(path, options)
    return TorchBackend(graph, devices, automatic if precision == "auto" else precision, 1 if on_cpu else GPU_BATCH)
