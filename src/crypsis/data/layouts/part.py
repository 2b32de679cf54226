"""What every layout finds: photos, and the label files that go with them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crypsis.data.folders import walk
from crypsis.data.labels import MaskSet, ScribbleSet
from crypsis.data.photos import PHOTO_SUFFIXES

LabelKind = Literal["masks", "scribbles"]
KINDS: tuple[LabelKind, ...] = ("masks", "scribbles")
Reader = MaskSet | ScribbleSet


@dataclass(frozen=True)
class LabelFolder:
    """Label files of one kind. Their paths below `folder` mirror those of their photos."""

    kind: LabelKind
    folder: Path
    files: list[Path]
    reader: Reader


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
    if kind == "scribbles":
        return LabelFolder(kind, folder, files, ScribbleSet(files, ours))
    declared = folder.name.startswith("SegmentationClass") or (folder.absolute().parent / "classes.txt").is_file()
    return LabelFolder(kind, folder, files, MaskSet(folder, files, declared, ours))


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


def normal(name: str) -> str:
    """A name in one Unicode form, as macOS stores accents decomposed."""
    return unicodedata.normalize("NFC", name)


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
