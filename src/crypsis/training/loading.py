"""Making batches ahead of the steps that need them, so that a GPU does not wait."""

import multiprocessing
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import cv2

from crypsis.common.parallel import core_count, mapped_ahead, threaded_map
from crypsis.common.processes import follow_parent
from crypsis.training.batches import Batch, Sample, Sampler, Step
from crypsis.training.machine import Machine

MOST_WORKERS = 8

Job = tuple[Step, list[int]]  # a step, and the photos of it that one process takes

_inherited: Sampler  # in a worker process


def batches_of(steps: list[Step], sampler: Sampler, machine: Machine) -> Iterator[Batch]:
    """This process's part of each step's batch, on its device."""
    jobs = [(step, machine.shard(step.indices)) for step in steps]

    def on_threads(job: Job) -> list[Sample]:
        return sampler.samples(*job, threaded_map)

    if machine.device.type == "cpu":  # loading ahead would only take cores from the step in progress
        samples: Iterator[list[Sample]] = map(on_threads, jobs)
    elif sys.platform == "linux":  # threads would keep Python from launching kernels, but only Linux forks safely
        workers = min(max(core_count() // machine.processes - 1, 1), MOST_WORKERS)
        samples = in_processes(jobs, sampler, workers)
    else:
        samples = threaded_map(on_threads, jobs, workers=2)
    return (sampler.stacked(part, machine.device) for part in samples)


def in_processes(jobs: list[Job], sampler: Sampler, workers: int) -> Iterator[list[Sample]]:
    """The samples of each job, in order, from forked processes."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _inherit, (sampler,))
    return mapped_ahead(pool, _in_worker, jobs, 2 * workers)


def _inherit(sampler: Sampler) -> None:
    global _inherited
    _inherited = sampler
    cv2.setNumThreads(0)
    follow_parent()


def _in_worker(job: Job) -> list[Sample]:
    return _inherited.samples(*job, map)
