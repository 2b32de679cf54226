"""Reading video through PyAV: each frame upright, with square pixels and in the colours that a player shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.capture_times import format_time, parse_time
from crypsis.data.frames import Frame, LostFramesError, SequenceInfo
from crypsis.data.photos import TooLargeError, check_pixels

VIDEO_SUFFIXES = frozenset(
    [".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".avi", ".mkv", ".webm", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dv"]
    + [".mpg", ".mpeg", ".m2v", ".vob", ".mts", ".m2ts", ".m2t", ".ts", ".tod"]
)
# No playlist formats: those would make FFmpeg open other files and addresses.
CONTAINERS = "mov,avi,matroska,mpeg,mpegts,mpegvideo,asf,flv,ogg,mxf,dv"
TIME_TAGS = ("com.apple.quicktime.creationdate", "date", "creation_time")  # local times first; the last is often UTC
MOST_STRETCH = 8  # a pixel that is said to be wider or higher than this is taken as square


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    """The container, and its first stream of moving pictures."""
    import av

    try:
        with path.open("rb") as file:
            if not file.peek(1):
                raise CrypsisError(f"{path}: the file is empty")
            with av.open(file, "r", options={"format_whitelist": CONTAINERS}) as container:
                cover = av.stream.Disposition.attached_pic
                streams = [stream for stream in container.streams.video if not stream.disposition & cover]
                if not streams:
                    raise CrypsisError(f"{path}: holds no video")
                if not streams[0].cctx:
                    raise CrypsisError(f"{path}: its video is in a coding that FFmpeg cannot decode")
                yield container, streams[0]
    except MemoryError:
        raise
    except (av.FFmpegError, OSError) as error:
        raise CrypsisError(f"{path}: not a readable video ({error.strerror})") from None


def video_info(path: Path) -> SequenceInfo:
    """The frame count and rate that a video's header states."""
    from crypsis.data.video_decoding import frame_rate

    with _opened(path) as (container, stream):
        rate = frame_rate(stream)
        return SequenceInfo(max(1, stream.frames or round((container.duration or 0) / 1e6 * rate)), rate)


def read_video(path: Path, stride: int, max_megapixels: float) -> Iterator[Frame]:
    """As `sequences.read_frames`."""
    from av.video.reformatter import VideoReformatter

    from crypsis.data.video_decoding import VideoDecoder

    with _opened(path) as (container, stream):
        stretch = float(stream.sample_aspect_ratio or 1)
        stretch = stretch if 1 / MOST_STRETCH <= stretch <= MOST_STRETCH else 1
        check_pixels(path, round(stream.cctx.width * stretch), stream.cctx.height, max_megapixels)
        start = _start_time(container, stream)
        decoder, reformatter, given = VideoDecoder(container, stream), VideoReformatter(), False
        for frame in decoder.frames():
            if frame.number % stride == 0:
                width = max(1, round(frame.picture.width * stretch))
                try:
                    check_pixels(path, width, frame.picture.height, max_megapixels)  # the size may change midway
                except TooLargeError as error:
                    raise (LostFramesError(error) if given else error) from None
                taken = format_time(start + timedelta(seconds=frame.time)) if start else None
                yield Frame(frame.number, round(frame.time, 6), _shown(frame.picture, width, reformatter), taken)
                given = True
        losses = "; ".join(decoder.losses())
    if not given:
        raise CrypsisError(f"{path}: holds no readable frame" + (f" ({losses})" if losses else ""))
    if losses:
        raise LostFramesError(f"{path}: {losses}")


def _start_time(container: Any, stream: Any) -> datetime | None:
    tags = {name.lower(): value for name, value in (stream.metadata | container.metadata).items()}
    return parse_time(*map(tags.get, TIME_TAGS))


def _shown(picture: Any, width: int, reformatter: Any) -> np.ndarray:
    """A decoded frame as height×width×3 uint8, stretched to `width` and then turned upright."""
    from av.video.reformatter import ColorPrimaries, ColorTrc

    to_standard_range = {}
    if picture.color_trc in (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084):  # HDR, as phones record it
        to_standard_range = {"dst_color_trc": ColorTrc.IEC61966_2_1, "dst_color_primaries": ColorPrimaries.BT709}
    rgb = reformatter.reformat(picture, width, picture.height, "rgb24", threads=1, **to_standard_range).to_ndarray()
    if (matrix := picture.side_data.get("DISPLAYMATRIX")) is not None:
        rgb = _turned(rgb, np.frombuffer(matrix, np.int32).reshape(3, 3))
    return np.ascontiguousarray(rgb)


def _turned(rgb: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies the quarter turns and mirroring of a display matrix, by which a row (x, y, 1) is multiplied."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        rgb, matrix = rgb.swapaxes(0, 1), matrix[[1, 0]]
    return rgb[:: -1 if matrix[1, 1] < 0 else 1, :: -1 if matrix[0, 0] < 0 else 1]
