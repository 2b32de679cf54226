"""Keeps the memory of parallel work bounded, however large the photos."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PIXELS_AT_ONCE = 40_000_000  # each takes up to about 16 bytes


class PixelBudget:
    def __init__(self) -> None:
        self.in_use = 0
        self.changed, self.turn = threading.Condition(), threading.Lock()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        """Waits until the pixels fit. A photo larger than the whole budget runs alone."""
        with self.turn, self.changed:  # in turn, or small photos could keep a large one waiting for ever
            self.changed.wait_for(lambda: not self.in_use or self.in_use + pixels <= PIXELS_AT_ONCE)
            self.in_use += pixels
        try:
            yield
        finally:
            with self.changed:
                self.in_use -= pixels
                self.changed.notify_all()
