"""What the page works on: a folder of photos to label, or an output folder to review."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, NamedTuple

from crypsis.annotation.actions import Action
from crypsis.annotation.correction import Scribbles
from crypsis.annotation.history import Revision
from crypsis.annotation.listing import Item, Listing
from crypsis.annotation.shapes import Shape, Size
from crypsis.data.photos import Photo
from crypsis.results.records import Findings
from crypsis.results.rows import Row


@dataclass(frozen=True)
class Label:
    """What a person has said of a photo, in the photo's pixels."""

    size: Size
    objects: list[Shape] | None = None  # those that were accepted; None while the model's stand
    scribbles: Scribbles | None = None
    outcome: list[Shape] | None = None  # the objects as the strokes make them, if that is stored too
    boxes: list[Shape] = field(default_factory=list)  # that its data set has in place of outlines


class Original(NamedTuple):
    """A user's file."""

    file: Path
    name: str  # a relative path that no other file of the collection has


class Collection(ABC):
    """Photos with their labels. The disk is the truth: a change is on it before its method returns.

    Attributes:
        folder: The folder that the user named.
        home: Where the page keeps its own files, such as training runs.
        photo_folder: The folder that holds the photos.
        listing: The photos.
        notices: What the user should know about the folder.
        kinds: The kinds that its data set names.
    """

    reviewing: ClassVar[bool]

    def __init__(self, folder: Path, home: Path) -> None:
        self.folder, self.home, self.listing = folder, home, Listing()
        self.photo_folder = folder
        self.notices: list[str] = []
        self.kinds: list[str] = []

    @abstractmethod
    def look_again(self, key: str) -> Item:
        """The item, with the version that the disk gives it now."""

    @abstractmethod
    def photo(self, key: str, min_side: int | None) -> Photo:
        """The photo's pixels, reduced as `read_photo` does."""

    @abstractmethod
    def findings(self, key: str) -> Findings | None:
        """What a model found in the photo, if that is stored."""

    @abstractmethod
    def read(self, item: Item) -> Label:
        """The photo's label. A part of it that cannot be read is left out, and named in the item's fault."""

    @abstractmethod
    def write(self, action: Action, old: Label, new: Label) -> Label:
        """Saves the label that an action makes, and returns it as it now reads. The caller keeps other writers away."""

    @abstractmethod
    def revisions(self, key: str) -> list[Revision]:
        """Every label that the photo has had, up to the present one."""

    @abstractmethod
    def bring_back(self, action: Action, revision: Revision) -> None:
        """Makes an earlier label the present one. The caller keeps other writers away."""

    @abstractmethod
    def catch_up(self) -> Iterator[None]:
        """Brings the listing up to date with the disk, in small steps."""

    @abstractmethod
    def original(self, key: str) -> Original:
        """The photo's file, or its video. Raises `CrypsisError` if another is now at its path."""

    @abstractmethod
    def rows(self, keys: Sequence[str], threshold: float) -> list[Row]:
        """A row of a table for each of these photos."""

    @abstractmethod
    def training_set(self, scratch: Path) -> Path:
        """A data set of all labels. It may be made in the folder `scratch`."""
