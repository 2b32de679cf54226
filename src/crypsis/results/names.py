"""Output names: each input gets one of its own, which any file system accepts."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from itertools import count

LONGEST_PART = 255  # bytes in the name of a file or folder
PICTURE_SUFFIXES = (".png", ".jpg", ".mp4", ".csv")
SUFFIX_LENGTH = 4


def folded(name: str) -> str:
    """A name as macOS and Windows compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def shortened(name: str, tag: str = "") -> str:
    """The name with `tag` after it. A part that is too long is cut, and ends in a hash of the whole part."""
    *folders, stem = name.split("/")
    last = _cut(stem, LONGEST_PART - SUFFIX_LENGTH - len(tag)) + tag
    return "/".join([*(_cut(folder, LONGEST_PART) for folder in folders), last])


def _cut(part: str, limit: int) -> str:
    if len(os.fsencode(part)) <= limit:
        return part
    ending = "~" + hashlib.sha256(os.fsencode(part)).hexdigest()[:8]
    while len(os.fsencode(part + ending)) > limit:
        part = part[:-1]
    return part + ending


def _is_frame_number(stem: str) -> bool:
    return stem.isdigit() and len(stem) >= 6


class Names:
    """The names that are in use in an output folder."""

    def __init__(self, wished: Iterable[str]) -> None:
        """`wished` are the names that inputs will ask for. None of them is given out as another's `~2`."""
        self.wished = {folded(name) for name in wished}
        self.taken: set[str] = set()
        self.folders: set[str] = set()  # that hold pictures
        self.numbered: set[str] = set()  # folders in which a photo is named like a frame
        self.sequences: set[str] = set()  # names that may be a folder of frames
        self.next_number: dict[str, int] = {}

    def keep(self, name: str, may_have_frames: bool) -> None:
        """Marks a name as in use."""
        key = folded(name)
        self.taken.add(key)
        if may_have_frames:
            self.sequences.add(key)
            self.folders.add(key)
        folder, _, stem = key.rpartition("/")
        if _is_frame_number(stem):
            self.numbered.add(folder)
        while folder:
            self.folders.add(folder)
            folder = folder.rpartition("/")[0]

    def give(self, wish: str, may_have_frames: bool) -> str:
        """A free name, which is then in use: the wish itself, or else the wish with `~2`, `~3`, ..."""
        wish = self._around_pictures(wish)
        name = shortened(wish)
        if not self._is_free(folded(name), may_have_frames):
            for number in count(self.next_number.get(wish, 2)):
                name = shortened(wish, f"~{number}")
                if self._is_free(folded(name), may_have_frames) and folded(name) not in self.wished:
                    self.next_number[wish] = number + 1
                    break
        self.keep(name, may_have_frames)
        return name

    def _is_free(self, key: str, may_have_frames: bool) -> bool:
        folder, _, stem = key.rpartition("/")
        return not (
            key in self.taken
            or (may_have_frames and (key in self.numbered or self._is_picture(key)))
            or (_is_frame_number(stem) and folder in self.sequences)
            or any(key + suffix in self.folders for suffix in PICTURE_SUFFIXES)
        )

    def _is_picture(self, key: str) -> bool:
        return key.endswith(PICTURE_SUFFIXES) and key[:-SUFFIX_LENGTH] in self.taken

    def _around_pictures(self, wish: str) -> str:
        """The outputs of a folder `clip.mp4/` go to `clip.mp4~/` if a picture has that name."""
        *folders, stem = wish.split("/")
        path = ""
        for folder in folders:
            path += folder + ("~/" if self._is_picture(folded(path + folder)) else "/")
        return path + (stem if stem.strip(".") else f"{stem}~")  # the frames of `...avi` must not go to `../`
