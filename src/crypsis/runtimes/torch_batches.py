"""A network in PyTorch, run in batches on one or more devices."""

import copy
import queue
import threading
from concurrent.futures import Future

import numpy as np
import torch

from crypsis.models.card import Card
from crypsis.models.network import Network
from crypsis.models.predictor import Predictor
from crypsis.runtimes.devices import memory_format, using
from crypsis.runtimes.runtime import Choice, Runtime

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class TorchRuntime(Runtime):
    """Waiting calls with images of one shape run as a batch, on whichever device is free. It takes the network over."""

    def __init__(self, choice: Choice, network: Network, card: Card, batch: int) -> None:
        devices = [torch.device(name) for name in choice.device.split(",")]
        super().__init__(choice, batch * (len(devices) + 1))
        network.prepare_for_inference()
        predictor, self.batch = Predictor(network, card), batch
        self.waiting: list[tuple[np.ndarray, Future[dict[str, np.ndarray]]]] = []
        self.lock = threading.Lock()
        self.idle: queue.SimpleQueue[tuple[Predictor, torch.device]] = queue.SimpleQueue()
        for place, device in enumerate(devices):
            with using(device):
                replica = copy.deepcopy(predictor) if place else predictor
                self.idle.put((replica.to(device, memory_format=memory_format(device)), device))  # type: ignore[call-overload]

    def __call__(self, image: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs by name, without a batch axis, for one normalised 3×H×W float32 image."""
        ticket: Future[dict[str, np.ndarray]] = Future()
        with self.lock:
            self.waiting.append((image, ticket))
        while not ticket.running() and not ticket.done():
            predictor, device = self.idle.get()
            with self.lock:
                taken = [call for call in self.waiting if call[0].shape == self.waiting[0][0].shape][: self.batch]
                for _, served in taken:
                    served.set_running_or_notify_cancel()
                self.waiting = [call for call in self.waiting if not call[1].running()]
            try:
                results = self._run(predictor, device, [waiting for waiting, _ in taken]) if taken else []
                for (_, served), result in zip(taken, results, strict=True):
                    served.set_result(result)
            except BaseException as error:
                for _, served in taken:
                    served.set_exception(error)
            finally:
                self.idle.put((predictor, device))
        return ticket.result()

    @torch.inference_mode()
    def _run(self, predictor: Predictor, device: torch.device, images: list[np.ndarray]) -> list[dict[str, np.ndarray]]:
        # Kernels are chosen by the batch's size and round differently, so every batch is filled up to one size.
        filled = np.stack(images + images[:1] * (self.batch - len(images)))
        half = self.precision != "fp32"
        with using(device), torch.autocast(device.type, TYPES[self.precision] if half else None, enabled=half):
            outputs = predictor(torch.from_numpy(filled).to(device, memory_format=memory_format(device)))
            arrays = {name: output[: len(images)].cpu().numpy() for name, output in outputs.items()}
        return [{name: array[row] for name, array in arrays.items()} for row in range(len(images))]
