"""Prediction over folders, videos and arrays for a Python program: lazy, overlapped, and writing nothing."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note
from crypsis.data.frames import Frame
from crypsis.data.listing import list_media, unread_note
from crypsis.data.photos import Photo, PhotoSource
from crypsis.data.sequences import is_sequence, read_frames
from crypsis.inference.found import Found


@dataclass(frozen=True)
class _Picture:
    """A photo or frame that waits to be predicted."""

    source: PhotoSource | Photo
    name: str  # of its outputs
    video: Path | None = None
    frame: Frame | None = None


def scan(
    predict: Callable[[PhotoSource | Photo], Found],
    workers: int,
    sources: PhotoSource | Iterable[PhotoSource],
    stride: int,
    on_error: Callable[[CrypsisError], None],
) -> Iterator[Found]:
    """The work of `Detector.scan`, with `workers` photos at once."""

    def attempt(picture: _Picture | CrypsisError) -> Found | CrypsisError:
        if isinstance(picture, CrypsisError):
            return picture
        try:
            found = predict(picture.source)
        except CrypsisError as error:
            return error
        except (MemoryError, cv2.error):
            return CrypsisError(f"{picture.video or picture.name}: out of memory")
        assert found.origin
        found.origin = replace(found.origin, name=picture.name)
        if frame := picture.frame:
            found.origin = replace(found.origin, path=picture.video, frame=frame.number, time=frame.time)
        return found

    if stride < 1:
        raise CrypsisError(f"the stride is at least 1, not {stride}")
    for result in threaded_map(attempt, _pictures(sources, stride), workers):
        if isinstance(result, CrypsisError):
            on_error(result)
        else:
            yield result


def _pictures(sources: PhotoSource | Iterable[PhotoSource], stride: int) -> Iterator[_Picture | CrypsisError]:
    is_one_array = isinstance(sources, np.ndarray) and sources.ndim < 4
    is_one = is_one_array or isinstance(sources, str | os.PathLike | bytes | Image.Image)
    for number, source in enumerate(cast(Iterable[PhotoSource], [sources] if is_one else sources)):
        if not isinstance(source, str | os.PathLike):
            yield _Picture(copy.copy(source), f"photo-{number}")  # a camera may fill the same array again
        elif (path := Path(source)).is_dir():
            listing = list_media(path)
            yield from (CrypsisError(closed.error) for closed in listing.closed)
            if remark := unread_note(listing.unread):
                note(f"{path}: {remark}")
            for file in listing.files:
                yield from _in_file(file, file.relative_to(path).with_suffix("").as_posix(), stride)
        elif path.exists():
            yield from _in_file(path, path.stem, stride)
        else:
            raise CrypsisError(f"{path}: no such file or folder")


def _in_file(path: Path, name: str, stride: int) -> Iterator[_Picture | CrypsisError]:
    if not is_sequence(path):
        yield _Picture(path, name)
        return
    try:
        for frame in read_frames(path, stride):
            photo = Photo(frame.rgb, frame.rgb.shape[1], frame.rgb.shape[0], frame.taken)
            yield _Picture(photo, f"{name}/{frame.number:06d}", path, frame)
    except CrypsisError as error:
        yield error
