"""The one reader of files that hold several pictures: videos, TIFF stacks and animations."""

from collections.abc import Iterator
from pathlib import Path

from crypsis.data import videos
from crypsis.data.frames import Frame, SequenceInfo
from crypsis.data.photos import MAX_MEGAPIXELS


def may_be_sequence(path: Path) -> bool:
    """Whether a file of this name can hold several frames. It does not touch the file."""
    return path.suffix.lower() in videos.VIDEO_SUFFIXES


def is_sequence(path: Path) -> bool:
    """Whether a file is read with `read_frames`, and not with `read_photo`. It decodes nothing and never raises."""
    return may_be_sequence(path)


def sequence_info(path: Path) -> SequenceInfo:
    """The frame count and rate, from the header. Raises `CrypsisError` if the file cannot be opened."""
    return videos.video_info(path)


def read_frames(path: Path, stride: int = 1, max_megapixels: float = MAX_MEGAPIXELS) -> Iterator[Frame]:
    """Yields every readable frame whose number is a multiple of `stride`, in order.

    If frames were unreadable or the file is cut short, `LostFramesError` is raised after the last readable frame.
    Any other `CrypsisError` means that the file gave no frame.
    """
    return videos.read_frames(path, stride, max_megapixels)
