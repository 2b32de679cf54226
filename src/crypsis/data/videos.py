"""Reading video through PyAV, a frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.frames import Frame, LostFramesError, SequenceInfo
from crypsis.data.photos import check_pixels

VIDEO_SUFFIXES = frozenset([".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".asf", ".mts"])
# No playlist formats: those would make FFmpeg open other files and addresses.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf"
MISSING_SECONDS = 0.5  # a video that ends this much before its stated length is truncated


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


def video_info(path: Path) -> SequenceInfo:
    """The frame count and rate that a video's header states."""
    with _opened(path) as (container, stream):
        rate = float(stream.guessed_rate or 25)
        return SequenceInfo(stream.frames or int((container.duration or 0) / 1e6 * rate) or 1, rate)


def frame_count(path: Path) -> int:
    """As the header states it; 1 if it does not, or cannot be read."""
    try:
        return video_info(path).frame_count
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
            raise LostFramesError(f"{path}: truncated after {time + period:.1f} of {stated:.1f} seconds")


def _stated_seconds(container: Any, stream: Any, period: float) -> float:
    """0 if unknown: a container's length may be that of its sound."""
    if stream.frames:
        return stream.frames / float(stream.average_rate or 1 / period)
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
