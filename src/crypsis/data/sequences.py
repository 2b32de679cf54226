"""The one reader of files that hold several pictures: videos, TIFF stacks and animations."""

from collections.abc import Generator
from pathlib import Path

from crypsis.data.frames import Frame, SequenceInfo
from crypsis.data.photos import MAX_MEGAPIXELS
from crypsis.data.stacks import STACK_SUFFIXES, is_stack, read_pictures, stack_info
from crypsis.data.videos import VIDEO_SUFFIXES, read_video, video_info


def may_be_sequence(path: Path) -> bool:
    """Whether a file of this name can hold several frames. It does not touch the file."""
    return _is_video(path) or path.suffix.lower() in STACK_SUFFIXES


def is_sequence(path: Path) -> bool:
    """Whether a file is read with `read_frames`, and not with `read_photo`. An unreadable image counts as a photo."""
    return _is_video(path) or (may_be_sequence(path) and is_stack(path))


def sequence_info(path: Path) -> SequenceInfo:
    """The frame count and rate, from the header. Raises `CrypsisError` if the file cannot be opened."""
    return video_info(path) if _is_video(path) else stack_info(path)


def read_frames(path: Path, stride: int = 1, max_megapixels: float = MAX_MEGAPIXELS) -> Generator[Frame, None, None]:
    """Yields every readable frame whose number is a multiple of `stride`, in order.

    If frames were unreadable or the file is cut short, `LostFramesError` is raised after the last readable frame.
    Any other `CrypsisError` means that the file gave no frame.
    """
    yield from (read_video if _is_video(path) else read_pictures)(path, stride, max_megapixels)


def _is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES
