"""Writing video through PyAV, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from crypsis.common.files import replacing

TICKS = Fraction(1, 90_000)


@contextmanager
def writing_video(path: Path, frame_rate: float = 25) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields a function that takes RGB pixels and their time. The file is H.264 in MP4, which browsers play."""
    import av

    with replacing(path) as partial, av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as container:
        stream: Any = container.add_stream(
            "libx264", Fraction(frame_rate).limit_denominator(1001), options={"preset": "ultrafast", "crf": "25"}
        )
        stream.time_base = stream.codec_context.time_base = TICKS
        stream.pix_fmt, stream.thread_count = "yuv420p", 1

        def add(rgb: np.ndarray, time: float) -> None:
            if not stream.codec_context.is_open:
                stream.height, stream.width = (side + side % 2 for side in rgb.shape[:2])  # H.264 needs even sides
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts, frame.time_base = round(time / TICKS), TICKS
            container.mux(stream.encode(frame))

        yield add
        container.mux(stream.encode())
