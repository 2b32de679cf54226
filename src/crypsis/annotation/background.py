"""Work that goes on beside the user's: chores that give way to them, and long jobs that they start and may cancel."""

import multiprocessing
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any, Literal

from crypsis.common.errors import CrypsisError, describe
from crypsis.common.processes import follow_parent

Report = Callable[[str, float], None]  # is told what a job is doing, and the share of that which is done


class Chores:
    """Threads that repeat their work for as long as the page is served, but only while the user waits for nothing."""

    def __init__(self) -> None:
        self._busy, self._last_busy = 0, 0.0
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> None:
        """The user waits for what is done in this block."""
        with self._lock:
            self._busy += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._busy, self._last_busy = self._busy - 1, time.monotonic()

    def repeat(self, work: Callable[[], Iterator[None]], quiet_seconds: float, longest_rest: float = 15) -> None:
        """Does `work` again and again, and rests ten times as long as it took, up to `longest_rest` seconds.

        Each of its steps waits until the user has been quiet for `quiet_seconds`.
        """

        def wait_for_quiet() -> bool:
            while self._busy or time.monotonic() < self._last_busy + quiet_seconds:
                if self._stopped.wait(0.05):
                    break
            return not self._stopped.is_set()

        def loop() -> None:
            rest = 0.0
            while not self._stopped.wait(rest) and wait_for_quiet():
                started = time.thread_time()
                try:
                    if not all(wait_for_quiet() for _ in work()):
                        return
                except (CrypsisError, OSError):
                    pass  # the page meets the same fault where it matters, and names it
                rest = min(max(0.5, 10 * (time.thread_time() - started)), longest_rest)

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def stop(self) -> None:
        """Waits for the steps that are under way, and takes no more."""
        self._stopped.set()
        for thread in self._threads:
            thread.join()


@dataclass(frozen=True)
class Progress:
    """How a job stands."""

    state: Literal["idle", "running", "done", "failed", "cancelled", "interrupted"] = "idle"
    message: str = ""
    fraction: float = 0.0


class CancelledError(Exception):
    """Ends the work of a job that was cancelled."""


class Job:
    """Long work, of which one runs at a time. Its last message stays until it is started again."""

    def __init__(self, title: str, progress: Progress | None = None) -> None:
        self.title, self.progress = title, progress or Progress()
        self._cancelled, self._starting = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None

    @property
    def running(self) -> bool:
        """Whether its work is under way."""
        return self.progress.state == "running"

    def start(self, work: Callable[[], str]) -> None:
        """Does `work` on a thread, unless the job is running. The work returns what to tell the user."""
        with self._starting:
            if not self.running:
                self._cancelled.clear()
                self.progress = Progress("running", "Starting…")
                self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
                self._thread.start()

    def _run(self, work: Callable[[], str]) -> None:
        try:
            self.progress = Progress("done", work(), 1.0)
        except CancelledError:
            self.progress = Progress("cancelled", f"{self.title} was cancelled.")
        except Exception as error:
            self.progress = Progress("failed", f"{self.title} failed: {_explained(error)}")

    def report(self, message: str, fraction: float) -> None:
        """For the work to call now and then. Raises `CancelledError` once the job is cancelled."""
        if self._cancelled.is_set():
            raise CancelledError
        self.progress = replace(self.progress, message=message, fraction=float(fraction))

    def cancel(self) -> None:
        """Ends the work, and waits until it has ended."""
        self._cancelled.set()
        if self._thread:
            self._thread.join()

    def in_process[Value](self, work: Callable[[Report], Value]) -> Value:
        """Does a part of the work in a process of its own, so that the page stays quick. `work` must be picklable."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(work, theirs), daemon=True)
        process.start()
        theirs.close()
        try:
            while True:
                news = ours.recv() if ours.poll(0.1) else self.progress
                if isinstance(news, CrypsisError):
                    raise news
                if not isinstance(news, Progress):
                    return news
                self.report(news.message, news.fraction)
        except EOFError:
            raise CrypsisError("its process was ended from outside, perhaps for lack of memory") from None
        finally:
            process.kill()
            process.join()
            ours.close()


def _serve(work: Callable[[Report], Any], pipe: Connection) -> None:
    """The life of a job's process. It ends with the server, however that ends."""
    follow_parent()
    try:
        pipe.send(work(lambda message, fraction: pipe.send(Progress("running", message, fraction))))
    except Exception as error:
        pipe.send(CrypsisError(_explained(error)))


def _explained(error: Exception) -> str:
    if isinstance(error, CrypsisError | OSError | MemoryError):
        return describe(error)
    traceback.print_exception(error)
    return f"unexpected {type(error).__name__}: {error}"
