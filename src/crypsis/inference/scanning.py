"""Prediction over folders, videos and arrays for a Python program: lazy, overlapped, and writing nothing."""

import copy
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError, is_out_of_memory
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note
from crypsis.data.frames import Frame
from crypsis.data.listing import list_media, unread_note
from crypsis.data.photos import Photo, PhotoSource, read_photo
from crypsis.data.sequences import is_sequence, read_frames
from crypsis.inference.cameras.change import Company
from crypsis.inference.cameras.company import EARLIER, among, in_company
from crypsis.inference.cameras.files import Files
from crypsis.inference.cameras.shots import CameraMode
from crypsis.inference.cameras.sketches import HEIGHT, Sketch
from crypsis.inference.found import Found


@dataclass(frozen=True)
class _Picture:
    """A photo or frame that waits to be predicted."""

    source: PhotoSource | Photo
    name: str  # of its outputs
    video: Path | None = None
    frame: Frame | None = None
    company: Company | None = None


def scan(
    predict: Callable[[PhotoSource | Photo, Company | None], Found],
    workers: int,
    sources: PhotoSource | Iterable[PhotoSource],
    stride: int,
    mode: CameraMode,
    on_error: Callable[[CrypsisError], None],
) -> Iterator[Found]:
    """The work of `Detector.scan`, with `workers` photos at once."""

    def attempt(picture: _Picture | CrypsisError) -> Found | CrypsisError:
        if isinstance(picture, CrypsisError):
            return picture
        try:
            found = predict(picture.source, picture.company)
        except CrypsisError as error:
            return error
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            return CrypsisError(f"{picture.video or picture.name}: out of memory")
        assert found.origin
        found.origin = replace(found.origin, name=picture.name)
        if frame := picture.frame:
            found.origin = replace(found.origin, path=picture.video, frame=frame.number, time=frame.time)
        return found

    if stride < 1:
        raise CrypsisError(f"the stride is at least 1, not {stride}")
    for result in threaded_map(attempt, _pictures(sources, stride, mode), workers):
        if isinstance(result, CrypsisError):
            on_error(result)
        else:
            yield result


def _pictures(
    sources: PhotoSource | Iterable[PhotoSource], stride: int, mode: CameraMode
) -> Iterator[_Picture | CrypsisError]:
    is_one_array = isinstance(sources, np.ndarray) and sources.ndim < 4
    is_one = is_one_array or isinstance(sources, str | os.PathLike | bytes | Image.Image)
    several = cast(Iterable[PhotoSource], [sources] if is_one else sources)
    is_listed = isinstance(several, list | tuple | set)  # all else may be endless, or load as it is read
    paths = [Path(source) for source in several if isinstance(source, str | os.PathLike)] if is_listed else []
    earlier: deque[Sketch] = deque(maxlen=EARLIER)

    def fed(picture: _Picture | CrypsisError) -> _Picture | CrypsisError:
        is_lone_photo = isinstance(picture, _Picture) and not picture.video
        return _after(cast(_Picture, picture), earlier) if is_lone_photo and mode is CameraMode.FIXED else picture

    with closing(Files(filter(Path.is_file, paths), mode)) as listed:
        for number, source in enumerate(several):
            if not isinstance(source, str | os.PathLike):
                yield fed(_Picture(copy.copy(source), f"photo-{number}"))  # a camera may fill the same array again
            elif (path := Path(source)).is_dir():
                yield from _in_folder(path, stride, mode)
            elif path.exists():
                pictures = _in_file(path, path.stem, stride, listed)
                yield from pictures if is_listed else map(fed, pictures)
            else:
                raise CrypsisError(f"{path}: no such file or folder")


def _in_folder(folder: Path, stride: int, mode: CameraMode) -> Iterator[_Picture | CrypsisError]:
    listing = list_media(folder)
    yield from (CrypsisError(closed.error) for closed in listing.closed)
    if remark := unread_note(listing.unread):
        note(f"{folder}: {remark}")
    with closing(Files(listing.files, mode)) as files:
        for file in listing.files:
            yield from _in_file(file, file.relative_to(folder).with_suffix("").as_posix(), stride, files)


def _in_file(path: Path, name: str, stride: int, files: Files) -> Iterator[_Picture | CrypsisError]:
    of_file = files.company(path)
    if not is_sequence(path):
        yield _Picture(path, name, company=of_file)
        return
    frames = read_frames(path, stride)
    is_moving = files.mode is CameraMode.MOVING
    try:
        for frame, company in zip(frames, repeat(None)) if is_moving else in_company(frames, of_file):
            photo = Photo(frame.rgb, frame.rgb.shape[1], frame.rgb.shape[0], frame.taken)
            yield _Picture(photo, f"{name}/{frame.number:06d}", path, frame, company)
    except CrypsisError as error:
        yield error


def _after(picture: _Picture, earlier: deque[Sketch]) -> _Picture | CrypsisError:
    """The picture in the company of earlier ones, which it then joins."""
    try:
        photo = picture.source if isinstance(picture.source, Photo) else read_photo(picture.source, HEIGHT)
    except CrypsisError as error:
        return error
    sketch = Sketch.of(photo.rgb)
    company = among(sketch, earlier)
    earlier.append(sketch)
    return replace(picture, company=company)
