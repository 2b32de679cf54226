"""A data set: the label that counts for each photo, and the split that the photo is in."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.data.catalogue import Catalogue, Entry, Label, read_catalogue
from crypsis.data.folders import LABEL_FOLDER
from crypsis.data.labels import Mask, MaskSet, ScribbleSet
from crypsis.data.layouts.part import KINDS, LabelKind, Reader, distinct_names, images_below, path_in, stem_in
from crypsis.data.layouts.splits import Split, find_listings, read_listing

Kind = Literal["mask", "scribble", "empty", "present"]
LabelChoice = Literal["auto", "masks", "scribbles"]


@dataclass(frozen=True)
class Example:
    """A photo and what is known of it."""

    name: str  # the photo's path in its set, without the suffix
    photo: Path
    kind: Kind
    label: Path | None = None
    reader: Reader | None = field(default=None, compare=False, repr=False)
    validates: bool | None = None  # None unless its set has validation photos of its own

    def read_mask(self) -> Mask:
        """The label of an example of the kind `mask`."""
        assert self.label and isinstance(self.reader, MaskSet)
        return self.reader.read(self.label)

    def read_scribbles(self) -> np.ndarray:
        """The label of an example of the kind `scribble`, as H×W uint8: 0 unlabelled, 1 object, 2 background."""
        assert self.label and isinstance(self.reader, ScribbleSet)
        return self.reader.read(self.label)


@dataclass
class Dataset:
    """The examples of one set by split, and every file that is in none."""

    catalogue: Catalogue
    examples: list[Example] = field(default_factory=list)  # for training; all of them if the set has no splits
    validation: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    outside: list[Example] = field(default_factory=list)  # in no split, though the set says what is for training
    unused: list[Example] = field(default_factory=list)  # labels that another label of their photo comes before
    unlabelled: list[Path] = field(default_factory=list)  # photos that are meant for training or validation
    splits: dict[Path, Split | None] = field(default_factory=dict)  # of each photo of the set, labelled or not
    faults: list[str] = field(default_factory=list)  # of listings; they do not stop training

    @property
    def orphans(self) -> list[Path]:
        """The labels without a photo."""
        return list(self.catalogue.orphans)


def read_dataset(root: Path, labels: LabelChoice = "auto") -> Dataset:
    """The set in a folder. With `auto`, the page's label comes before the set's, and a mask before scribbles."""
    dataset = arrange(read_catalogue(root), labels)
    if conflicts := dataset.catalogue.conflicts:
        raise CrypsisError(f"{root}: pairing is ambiguous:{name_some(conflicts, 50)}")
    if not dataset.examples:
        wanted = "masks or scribbles" if labels == "auto" else labels
        if dataset.validation or dataset.test or dataset.outside:
            raise CrypsisError(f"{root}: no training photo has {wanted}; val and test photos are never trained on")
        raise CrypsisError(f"{root}: no photo has {wanted}; a label has its photo's relative path and stem")
    return dataset


def arrange(catalogue: Catalogue, labels: LabelChoice = "auto") -> Dataset:
    """Sorts a catalogue's photos into splits. Unlike `read_dataset`, it refuses no set that has a layout."""
    if not catalogue.parts and not catalogue.pages:
        raise CrypsisError(
            f"{catalogue.root} is no data set: expected images/ beside masks/ or scribbles/ (or Imgs, GT, labels and "
            f"the like) with image files in them, a_mask.png beside a.jpg, or photos with a {LABEL_FOLDER}/ folder"
        )
    dataset = Dataset(catalogue)
    dataset.splits = _apply_listings(catalogue, _splits_by_folder(catalogue), dataset.faults)
    found = {photo: _labels_in_order(catalogue.entries[photo], labels) for photo in dataset.splits}
    has_validation = any(found[photo] for photo, split in dataset.splits.items() if split == "val")
    lists = {"train": dataset.examples, "val": dataset.validation, "test": dataset.test, None: dataset.outside}
    for photo, split in dataset.splits.items():
        name, validates = catalogue.entries[photo].name, split == "val" if has_validation else None
        examples = [
            Example(name, photo, "mask" if kind == "masks" else "scribble", label.path, label.reader, validates)
            for kind, label in found[photo]
        ]
        lists[split] += examples[:1]
        dataset.unused += examples[1:]
        if not examples and split in ("train", "val"):
            dataset.unlabelled.append(photo)
    return dataset


def _labels_in_order(entry: Entry, choice: LabelChoice) -> list[tuple[LabelKind, Label]]:
    # The page takes over the set's strokes unless they contradict its label, so only its own copy counts.
    given = {kind: label for kind, label in entry.given.items() if kind == "masks" or not entry.drawn}
    kinds = [kind for kind in KINDS if choice in ("auto", kind)]
    return [(kind, source[kind]) for source in (entry.drawn, given) for kind in kinds if kind in source]


def _splits_by_folder(catalogue: Catalogue) -> dict[Path, Split | None]:
    """Where a set has a folder for training, its other photo folders are in no split."""
    entries = catalogue.entries.values()
    has_training_folder = any(entry.part and entry.split == "train" for entry in entries)
    splits: dict[Path, Split | None] = {}
    for entry in entries:
        if entry.part:
            splits[entry.photo] = entry.split or (None if has_training_folder else "train")
        elif entry.drawn or entry.split in ("val", "test") or not catalogue.parts:
            splits[entry.photo] = entry.split or "train"
    return splits


def _apply_listings(
    catalogue: Catalogue, by_folder: dict[Path, Split | None], faults: list[str]
) -> dict[Path, Split | None]:
    """A listing picks its split's photos. A photo that is claimed twice is held out rather than trained on."""
    listed: dict[Split, list[Path]] = {}
    for split, listing in find_listings(catalogue.root, catalogue.split_folders).items():
        listed[split], missing = read_listing(listing, *_names_for_listing(catalogue, by_folder, split))
        if missing:
            fault = f"{listing} lists {len(missing)} photos that are missing, such as {missing[0]}"
            if split == "train":
                raise CrypsisError(fault)
            faults.append(fault)

    splits = dict(by_folder)
    if "train" in listed:
        chosen: dict[Path, Split | None] = {photo: by_folder[photo] or "train" for photo in listed["train"]}
        rest = {photo: None if split == "train" else split for photo, split in splits.items() if photo not in chosen}
        splits = chosen | rest
    splits |= {photo: "val" for photo in listed.get("val", []) if splits[photo] != "test"}
    splits |= dict.fromkeys(listed.get("test", []), "test")
    if twice := [photo for photo in listed.get("train", []) if splits[photo] != "train"]:
        faults.append(f"{len(twice)} listed training photos are also val or test photos, such as {twice[0]}")
    return splits


def _names_for_listing(
    catalogue: Catalogue, by_folder: dict[Path, Split | None], split: Split
) -> tuple[dict[str, Path], dict[str, Path]]:
    """Photos by every name that a listing may use, and by their paths alone. The split's own folder comes first."""
    names: dict[str, Path] = {}
    paths: dict[str, Path] = {}
    has_own_folder = split in by_folder.values()
    for photo in sorted(by_folder, key=lambda photo: by_folder[photo] == split):
        part = catalogue.entries[photo].part
        whole = [path_in(catalogue.root, photo), stem_in(catalogue.root, photo)]
        paths |= dict.fromkeys(whole, photo)
        if has_own_folder and by_folder[photo] not in (split, None):
            continue  # a bare name in test.txt does not mean the training photo of that name
        folders = [part.folder, part.folder.parent] if part and part.folder != catalogue.root else []
        if catalogue.entries[photo].split:
            folders.append(photo.parent)
        names |= {name(folder, photo): photo for folder in folders for name in (path_in, stem_in)}
    return names | paths, paths


def read_unlabelled(folder: Path, kind: Kind) -> list[Example]:
    """Photos known only to hold nothing (`empty`) or something (`present`)."""
    if not (photos := images_below(folder)):
        raise CrypsisError(f"{folder} is not a folder with photos")
    return [Example(name, photo, kind) for photo, name in distinct_names(folder, photos).items()]
