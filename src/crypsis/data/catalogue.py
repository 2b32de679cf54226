"""Every photo in a folder with all its labels, whatever the layout. Data sets and the page both start from it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from crypsis.common.errors import CrypsisError, describe, name_some
from crypsis.data.folders import LABEL_FOLDER, RESULTS_FILE, files_below
from crypsis.data.label_files.files import SetFiles
from crypsis.data.label_files.reading import LabelFiles, read_label_files
from crypsis.data.labels import Mask, ScribbleSet
from crypsis.data.labels.classes import kind_name
from crypsis.data.labels.drawings import DrawingReader
from crypsis.data.labels.kind_marks import MARKS_FOLDER, nearest_kind, read_marks
from crypsis.data.labels.objects import Annotation
from crypsis.data.layouts.page import PageFolder, find_page_folders
from crypsis.data.layouts.paired import LABEL_FOLDERS, PHOTO_FOLDERS, find_paired, parts_holding
from crypsis.data.layouts.pairing import NameIndex, Pairing, pair_labels
from crypsis.data.layouts.part import (
    KINDS,
    LabelFolder,
    LabelKind,
    Part,
    Reader,
    distinct_names,
    is_below,
    label_folder,
    stem_in,
)
from crypsis.data.layouts.side_by_side import find_side_by_side
from crypsis.data.layouts.splits import Split, name_splits
from crypsis.data.photos import PHOTO_SUFFIXES

LABEL_FILE_SUFFIXES = (".json", ".yaml", ".yml")  # of a file that may be given in place of its set
ROLE_FOLDERS = frozenset(PHOTO_FOLDERS).union(*LABEL_FOLDERS.values())


@dataclass(frozen=True)
class Label:
    """A label file, and the reader that knows how its folder is encoded."""

    path: Path  # one file may serve many photos
    reader: Reader
    marks: Path | None = None  # the file of points that name its objects' kinds

    def read_mask(self) -> Mask:
        """A label of masks or boxes as one mask, at the label's own size. What lies in a mere box is unlabelled."""
        assert not isinstance(self.reader, ScribbleSet)
        return self.reader.read(self.path)

    def read_scribbles(self) -> np.ndarray:
        """A label of scribbles as H×W uint8: 0 unlabelled, 1 object, 2 background."""
        assert isinstance(self.reader, ScribbleSet)
        return self.reader.read(self.path)

    def read_objects(self) -> Annotation:
        """Its objects with their kinds, at the label's own size. Of scribbles, each stroke on an object is one."""
        annotation = self.reader.read_objects(self.path)
        if not (marks := read_marks(self.marks) if self.marks else []):
            return annotation
        size = (annotation.width, annotation.height)
        kinds = [nearest_kind(marks, one.pixels, one.box[:2], size) for one in annotation.objects]
        return annotation.with_kinds([kind_name(kind) or None for kind in kinds])


@dataclass
class Entry:
    """One photo and its labels."""

    photo: Path
    name: str  # its path below the set's photo folder, without the suffix
    part: Part | None  # None if it lies outside the set's photo folders, or if there are none
    split: Split | None = None  # as its folders say
    given: dict[LabelKind, Label] = field(default_factory=dict)  # the set's own
    drawn: dict[LabelKind, Label] = field(default_factory=dict)  # the page's
    page: PageFolder | None = None  # where those are
    camera: str | None = None  # if its label names one


@dataclass
class Catalogue:
    """All that lies in one folder. Each fault of pairing is kept for the caller to report."""

    root: Path
    parts: list[Part] = field(default_factory=list)
    pages: list[PageFolder] = field(default_factory=list)
    entries: dict[Path, Entry] = field(default_factory=dict)  # by photo
    split_folders: dict[Path, Split] = field(default_factory=dict)  # directly in the root
    orphans: dict[Path, LabelFolder] = field(default_factory=dict)  # labels without a photo, and where each lies
    homeless: list[DrawingReader] = field(default_factory=list)  # entries of label files whose photo is missing
    file_splits: dict[Path, Split] = field(default_factory=dict)  # of the label files that are for one split
    listed_kinds: list[str] = field(default_factory=list)  # those that label files and class tables name
    faults: list[str] = field(default_factory=list)  # of malformed label files
    conflicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def kinds(self) -> list[str]:
        """The set's kinds in its own order, then by name those that only marks give."""
        labels = (label for entry in self.entries.values() for label in (*entry.given.values(), *entry.drawn.values()))
        marked = set()
        for label in labels:
            with suppress(CrypsisError):  # a damaged file is named when its label is read
                marked |= {kind_name(mark.kind) for mark in read_marks(label.marks)} if label.marks else set()
        return list(dict.fromkeys(self.listed_kinds + sorted(marked - {""})))

    @property
    def has_mask_files(self) -> bool:
        """Whether the set's own labels are images of masks."""
        return any(labels.kind == "masks" for part in self.parts for labels in part.labels)

    def refuse_faults(self) -> None:
        """Raises `CrypsisError` if a label file is malformed, or a label may belong to two photos."""
        if self.faults:
            raise CrypsisError(f"these label files cannot be read; mend or remove them:{name_some(self.faults, 50)}")
        if self.conflicts:
            raise CrypsisError(f"{self.root}: pairing is ambiguous:{name_some(self.conflicts, 50)}")

    def split_of(self, files: list[Path]) -> dict[Path, Split | None]:
        """The split that each file's first folder names, or its second if the first is `images/` or the like."""
        firsts = {}
        for file in files:
            folders = file.parts[len(self.root.parts) : -1]
            firsts[file] = next((name for name in folders[:2] if name.lower() not in ROLE_FOLDERS), "")
        splits = name_splits(set(firsts.values()))
        return {file: splits.get(first) for file, first in firsts.items()}


def read_catalogue(root: Path, look_above: bool = True) -> Catalogue:
    """Finds and pairs the files below a folder, and decodes no image. A label file in its place is read alone.

    With `look_above`, a split's folder also gets the labels that were drawn for it in the set that holds it.
    """
    chosen = root if root.is_file() and root.suffix.lower() in LABEL_FILE_SUFFIXES else None
    if chosen:
        is_in_annotations = chosen.absolute().parent.name.lower() == "annotations"
        chosen = chosen.absolute() if is_in_annotations else chosen
        root = chosen.parents[is_in_annotations]
    if not root.is_dir():
        raise CrypsisError(f"{root} is not a folder, nor a JSON or YAML file of labels")
    catalogue = Catalogue(root)
    splits = name_splits(sorted(child.name for child in root.iterdir() if child.is_dir()))
    catalogue.split_folders = {root / name: split for name, split in splits.items()}
    if not chosen:
        catalogue.parts = [part for folder in (root, *catalogue.split_folders) if (part := find_paired(folder))]
    others, rest = _other_files(catalogue)
    if not catalogue.parts and not chosen and (part := find_side_by_side(root, others)):
        catalogue.parts, others = [part], []
    label_files = _read_label_files(catalogue, others, rest, chosen)
    if chosen:
        others = [photo for photo in others if photo in label_files.readers]
    if parts := parts_holding([root, *catalogue.split_folders], others, label_files.readers):
        catalogue.parts += parts
        others = sorted(set(others).difference(*(part.photos for part in parts)))

    for part in catalogue.parts:
        _add_part(catalogue, part)
    catalogue.entries |= {photo: Entry(photo, name, None) for photo, name in distinct_names(root, others).items()}
    for photo, split in catalogue.split_of(list(catalogue.entries)).items():
        catalogue.entries[photo].split = split
    _add_label_files(catalogue, label_files)
    if chosen:
        return catalogue

    above = root.absolute().parent / LABEL_FOLDER
    if look_above and name_splits([root.absolute().name]) and above.is_dir():
        _add_page(catalogue, root, PageFolder(above, f"{root.absolute().name}/"))
    for holder, page in find_page_folders(root, list(catalogue.entries)).items():
        _add_page(catalogue, holder, page)
    return catalogue


def _other_files(catalogue: Catalogue) -> tuple[list[Path], list[Path]]:
    """The images outside the photo and label folders of the parts, and the rest of the files there."""
    skip = [folder for part in catalogue.parts for folder in (part.folder, *part.not_photos)]
    files = files_below(catalogue.root, lambda _, error: catalogue.remarks.append(f"not read: {describe(error)}"), skip)
    images, rest = list[Path](), list[Path]()
    for file in files:
        (images if file.suffix.lower() in PHOTO_SUFFIXES else rest).append(file)
    predictions = {file.parent for file in rest if file.name == RESULTS_FILE}  # their reports are no labels
    return images, [file for file in rest if file.parent not in predictions]


def _read_label_files(catalogue: Catalogue, images: list[Path], rest: list[Path], chosen: Path | None) -> LabelFiles:
    """A set of mask images has no other labels."""
    photos = [photo for part in catalogue.parts for photo in part.photos] + images
    files = SetFiles(catalogue.root, photos, rest, chosen)
    if catalogue.has_mask_files:
        unread = files.json_with("annotations")
        return LabelFiles(remarks=[f"{file}: not read, as the set has masks; give it as a set" for file in unread])
    found = read_label_files(files)
    # In a folder that only the page has labelled, a broken file is hardly a label.
    is_the_pages = not found.readers and not chosen and (catalogue.root / LABEL_FOLDER).is_dir()
    (found.remarks if is_the_pages else found.faults).extend(files.broken)
    return found


def _add_label_files(catalogue: Catalogue, found: LabelFiles) -> None:
    for photo, reader in found.readers.items():
        entry, drawing = catalogue.entries[photo], reader.drawing
        entry.given["boxes" if drawing.has_boxes or drawing.unmarked else "masks"] = Label(drawing.file, reader)
        entry.camera = drawing.camera
        if entry.split != "test":
            entry.split = found.splits.get(photo, entry.split)
    catalogue.homeless, catalogue.file_splits = found.homeless, found.file_splits
    catalogue.listed_kinds += found.kinds
    catalogue.faults += found.faults
    catalogue.conflicts += found.conflicts
    catalogue.remarks += found.remarks


def _add_part(catalogue: Catalogue, part: Part) -> None:
    holder = part.folder.parent
    prefix = f"{holder.name}/" if holder in catalogue.split_folders and holder.name.lower() != "train" else ""
    for photo, name in distinct_names(part.folder, part.photos).items():
        catalogue.entries[photo] = Entry(photo, prefix + name, part)
    index = NameIndex(part.folder, part.photos)
    for labels in part.labels:
        pairing = pair_labels([index], {file: stem_in(labels.folder, file) for file in labels.files})
        for photo, label in _taken(catalogue, pairing, labels).items():
            marks = label.path.with_suffix(".json") if labels.kind == "scribbles" else None
            catalogue.entries[photo].given[labels.kind] = _with_marks(label, marks)
        catalogue.listed_kinds += labels.reader.table.kinds if labels.reader.table else []


def _add_page(catalogue: Catalogue, holder: Path, page: PageFolder) -> None:
    """Pages come outermost first, and the one nearest to a photo has the say, from whichever folder it is read."""
    catalogue.pages.append(page)
    photos = [photo for photo in catalogue.entries if is_below(holder, photo)]
    for kind in KINDS:
        labels = label_folder(kind, page.path / kind, ours=True)
        for photo, label in _taken(catalogue, page.pair(labels, holder, photos), labels).items():
            entry = catalogue.entries[photo]
            if entry.page != page:
                catalogue.remarks += [f"{old.path}: not used, as {label.path} is" for old in entry.drawn.values()]
                entry.page, entry.drawn = page, {}
            marks = page.path / MARKS_FOLDER / label.path.relative_to(labels.folder).with_suffix(".json")
            entry.drawn[kind] = _with_marks(label, marks)


def _with_marks(label: Label, marks: Path | None) -> Label:
    return replace(label, marks=marks) if marks and marks.is_file() else label


def _taken(catalogue: Catalogue, pairing: Pairing, labels: LabelFolder) -> dict[Path, Label]:
    """The paired labels by photo. The rest go into the catalogue's faults."""
    catalogue.orphans |= dict.fromkeys(pairing.orphans, labels)
    catalogue.conflicts += pairing.conflicts
    catalogue.remarks += pairing.remarks
    return {photo: Label(path, labels.reader) for photo, path in pairing.labels.items()}
