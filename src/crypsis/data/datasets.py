"""Data set layouts on disk, and the pairing of photos with their labels."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from crypsis.common.errors import CrypsisError
from crypsis.data.folders import LABEL_FOLDER, walk
from crypsis.data.photos import PHOTO_SUFFIXES

Kind = Literal["mask", "scribble", "empty", "present"]
LabelChoice = Literal["auto", "masks", "scribbles"]

PHOTO_FOLDERS = ("images", "imgs", "image")
MASK_FOLDERS = ("masks", "gt_object", "gt")
SCRIBBLE_FOLDERS = ("scribbles", "scribble")


@dataclass(frozen=True)
class Example:
    name: str  # the photo's path in its set, without the suffix
    photo: Path
    kind: Kind
    label: Path | None = None


@dataclass
class Dataset:
    examples: list[Example] = field(default_factory=list)
    unlabelled: list[Path] = field(default_factory=list)
    orphans: list[Path] = field(default_factory=list)  # labels without a photo
    unused: list[Example] = field(default_factory=list)  # scribbles of photos that have a mask


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # macOS stores accents decomposed


def by_stem(folder: Path) -> dict[str, Path]:
    """The images below a folder by relative path without suffix, which is what pairs files."""
    if not folder.is_dir():
        raise CrypsisError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    for path in walk(folder, PHOTO_SUFFIXES):
        stem = _normal(path.relative_to(folder).with_suffix("").as_posix())
        if found.setdefault(stem, path) != path:
            raise CrypsisError(f"{found[stem]} and {path} have the same stem, so pairing is ambiguous; rename one")
    return found


def label_names(folder: Path) -> dict[str, Path]:
    """The photos of a plain folder by the name of their labels: the stem, or the full name if that is shared."""
    paths = [path.relative_to(folder) for path in walk(folder, PHOTO_SUFFIXES)]
    sharing: dict[str, int] = {}
    for path in paths:
        key = str(path.with_suffix("")).casefold()
        sharing[key] = sharing.get(key, 0) + 1
    return {
        _normal((path if sharing[str(path.with_suffix("")).casefold()] > 1 else path.with_suffix("")).as_posix()): (
            folder / path
        )
        for path in paths
    }


def subfolder(folder: Path, names: tuple[str, ...]) -> Path | None:
    children = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    return next((children[name] for name in names if name in children), None)


def read_dataset(root: Path, labels: LabelChoice = "auto") -> Dataset:
    """Pairs the files of one set. With `auto`, a photo's mask comes before its scribbles."""
    if not root.is_dir():
        raise CrypsisError(f"{root} is not a folder")
    photos, label_root = _find_photos(root)
    tables: list[tuple[Kind, dict[str, Path]]] = []
    if labels != "scribbles" and (folder := subfolder(label_root, MASK_FOLDERS)):
        tables.append(("mask", by_stem(folder)))
    if labels != "masks" and (folder := subfolder(label_root, SCRIBBLE_FOLDERS)):
        tables.append(("scribble", by_stem(folder)))

    dataset = Dataset(orphans=[path for _, table in tables for name, path in table.items() if name not in photos])
    for name, photo in _listed(root, photos).items():
        found = [Example(name, photo, kind, table[name]) for kind, table in tables if name in table]
        dataset.examples += found[:1]
        dataset.unused += found[1:]
        dataset.unlabelled += [] if found else [photo]
    if not dataset.examples:
        wanted = "masks or scribbles" if labels == "auto" else labels
        raise CrypsisError(f"{root}: no photo has {wanted}; a label has its photo's relative path and stem")
    return dataset


def _find_photos(root: Path) -> tuple[dict[str, Path], Path]:
    """The set's photos, and the folder that holds its label folders."""
    for folder in (root, subfolder(root, ("train",))):
        photos = folder and subfolder(folder, PHOTO_FOLDERS)
        if folder and photos and subfolder(folder, MASK_FOLDERS + SCRIBBLE_FOLDERS):
            return by_stem(photos), folder
    if (root / LABEL_FOLDER).is_dir():
        return label_names(root), root / LABEL_FOLDER
    raise CrypsisError(
        f"{root} is no data set: expected images/ beside masks/ or scribbles/ (or Imgs, Image, GT, "
        f"GT_Object, Scribble), or photos with a {LABEL_FOLDER}/ folder"
    )


def _listed(root: Path, photos: dict[str, Path]) -> dict[str, Path]:
    """The photos that a `train.txt` names, or all if there is none."""
    listing = root / "train.txt"
    if not listing.is_file():
        return photos
    lines = [_normal(line.strip()) for line in listing.read_text("utf-8-sig", "replace").splitlines()]
    names = [line if line in photos else line.rpartition(".")[0] or line for line in lines if line]
    if missing := [name for name in names if name not in photos]:
        raise CrypsisError(f"{listing} lists {len(missing)} photos that are missing, such as {missing[0]}")
    return {name: photos[name] for name in names}


def read_unlabelled(folder: Path, kind: Kind) -> list[Example]:
    """Photos known only to hold nothing (`empty`) or something (`present`)."""
    if not folder.is_dir() or not (photos := label_names(folder)):
        raise CrypsisError(f"{folder} is not a folder with photos")
    return [Example(name, photo, kind) for name, photo in photos.items()]
