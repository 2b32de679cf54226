"""The records of an output folder: what was found in a photo or frame, or why an input failed."""

import os
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar, NamedTuple, Self

from crypsis.inference.found import Found, FoundObject
from crypsis.results.pictures import Kind, picture_path


class Whereabouts(StrEnum):
    """Where a record's photo or video was when a command last looked."""

    PRESENT = "present"  # at its path
    AWAY = "away"  # nothing is at its path
    REPLACED = "replaced"  # the path belongs to another photo


class Verdict(StrEnum):
    """What a person said of the model's answer for a photo or frame."""

    CONFIRMED = "confirmed"  # its objects are right
    CORRECTED = "corrected"  # objects were changed, added or given another kind
    REJECTED = "rejected"  # its objects are wrong, and nothing is there
    EMPTY = "empty"  # it found nothing, and nothing is there


class Stamp(NamedTuple):
    """What the file system says of a file. While it stays the same, the content is not read again."""

    size: int
    modified: int  # nanoseconds
    node: str | None  # the inode and its time of change, which differ between two cards; 0.2.0 did not store it

    @classmethod
    def of(cls, file: str) -> Self:
        """The stamp of a file as it is now. Raises `OSError` if it cannot be looked at."""
        status = os.stat(file)  # noqa: PTH116  # Path is slower
        return cls(status.st_size, status.st_mtime_ns, f"{status.st_ino}:{status.st_ctime_ns}")


@dataclass(frozen=True, slots=True)
class Source:
    """An input file, and the state of its outputs. All the frames of a video share one."""

    path: str  # as found from the command line
    file: str  # absolute
    name: str  # of its pictures, without a suffix; no two sources of a folder share one
    stamp: Stamp | None = None
    sha256: str | None = None  # of its content; None if it could not be read, or only 0.2.0 has seen it
    whereabouts: Whereabouts = Whereabouts.PRESENT
    total: int | None = None  # how many results it has, once it has been read to its end
    saved: frozenset[Kind] = frozenset()  # the kinds of picture that were written, or begun
    outdated: frozenset[Kind] = frozenset()  # those that may be unfinished, or show another threshold or model
    displaced_from: str | None = None  # its name before another photo took its path
    moving_from: str | None = None  # while its pictures are being renamed, their earlier name
    verdicts_drawn: str | None = None  # the digest of the verdicts that its pictures and the reports follow
    camera: str | None = None  # the name of its fixed camera, which no other in the folder has; None if it has none
    burst: int | None = None  # which of that camera's triggers it is from, counted from 1

    @property
    def plain_name(self) -> str:
        """The name that it has while it owns its path."""
        return self.displaced_from or self.name


@dataclass(frozen=True, slots=True)
class Method:
    """The model and the options that made a record."""

    model: str  # as the user named it
    model_hash: str
    iterations: int | None
    stride: int
    backend: str  # what ran the model; in a request, and where nothing ran, it may be "auto"
    precision: str
    effort: str | None = None  # None in a record of 0.2.0, which had one way to search
    camera: str = "auto"  # a `CameraMode`

    def differences(self, other: "Method", video: bool) -> list[str]:
        """The names of what would change a result. Backend and precision are not among them."""
        if self.model_hash != other.model_hash:
            return ["model"]
        iterations = ["number of iterations"] if self.iterations != other.iterations else []
        effort = ["--effort"] if self.effort and other.effort and self.effort != other.effort else []
        camera = ["--camera"] if self.camera != other.camera else []
        return iterations + effort + camera + (["stride"] if video and self.stride != other.stride else [])


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What a detector found in one picture, without the maps."""

    width: int
    height: int
    score: float  # from 0 to 1: whether there is an object; the best score of its parts
    objects: list[FoundObject]  # largest first; empty if the score is below the threshold
    candidates: list[FoundObject]  # what the threshold held back

    @staticmethod
    def of(found: Found) -> "Findings":
        """The part of a detector's answer that is stored."""
        width, height = found.frame_box.width, found.frame_box.height
        return Findings(
            width=width, height=height, score=found.score, objects=found.objects, candidates=found.candidates
        )

    def deciding_score(self, part: FoundObject) -> float:
        """The score that must reach the threshold for one of its parts to be an object."""
        return part.score

    def at_threshold(self, threshold: float) -> Self:
        """The same parts: as objects where their score reaches the threshold, and else as candidates."""
        parts = sorted(self.objects + self.candidates, key=lambda part: -part.area)
        objects = [part for part in parts if self.deciding_score(part) >= threshold]
        if len(objects) == len(self.objects):
            return self
        return replace(self, objects=objects, candidates=[p for p in parts if self.deciding_score(p) < threshold])


@dataclass(frozen=True, kw_only=True)
class Result(Findings):
    """The record of one photo, or of one frame of a video or page of a TIFF."""

    status: ClassVar[str] = "ok"
    error: ClassVar[None] = None

    source: Source
    method: Method
    taken: str | None = None  # the camera's time, as YYYY-MM-DD HH:MM:SS
    frame: int | None = None  # its number, from 0; None for a photo, as are the next two
    time: float | None = None  # seconds from the first frame
    frame_rate: float | None = None
    compared_with: str | None = None  # a digest of the other files whose pictures were evidence for it
    verdict: Verdict | None = None  # with one, `objects` are a person's, and `score` is 1 or 0
    reviewed: str | None = None  # when the verdict was given, in UTC as ISO 8601
    model_score: float | None = None  # the score that the verdict replaced

    def deciding_score(self, part: FoundObject) -> float:
        """The part's own score; in a record of 0.2.0 the photo's, which decided for all parts at once."""
        return part.score if self.method.effort else self.score

    def at_threshold(self, threshold: float) -> Self:
        """The result at another threshold, which does not change a person's verdict."""
        return self if self.verdict else super().at_threshold(threshold)

    @property
    def path(self) -> str:
        """The input, as found from the command line."""
        return self.source.path

    @property
    def camera(self) -> str | None:
        """The name of the fixed camera that took it; None if it was not seen to be from one."""
        return self.source.camera

    @property
    def burst(self) -> int | None:
        """Which of its camera's triggers it is from, counted from 1 in order of time. A video is one burst."""
        return self.source.burst

    @property
    def mask(self) -> str | None:
        """The path of its mask in the output folder; None if masks were not saved."""
        return self.picture(Kind.MASKS) if Kind.MASKS in self.source.saved else None

    def picture(self, kind: Kind) -> str | None:
        """Where its picture of this kind belongs in the output folder; None if it cannot have one."""
        return picture_path(self.source.name, kind, self.frame, max(self.width, self.height))


@dataclass(frozen=True, kw_only=True)
class Failure:
    """The record of a file or folder that could not be read, or of a video that could be read only in part."""

    status: ClassVar[str] = "error"

    source: Source
    method: Method
    error: str  # names the input and the cause

    @property
    def path(self) -> str:
        """The input, as found from the command line."""
        return self.source.path


Record = Result | Failure
