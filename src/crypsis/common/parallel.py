"""Overlapping the reading, computing and writing of many files."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor


def core_count() -> int:
    """The cores that this process may use, or as many as `CRYPSIS_THREADS` says."""
    if (chosen := os.environ.get("CRYPSIS_THREADS", "")).isdigit() and int(chosen):
        return int(chosen)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _submitted[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Future[Result]]:
    """A future for each item. A fault in `items` takes its turn, after the results of the items before it."""
    try:
        for item in items:
            yield pool.submit(work, item)
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


def threaded_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = 0
) -> Iterator[Result]:
    """`map` on threads, in order. It runs only a little ahead of its reader, so memory stays flat."""
    workers = workers or min(core_count(), 8)
    yield from mapped_ahead(ThreadPoolExecutor(workers), work, items, 2 * workers)


def mapped_ahead[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """`map` on a pool, in order, with at most `ahead` items under way. The pool is shut down at the end."""
    pending: deque[Future[Result]] = deque()
    try:
        for future in _submitted(pool, work, items):
            pending.append(future)
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
