"""The same worker on a Ray cluster. Every node sees the photos, the model and the output folder at one path."""

import logging
import os
import pickle
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from crypsis.batch.tasks import Outcome, Task
from crypsis.batch.worker import Worker
from crypsis.common.errors import CrypsisError, describe
from crypsis.common.progress import note
from crypsis.inference.detector import Detector
from crypsis.results.settings import Settings

CHUNK = 16  # inputs that are done again if their worker dies
CORES_PER_WORKER = 2


@dataclass(frozen=True)
class Pool:
    """How many workers to ask a cluster for, and what each reserves."""

    cores: int
    gpus: int
    fewest: int
    most: int


def choose_pool(resources: Mapping[str, float], device: str, backend: str, chunks: int) -> Pool:
    """The pool for a cluster with these resources. One that is scaled to zero is asked to grow with the work."""
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    on_gpu = device.startswith("cuda") or (device == "auto" and backend in ("auto", "torch") and gpus > 0)
    if not cores or (on_gpu and not gpus):
        return Pool(CORES_PER_WORKER, int(on_gpu), 1, chunks)
    cores_each = max(min(cores // gpus if on_gpu else cores, CORES_PER_WORKER), 1)
    workers = min(cores // cores_each, gpus if on_gpu else cores, chunks)
    return Pool(cores_each, int(on_gpu), workers, workers)


class RemoteWorker:
    """The actor that Ray runs: it opens the model once, and turns a row of pickled tasks into one of outcomes."""

    def __init__(self, load: Callable[[], Detector], folder: Path, settings: Settings, cores: int) -> None:
        os.environ["CRYPSIS_THREADS"] = str(cores)
        self.load, self.folder, self.settings = load, folder, settings
        self.worker: Worker | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        """The outcomes of a row's tasks, or the fault that ended them."""
        outcomes: list[Outcome | CrypsisError]
        try:
            self.worker = self.worker or Worker(self.load(), self.folder, self.settings)
            outcomes = list(self.worker.run(pickle.loads(row["tasks"])))
        except (CrypsisError, OSError, MemoryError) as error:
            outcomes = [CrypsisError(describe(error))]
        return {"outcomes": pickle.dumps(outcomes)}


def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps Ray on loopback
    import ray

    if address == "local":
        ray._private.ray_constants.ENABLE_RAY_CLUSTER = False  # the variable is too late if Ray was imported before
    try:
        # Even with the dashboard and reporting off, Ray's API server asks cloud metadata services where it runs.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise CrypsisError(f"no Ray cluster at {address}: {error}") from None
    return ray


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields Ray, connected to `local`, `auto` or a head node. A program's own connection is used, and left open."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        yield ray
        return
    ray = _connect(address)
    try:
        yield ray
    finally:
        ray.shutdown()


def on_cluster(
    ray: Any,
    load: Callable[[], Detector],
    device: str,
    backend: str,
    folder: Path,
    settings: Settings,
    tasks: list[Task],
) -> Generator[Outcome, None, None]:
    """Does the tasks on the cluster's workers. Ray restarts one that dies, and repeats its chunk."""
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    chunks = [{"tasks": pickle.dumps(tasks[start : start + CHUNK])} for start in range(0, len(tasks), CHUNK)]
    resources = ray.cluster_resources()
    pool = choose_pool(resources, device, backend, len(chunks))
    if not resources.get("GPU" if pool.gpus else "CPU"):
        note(f"The cluster has no {'GPU' if pool.gpus else 'CPU'} for workers yet; waiting for it to add nodes.")
    answers = ray.data.from_items(chunks, override_num_blocks=len(chunks)).map(
        RemoteWorker,
        fn_constructor_args=(load, folder.resolve(), settings, pool.cores),
        compute=ray.data.ActorPoolStrategy(min_size=pool.fewest, max_size=pool.most),
        num_cpus=pool.cores,
        num_gpus=pool.gpus,
    )
    for row in answers.iter_rows():
        for outcome in pickle.loads(row["outcomes"]):
            if isinstance(outcome, CrypsisError):
                raise outcome
            yield outcome
