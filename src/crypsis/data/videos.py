"""Reading and writing video through PyAV, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import replacing
from crypsis.data.photos import check_pixels

VIDEO_SUFFIXES = frozenset([".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".asf", ".mts"])
# No playlist formats: those would make FFmpeg open other files and addresses.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf"
TICKS = Fraction(1, 90_000)
MISSING_SECONDS = 0.5  # a video that ends this much before its stated length is truncated


@dataclass(frozen=True)
class Frame:
    number: int  # from 0, counting skipped frames
    time: float  # seconds from the first frame
    rgb: np.ndarray  # upright


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    import av

    try:
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container:
            if not container.streams.video:
                raise CrypsisError(f"{path}: holds no video")
            yield container, container.streams.video[0]
    except (av.FFmpegError, OSError) as error:
        raise CrypsisError(f"{path}: not a readable video ({error.strerror})") from None


def frame_count(path: Path) -> int:
    """As the header states it; 1 if it does not, or cannot be read."""
    try:
        with _opened(path) as (container, stream):
            return stream.frames or int((container.duration or 0) / 1e6 * (stream.average_rate or 0)) or 1
    except CrypsisError:
        return 1


def read_frames(path: Path, stride: int, max_megapixels: float) -> Iterator[Frame]:
    with _opened(path) as (container, stream):
        check_pixels(path, stream.width, stream.height, max_megapixels)
        period = 1 / float(stream.guessed_rate or 25)
        start, time, number, packets = None, 0.0, -1, 0

        def decoded() -> Iterator[Any]:
            nonlocal packets  # a trimmed video has more of them than it shows frames, and one more to end it
            for packet in container.demux(stream):
                packets += 1
                yield from packet.decode()

        for number, frame in enumerate(decoded()):
            start = frame.time if start is None else start
            stamp = -1 if frame.time is None or start is None else frame.time - start
            time = 0 if number == 0 else stamp if stamp > time else time + period
            if number % stride == 0:
                rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield Frame(number, round(time, 6), np.ascontiguousarray(rgb))
        if number < 0:
            raise CrypsisError(f"{path}: holds no frame")
        stated = _stated_seconds(container, stream, period)
        if packets <= (stream.frames or packets) and time + period + MISSING_SECONDS < stated:
            raise CrypsisError(f"{path}: truncated after {time + period:.1f} of {stated:.1f} seconds")


def _stated_seconds(container: Any, stream: Any, period: float) -> float:
    """0 if unknown: a container's length may be that of its sound."""
    if stream.frames:
        return stream.frames / float(stream.average_rate or 1 / period)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0


@contextmanager
def writing_video(path: Path) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields a function that takes RGB pixels and their time. The file is H.264 in MP4, which browsers play."""
    import av

    with replacing(path) as partial, av.open(str(partial), "w", "mp4", options={"movflags": "faststart"}) as container:
        stream: Any = container.add_stream("libx264", options={"preset": "ultrafast", "crf": "25"})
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
