"""Writing video through PyAV, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from crypsis.common.files import replacing

TICKS = Fraction(1, 90_000)
SLOWEST, FASTEST = 0.001, 1000  # frames a second; a stack of pages may state any rate
# As H.273 numbers them. The matrix is the one that a reader assumes if it overlooks the tags.
BT601_MATRIX, BT709, LIMITED_RANGE = 6, 1, 1


@contextmanager
def writing_video(path: Path, frame_rate: float = 25) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields a function that takes a frame, height×width×3 uint8 in RGB, and its time in seconds.

    The file is H.264 in MP4, which browsers play. It has the size of the first frame, into which others are fitted.
    It appears when the block succeeds, and not at all if no frame was added.
    """
    import av

    rate = Fraction(min(max(frame_rate, SLOWEST), FASTEST)).limit_denominator(1001)
    stream: Any = None
    last_tick = -1

    def add(rgb: np.ndarray, time: float) -> None:
        nonlocal stream, last_tick
        if stream is None:
            partial = open_files.enter_context(replacing(path))
            container = open_files.enter_context(av.open(str(partial), "w", "mp4", {"movflags": "faststart"}))
            stream = _add_stream(container, rgb.shape[1], rgb.shape[0], rate)
        frame = av.VideoFrame.from_ndarray(_fitted(rgb, stream.cctx.width, stream.cctx.height), "rgb24")
        frame = frame.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG", threads=1)
        last_tick = max(round(time / TICKS), last_tick + 1)
        frame.pts, frame.time_base = last_tick, TICKS
        stream.container.mux(stream.encode(frame))

    with ExitStack() as open_files:
        yield add
        if stream is not None:
            stream.container.mux(stream.encode())


def _add_stream(container: Any, width: int, height: int, rate: Fraction) -> Any:
    stream = container.add_stream("libx264", rate, options={"preset": "ultrafast", "crf": "25"})
    encoder = stream.cctx
    stream.time_base = encoder.time_base = TICKS
    encoder.width, encoder.height = width + width % 2, height + height % 2  # H.264 needs even sides
    encoder.pix_fmt, encoder.thread_count = "yuv420p", 1
    encoder.colorspace, encoder.color_range = BT601_MATRIX, LIMITED_RANGE
    encoder.color_primaries = encoder.color_trc = BT709
    return stream


def _fitted(rgb: np.ndarray, width: int, height: int) -> np.ndarray:
    """The picture in a frame of this size, in its own shape: an odd side is made even, and any other gets bars."""
    spare_rows, spare_columns = height - rgb.shape[0], width - rgb.shape[1]
    if spare_rows in (0, 1) and spare_columns in (0, 1):
        return cv2.copyMakeBorder(rgb, 0, spare_rows, 0, spare_columns, cv2.BORDER_REPLICATE)
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    columns, rows = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    top, left = (height - rows) // 2, (width - columns) // 2
    frame = np.zeros((height, width, 3), np.uint8)
    frame[top : top + rows, left : left + columns] = cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_AREA)
    return frame
