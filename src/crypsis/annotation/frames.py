"""Single frames of videos, which can only be decoded from their start."""

import threading
from collections.abc import Collection
from contextlib import closing, suppress
from math import gcd, inf
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.data.frames import LostFramesError
from crypsis.data.photos import Photo
from crypsis.data.sequences import read_frames

KEPT_BYTES = 400_000_000
AROUND = 12  # frames before and after the wanted one that are kept on the way


class FrameCache:
    """Keeps the frames around those that were asked for, so that going through a clip decodes it only a few times."""

    def __init__(self) -> None:
        self._photos: dict[tuple[Path, str, int], Photo] = {}
        self._lock = threading.Lock()

    def frame(self, video: Path, stamp: str, number: int, numbers: Collection[int]) -> Photo:
        """One frame of a file with this stamp. `numbers` are all frames of it that may be asked for."""
        with self._lock:
            if (video, stamp, number) not in self._photos:
                self._decode(video, stamp, number, sorted(numbers))
            if (photo := self._photos.pop((video, stamp, number), None)) is None:
                raise CrypsisError(f"{video}: frame {number} cannot be read")
            self._photos[video, stamp, number] = photo
            while len(self._photos) > 1 and sum(kept.rgb.nbytes for kept in self._photos.values()) > KEPT_BYTES:
                del self._photos[next(iter(self._photos))]
            return photo

    def _decode(self, video: Path, stamp: str, number: int, numbers: list[int]) -> None:
        place = numbers.index(number)
        with (
            suppress(LostFramesError),
            closing(frame for frame in read_frames(video, gcd(*numbers) or 1, inf)) as frames,
        ):
            for frame in frames:
                around = min(AROUND, KEPT_BYTES // frame.rgb.nbytes // 4)
                wanted = numbers[max(place - around, 0) : place + around + 1]
                if frame.number in wanted:
                    self._photos[video, stamp, frame.number] = Photo(frame.rgb, frame.rgb.shape[1], frame.rgb.shape[0])
                if frame.number >= wanted[-1]:
                    return
