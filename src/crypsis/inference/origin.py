"""Where a result came from, so that it can be named and drawn later."""

import copy
import os
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import Photo, PhotoSource, read_photo


@dataclass(frozen=True)
class Origin:
    """The photo or frame of a result."""

    photo: Photo  # as the model got it, which may be reduced
    source: PhotoSource | None = None  # gives all pixels of a reduced photo
    path: Path | None = None
    name: str = "photo"  # of its outputs, without a suffix
    frame: int | None = None
    time: float | None = None
    stamp: tuple[int, int] | None = None  # the file's size and modification time

    @classmethod
    def of(cls, source: PhotoSource | Photo, photo: Photo) -> "Origin":
        """The origin of a photo that was just read from `source`."""
        if isinstance(source, str | os.PathLike):
            path = Path(source)
            return cls(photo, path.absolute(), path, path.stem, stamp=_stamp(path))
        if isinstance(source, Photo) or _is_whole(photo):
            return cls(photo)
        return cls(photo, copy.copy(source))  # a program may draw its next picture into the same array

    def pixels(self) -> np.ndarray:
        """The whole upright photo, as H×W×3 uint8."""
        if _is_whole(self.photo):
            return self.photo.rgb
        if self.source is None:
            return cv2.resize(self.photo.rgb, (self.photo.width, self.photo.height), interpolation=cv2.INTER_CUBIC)
        if isinstance(self.source, Path) and _stamp(self.source) != self.stamp:
            raise CrypsisError(f"{self.path} has changed or is gone since it was predicted, so it cannot be drawn")
        return read_photo(self.source).rgb


def _is_whole(photo: Photo) -> bool:
    return photo.rgb.shape[:2] == (photo.height, photo.width)


def _stamp(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
