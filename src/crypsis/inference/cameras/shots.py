"""Shots: the photos and clips that may be from a fixed camera, and a folder that keeps their sketches."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.photos import opened, read_header, read_photo
from crypsis.data.sequences import is_sequence, read_frames
from crypsis.inference.cameras.sketches import HEIGHT, Sketch

LEAST_SIDE = 96  # a smaller picture shows too little of its scene
MOST_MEGAPIXELS = 64.0  # a larger one is from no trap, and not worth decoding twice
CARD_FOLDER = re.compile(r"DCIM|[1-9]\d\d[A-Z_][A-Z\d_]{4}", re.IGNORECASE)  # as cameras name them: 100EK113


class CameraMode(StrEnum):
    """What a user says of the camera."""

    AUTO = "auto"  # the photos tell
    FIXED = "fixed"  # each folder is one fixed camera
    MOVING = "moving"  # each photo and frame stands alone


def parse_camera(name: str) -> CameraMode:
    """The mode that `--camera` names."""
    if name not in set(CameraMode):
        raise CrypsisError(f"the camera is one of {', '.join(CameraMode)}; not {name}")
    return CameraMode(name)


class Format(NamedTuple):
    """What the shots of one camera have in common."""

    is_clip: bool
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Header:
    """What is known of a photo or clip without its pixels."""

    width: int
    height: int
    taken: str | None  # as YYYY-MM-DD HH:MM:SS
    is_clip: bool

    @property
    def format(self) -> Format:
        """Its kind and size."""
        return Format(self.is_clip, self.width, self.height)

    @property
    def seconds(self) -> float | None:
        """The capture time as a number; None without a clock."""
        return (datetime.fromisoformat(self.taken) - datetime.min).total_seconds() if self.taken else None


@dataclass(frozen=True, slots=True)
class Shot:
    """A photo, or a clip, for which its first frame stands."""

    file: str
    key: str  # names its sketch
    header: Header

    def read_sketch(self) -> Sketch:
        """Decodes the file, as little as will do. Raises `CrypsisError` if it cannot be read."""
        if not self.header.is_clip:
            return Sketch.of(read_photo(self.file, HEIGHT).rgb)
        with closing(read_frames(Path(self.file))) as frames:
            return Sketch.of(next(frames).rgb)


def site_of(file: str) -> PurePath:
    """The folder within which a file's camera is looked for. A card's own folders count as the one that holds them."""
    folder = PurePath(file).parent
    while CARD_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder


def header_of(file: str, max_megapixels: float) -> Header:
    """A file's header. Raises `CrypsisError` if it cannot be read."""
    if is_clip := is_sequence(Path(file)):
        with closing(read_frames(Path(file), 1, max_megapixels)) as frames:
            first = next(frames)
        (height, width), taken = first.rgb.shape[:2], first.taken
    else:
        width, height, taken = read_header(file)
    return Header(width, height, taken, is_clip)


def worth_a_sketch(headers: Iterable[Header], mode: CameraMode, max_megapixels: float) -> set[Format]:
    """The formats in a folder that may be a fixed camera's: those of several photos, and those of clips."""
    return {
        form
        for form, count in Counter(header.format for header in headers).items()
        if form.width * form.height <= min(max_megapixels, MOST_MEGAPIXELS) * 1e6
        and (mode is CameraMode.FIXED or ((count > 1 or form.is_clip) and min(form.width, form.height) >= LEAST_SIDE))
    }


class SketchFolder:
    """Sketches on disk, as small JPEG files, so that no photo is decoded twice for one and memory stays flat."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: str) -> Path:
        """Where a sketch belongs."""
        return self.folder / key[:2] / f"{key}.sketch"

    def write(self, shot: Shot, sketch: Sketch) -> None:
        """Keeps a shot's sketch, with its header."""
        header, content = shot.header, io.BytesIO()
        comment = json.dumps([header.width, header.height, header.taken, header.is_clip])
        Image.fromarray(sketch.rgb).save(content, "JPEG", quality=95, comment=comment)
        write_file(self.path(shot.key), content.getvalue())

    def header(self, key: str) -> Header | None:
        """The header of the file that a sketch was made from; None if the sketch is missing or damaged."""
        try:
            with opened(self.path(key)) as image:
                image.load()
                return Header(*json.loads(image.info["comment"]))
        except CrypsisError:
            return None

    def read(self, key: str) -> Sketch:
        """A sketch that was written."""
        with opened(self.path(key)) as image:
            return Sketch(np.asarray(image))
