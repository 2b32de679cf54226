"""Progress and notes, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

LOG_SECONDS = 30

Watcher = Callable[[str, float], None]  # is told the title of some work, and the share of it that is done
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def note(text: str) -> None:
    """Tells the user something beside the results."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Within the block, this thread's progress goes to a function and not to stderr."""
    earlier = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(earlier)


@contextmanager
def progress(title: str, total: float, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done: a bar on a terminal, lines in a log."""
    if watcher := _watcher.get():

        def tell(amount: float) -> None:
            nonlocal done
            done += amount
            watcher(f"{title}…", done / max(total, done, 1))

        yield tell
        return
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total, completed=round(done))
            yield lambda amount: bar.advance(task, amount)
        return

    started = logged = time.monotonic()
    done_before = done

    def advance(amount: float) -> None:
        nonlocal done, logged
        done += amount
        now = time.monotonic()
        if now - logged > LOG_SECONDS and done > done_before:
            logged = now
            left = (now - started) * max(total - done, 0) / (done - done_before)
            note(f"{title}: {done / max(total, done):.0%}, {timedelta(seconds=round(left))} left")

    yield advance
