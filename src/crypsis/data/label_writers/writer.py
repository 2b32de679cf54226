"""What the writers of all formats share."""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from crypsis.data.labels.classes import NO_KIND
from crypsis.data.labels.objects import Annotation

PHOTOS = "images"


@dataclass(frozen=True)
class Place:
    """Where a photo lies in the new set."""

    split: str  # its folder below `images/`; empty in a set without splits
    name: str  # its path below that, without the suffix
    suffix: str
    camera: str | None = None

    def file(self, folder: str, suffix: str) -> Path:
        """The path in the set of the photo, or of a file that belongs to it."""
        return Path(folder, self.split, self.name + suffix)


class Writer(ABC):
    """Writes the labels of a set into a folder that holds its photos in `images/`."""

    def __init__(self, folder: Path, kinds: list[str]) -> None:
        self.folder, self.has_kinds = folder, bool(kinds)
        self.numbers = {kind: number for number, kind in enumerate(kinds or [NO_KIND])}  # of the kinds, from 0
        self.losses: Counter[str] = Counter()  # how often each thing occurred that the format cannot hold

    def number_of(self, kind: str | None) -> int:
        """A kind's number, from 0. Objects without one are of the kind `object`."""
        return self.numbers.setdefault(kind or NO_KIND, len(self.numbers))

    def lose_unlabelled(self, annotation: Annotation) -> None:
        """Notes that the format cannot hold a photo's unlabelled pixels, if it has any."""
        self.losses["photos have unlabelled pixels, which become background"] += annotation.unlabelled is not None

    @abstractmethod
    def add(self, place: Place, annotation: Annotation) -> None:
        """Takes the label of one photo, at the size of the upright photo."""

    @abstractmethod
    def finish(self) -> None:
        """Writes what serves the whole set."""
