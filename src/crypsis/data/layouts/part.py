"""What every layout finds: photos, and the label files that go with them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crypsis.common.words import normal
from crypsis.data.folders import walk
from crypsis.data.labels import MaskSet, ScribbleSet
from crypsis.data.labels.classes import find_class_table
from crypsis.data.labels.drawings import DrawingReader
from crypsis.data.layouts.splits import SPLIT_WORDS
from crypsis.data.photos import PHOTO_SUFFIXES

LabelKind = Literal["masks", "boxes", "scribbles"]
KINDS: tuple[LabelKind, ...] = ("masks", "scribbles")  # those that are image files
Reader = MaskSet | ScribbleSet | DrawingReader


@dataclass(frozen=True)
class LabelFolder:
    """Label files of one kind. Their paths below `folder` mirror those of their photos."""

    kind: LabelKind
    folder: Path
    files: list[Path]
    reader: MaskSet | ScribbleSet


@dataclass(frozen=True)
class Part:
    """Photos below one folder, and their labels. A set has one part, or one for each split."""

    folder: Path
    photos: list[Path]
    labels: list[LabelFolder]
    not_photos: list[Path]  # folders whose images are labels, whether they are read or not


def label_folder(kind: LabelKind, folder: Path, files: list[Path] | None = None, ours: bool = False) -> LabelFolder:
    """The labels in a folder, by default all its images. `ours` says that the annotation page writes there."""
    files = images_below(folder) if files is None else files
    table = None if ours or not files else find_class_table(_places_of_a_table(folder, files[0]))
    if kind == "scribbles":
        return LabelFolder(kind, folder, files, ScribbleSet(files, ours, table))
    declared = folder.name.startswith("SegmentationClass") or (folder.absolute().parent / "classes.txt").is_file()
    return LabelFolder(kind, folder, files, MaskSet(folder, files, declared, ours, table))


def _places_of_a_table(folder: Path, file: Path) -> list[Path]:
    """Among the labels, beside their folder, or above the folder of their split."""
    folder = folder.absolute()
    in_split = folder.name.lower() in SPLIT_WORDS or folder.parent.name.lower() in SPLIT_WORDS
    return [file.parent, folder, *folder.parents[: 1 + in_split]]


def images_below(folder: Path) -> list[Path]:
    """The image files below a folder, in a stable order; none if it does not exist."""
    return list(walk(folder, PHOTO_SUFFIXES)) if folder.is_dir() else []


def has_images(folder: Path) -> bool:
    """Whether any image file lies below a folder."""
    return any(walk(folder, PHOTO_SUFFIXES))


def subfolders(folder: Path, names: Iterable[str]) -> list[Path]:
    """The subfolders with these lower-case names in any case, in the order of the names."""
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    return [children[name] for name in names if name in children]


def is_below(folder: Path, file: Path) -> bool:
    """Whether a path starts with a folder's, as both are written."""
    return file.parts[: len(folder.parts)] == folder.parts


def path_in(folder: Path, file: Path) -> str:
    """A file's path below a folder, with forward slashes."""
    return normal("/".join(file.parts[len(folder.parts) :]))


def stem_in(folder: Path, file: Path) -> str:
    """A file's path below a folder, without its suffix."""
    return path_in(folder, file).rpartition(".")[0]


def distinct_names(folder: Path, photos: list[Path]) -> dict[Path, str]:
    """Each photo's path below the folder, without its suffix unless another photo has the same stem."""
    stems = {photo: stem_in(folder, photo) for photo in photos}
    sharing = Counter(stem.casefold() for stem in stems.values())
    return {photo: stem if sharing[stem.casefold()] == 1 else path_in(folder, photo) for photo, stem in stems.items()}
