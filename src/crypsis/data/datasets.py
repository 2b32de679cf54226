"""A data set: the label that counts for each photo, and the split that the photo is in."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from crypsis.common.errors import CrypsisError, name_some
from crypsis.data.catalogue import Catalogue, Entry, Label, read_catalogue
from crypsis.data.folders import LABEL_FOLDER
from crypsis.data.label_files.registry import FORMATS
from crypsis.data.labels import Mask, check_shapes_alike
from crypsis.data.labels.drawings import DrawingReader
from crypsis.data.labels.objects import Annotation, LabelledObject
from crypsis.data.layouts.part import LabelKind, Reader, distinct_names, images_below, path_in, stem_in
from crypsis.data.layouts.splits import Split, find_listings, read_listing
from crypsis.data.photos import upright_size

Kind = Literal["mask", "boxes", "scribble", "empty", "present"]
LabelChoice = Literal["auto", "masks", "scribbles"]
Wanted = LabelChoice | Literal["shapes"]  # masks or boxes
EXAMPLE_KINDS: dict[LabelKind, Kind] = {"masks": "mask", "boxes": "boxes", "scribbles": "scribble"}  # the best first


@dataclass(frozen=True)
class Example:
    """A photo and what is known of it."""

    name: str  # the photo's path in its set, without the suffix
    photo: Path
    kind: Kind
    source: Label | None = field(default=None, compare=False, repr=False)
    validates: bool | None = None  # None unless its set has validation photos of its own
    camera: str | None = None  # if its label names one
    names_kinds: bool = field(default=False, compare=False)  # whether its set does
    named_by: Label | None = field(default=None, compare=False, repr=False)  # the set's label, if another comes first

    @property
    def label(self) -> Path | None:
        """The label's file, which may serve other photos too."""
        return self.source.path if self.source else None

    @property
    def place(self) -> str:
        """Where its label is, for a message."""
        return self.reader.drawing.where if isinstance(self.reader, DrawingReader) else str(self.label)

    @property
    def reader(self) -> Reader | None:
        """What knows the label's format."""
        return self.source.reader if self.source else None

    def read_mask(self) -> Mask:
        """The label of an example of the kind `mask`, or of `boxes`, whose insides are unlabelled."""
        assert self.source
        return self.source.read_mask()

    def read_scribbles(self) -> np.ndarray:
        """The label of an example of the kind `scribble`, as H×W uint8: 0 unlabelled, 1 object, 2 background."""
        assert self.source
        return self.source.read_scribbles()

    def read_objects(self, size: tuple[int, int] | None = None) -> Annotation:
        """The label's objects with their kinds, at a width and height that are by default those of the upright photo.

        An object that was drawn over the set's own label, without a kind, takes that of the object under it.
        """
        assert self.source
        annotation = self.source.read_objects()
        width, height = size or upright_size(self.photo)
        check_shapes_alike(self.label, (annotation.height, annotation.width), (height, width), "photo")
        annotation = annotation.resized(width, height)
        if not self.named_by or all(one.kind for one in annotation.objects):
            return annotation
        named = self.named_by.read_objects().resized(width, height).objects
        return annotation.with_kinds(one.kind or _kind_under(one, named) for one in annotation.objects)

    def label_content(self) -> bytes:
        """All that its label says of this photo, to tell whether it has changed."""
        if isinstance(self.reader, DrawingReader):
            return repr((self.reader.drawing.shapes, self.reader.drawing.size, self.camera)).encode()
        return self.label.read_bytes() if self.label else b""


def _kind_under(one: LabelledObject, named: list[LabelledObject]) -> str | None:
    under = max(named, key=one.overlap, default=None)
    return under.kind if under and one.overlap(under) else None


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


def read_dataset(root: Path, labels: Wanted = "auto") -> Dataset:
    """The set in a folder. With `auto`, the page's label comes first, and masks before boxes and scribbles."""
    dataset = arrange(read_catalogue(root), labels)
    dataset.catalogue.refuse_faults()
    if not dataset.examples:
        wanted = {"auto": "masks, boxes or scribbles", "shapes": "masks or boxes"}.get(labels, labels)
        if dataset.validation or dataset.test or dataset.outside:
            raise CrypsisError(f"{root}: no training photo has {wanted}; val and test photos are never trained on")
        raise CrypsisError(f"{root}: no photo has {wanted}; a label has its photo's relative path and stem")
    return dataset


def arrange(catalogue: Catalogue, labels: Wanted = "auto") -> Dataset:
    """Sorts a catalogue's photos into splits. Unlike `read_dataset`, it refuses no set that has a layout."""
    if not catalogue.parts and not catalogue.pages and not catalogue.faults + catalogue.conflicts:
        if missing := [reader.missing for reader in catalogue.homeless]:
            raise CrypsisError(f"no label has its photo below {catalogue.root}:{name_some(missing)}")
        raise CrypsisError(
            f"{catalogue.root} is no data set: expected images/ beside masks/ or scribbles/ (or Imgs, GT, labels and "
            f"the like) with image files in them, a_mask.png beside a.jpg, photos with a {LABEL_FOLDER}/ folder, or "
            f"photos with label files of {', '.join(FORMATS)}{name_some(catalogue.remarks)}"
        )
    dataset = Dataset(catalogue)
    dataset.splits = _apply_listings(catalogue, _splits_by_folder(catalogue), dataset.faults)
    found = {photo: _labels_in_order(catalogue.entries[photo], labels) for photo in dataset.splits}
    has_validation = any(found[photo] for photo, split in dataset.splits.items() if split == "val")
    lists = {"train": dataset.examples, "val": dataset.validation, "test": dataset.test, None: dataset.outside}
    for photo, split in dataset.splits.items():
        validates = split == "val" if has_validation else None
        examples = [_example(catalogue, photo, kind, label, validates) for kind, label in found[photo]]
        lists[split] += examples[:1]
        dataset.unused += examples[1:]
        if not examples and split in ("train", "val"):
            dataset.unlabelled.append(photo)
    return dataset


def _example(catalogue: Catalogue, photo: Path, kind: LabelKind, label: Label, validates: bool | None) -> Example:
    entry, names_kinds = catalogue.entries[photo], bool(catalogue.kinds)
    is_unmarked = isinstance(label.reader, DrawingReader) and label.reader.drawing.unmarked
    own = next((entry.given[kind] for kind in EXAMPLE_KINDS if kind in entry.given), None)
    example_kind = "present" if is_unmarked else EXAMPLE_KINDS[kind]
    named_by = own if names_kinds and own is not label else None
    return Example(entry.name, photo, example_kind, label, validates, entry.camera, names_kinds, named_by)


def _labels_in_order(entry: Entry, choice: Wanted) -> list[tuple[LabelKind, Label]]:
    # The page takes over the set's strokes unless they contradict its label, so only its own copy counts.
    given = {kind: label for kind, label in entry.given.items() if kind != "scribbles" or not entry.drawn}
    kinds = [kind for kind in EXAMPLE_KINDS if choice in ("auto", kind) or (choice == "shapes" and kind != "scribbles")]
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
    for split, listing in find_listings(catalogue.root, catalogue.split_folders, catalogue.has_mask_files).items():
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
