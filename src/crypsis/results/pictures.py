"""The kinds of picture in an output folder, and where each belongs."""

import re
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.inference.drawing import JPEG_MAX_SIDE


class Kind(StrEnum):
    """A kind of picture, and the name of its folder."""

    MASKS = "masks"
    PROBS = "probs"
    OVERLAYS = "overlays"
    CUTOUTS = "cutouts"
    CROPS = "crops"  # each object with its surroundings, for a classifier
    ITERATIONS = "iterations"
    THUMBNAILS = "thumbnails"  # the plain photo; the gallery draws over it
    STILLS = "stills"  # a video's frames as they are, for tools that open no video
    MEASURES = "measures"  # not a picture, but made and kept like one: a table of the objects' camouflage


NEED_THE_MODEL = frozenset([Kind.PROBS, Kind.ITERATIONS])  # the others can be drawn again from a record
NEED_NO_PHOTO = frozenset([Kind.MASKS])
FOLLOW_THE_THRESHOLD = frozenset([Kind.MASKS, Kind.OVERLAYS, Kind.CUTOUTS, Kind.CROPS, Kind.MEASURES])
SERIES = {Kind.ITERATIONS: "iteration", Kind.CROPS: "object"}  # kinds with a folder of numbered files for each photo


def parse_kinds(names: Iterable[str]) -> frozenset[Kind]:
    """The kinds that `--save` names."""
    chosen = set(names)
    if unknown := chosen - set(Kind):
        raise CrypsisError(f"--save takes {', '.join(Kind)}; not {', '.join(sorted(unknown))}")
    return frozenset(map(Kind, chosen))


def picture_path(name: str, kind: Kind, frame: int | None, longest_side: int) -> str | None:
    """The path below the output folder, or None for the still of a photo, which has none.

    A video's overlay is one file for all its frames. Of a series, this is the first file.
    """
    if frame is not None:
        if kind is Kind.OVERLAYS:
            return f"{kind}/{name}.mp4"
        name = f"{name}/{frame:06d}"
    elif kind is Kind.STILLS:
        return None
    if kind is Kind.MEASURES:
        return f"{kind}/{name}.csv"
    is_photo = kind in (Kind.OVERLAYS, Kind.STILLS, Kind.CROPS)
    suffix = "jpg" if kind is Kind.THUMBNAILS or (is_photo and longest_side <= JPEG_MAX_SIDE) else "png"
    return f"{kind}/{name}/{SERIES[kind]}-1.{suffix}" if kind in SERIES else f"{kind}/{name}.{suffix}"


def in_series(first: Path, number: int) -> Path:
    """The file of a series with this number, counted from 1."""
    return first.with_stem(first.stem.removesuffix("1") + str(number))


def remove_picture(folder: Path, picture: str) -> None:
    """Deletes a picture if it is there, and the folders that this leaves empty."""
    for file in files_of(folder, picture):
        file.unlink()
    _remove_empty_parents(folder, picture)


def move_picture(folder: Path, picture: str, target: str) -> None:
    """Renames a picture if it is there. After a kill, the same call finishes the work."""
    for file in files_of(folder, picture):
        new = folder / target
        new.parent.mkdir(parents=True, exist_ok=True)
        file.replace(new.with_name(file.name) if picture.startswith(tuple(SERIES)) else new)
    _remove_empty_parents(folder, picture)


def files_of(folder: Path, picture: str) -> list[Path]:
    """Those files of a picture that are there: one, or all of its series."""
    path = folder / picture
    if picture.startswith(tuple(SERIES)):
        named = re.compile(path.stem.removesuffix("1") + r"\d+")
        return [file for file in path.parent.glob(f"*{path.suffix}") if named.fullmatch(file.stem) and file.is_file()]
    return [path] if path.is_file() else []


def _remove_empty_parents(folder: Path, picture: str) -> None:
    for parent in Path(picture).parents[:-2]:  # the folder of the kind stays
        try:
            (folder / parent).rmdir()
        except OSError:
            return
