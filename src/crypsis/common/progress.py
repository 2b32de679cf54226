"""Progress and notes, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

LOG_SECONDS = 30


def note(text: str) -> None:
    """Tells the user something beside the results."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: float, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with each amount of work done: a bar on a terminal, lines in a log."""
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
