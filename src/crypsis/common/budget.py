"""Keeps the memory of parallel work bounded, however large the photos."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

BYTES_AT_ONCE = 800_000_000
WITH_MASK, WITH_MAP = 16, 24  # bytes for each pixel in work; the second if its float map or a cutout is made too


class PixelBudget:
    """Lets threads work on photos at once only while their pixels together fit a fixed amount of memory."""

    def __init__(self, bytes_per_pixel: int = WITH_MASK) -> None:
        self.limit = BYTES_AT_ONCE // bytes_per_pixel  # in pixels, like `in_use`
        self.in_use = 0
        self.changed = threading.Condition()
        self.turn = threading.Lock()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        """Waits until the pixels fit, and holds them for the block. A photo larger than the whole budget runs alone."""
        with self.turn, self.changed:  # in turn, or small photos could keep a large one waiting for ever
            self.changed.wait_for(lambda: not self.in_use or self.in_use + pixels <= self.limit)
            self.in_use += pixels
        try:
            yield
        finally:
            with self.changed:
                self.in_use -= pixels
                self.changed.notify_all()
