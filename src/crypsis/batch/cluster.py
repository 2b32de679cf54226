"""The same worker on a Ray cluster. Every node sees the photos, the model and the output folder at one path."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from crypsis.batch.journal import RunOptions
from crypsis.batch.records import Record
from crypsis.batch.worker import Jobs, Worker, run_jobs
from crypsis.common.errors import CrypsisError, describe
from crypsis.common.files import remove_partials
from crypsis.inference.detector import Detector

CHUNK = 16  # inputs that are done again if their worker dies
CORES_PER_WORKER = 2


class RemoteWorker:
    def __init__(
        self, jobs: Jobs, load: Callable[..., Detector], folder: Path, options: RunOptions, cores: int
    ) -> None:
        os.environ["CRYPSIS_THREADS"] = str(cores)
        self.jobs, self.load, self.folder, self.options = jobs, load, folder, options
        self.worker: Worker | None = None

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        try:
            self.worker = self.worker or Worker(self.load(many=True), self.folder, self.options)
            records = list(run_jobs(self.worker, [self.jobs[number] for number in batch["id"]]))
        except (CrypsisError, OSError) as error:
            records = [{"fatal": describe(error)}]
        return {"line": [json.dumps(record) for record in records]}


def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system, this keeps Ray on loopback
    try:
        import ray
    except ImportError:
        raise CrypsisError('--ray needs the extra "ray": pip install ".[ray]" in a clone of Crypsis') from None
    try:
        # Even with the dashboard and reporting off, Ray's API server asks cloud metadata services where it runs.
        with mock.patch("ray._private.node.Node.start_api_server"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise CrypsisError(f"no Ray cluster at {address}: {error}") from None
    return ray


def on_cluster(
    jobs: Jobs, address: str, load: Callable[..., Detector], folder: Path, options: RunOptions
) -> Iterator[Record]:
    """`address` is `local`, `auto` or a head node's. Ray restarts a worker that dies, and repeats its chunk."""
    ray = _connect(address)
    try:
        ray.data.DataContext.get_current().enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        resources = ray.cluster_resources()
        cores, gpus = min(int(resources["CPU"]), CORES_PER_WORKER), int(resources.get("GPU", 0))
        chunks = -(-len(jobs) // CHUNK)
        workers = min(gpus or int(resources["CPU"]) // cores, chunks)
        numbers = ray.data.from_items([{"id": number} for number in range(len(jobs))], override_num_blocks=chunks)
        lines = numbers.map_batches(
            RemoteWorker,
            fn_constructor_args=(jobs, load, folder.resolve(), options, cores),
            batch_size=None,
            compute=ray.data.ActorPoolStrategy(size=workers),
            num_cpus=cores,
            num_gpus=min(gpus, 1),
        )
        for batch in lines.iter_batches(batch_size=None):
            for record in map(json.loads, batch["line"]):
                if "fatal" in record:
                    raise CrypsisError(record["fatal"])
                yield record
    finally:
        ray.shutdown()
    remove_partials(folder)
