"""Every photo in a folder with all its labels, whatever the layout. Data sets and the page both start from it."""

from dataclasses import dataclass, field
from pathlib import Path

from crypsis.common.errors import CrypsisError, describe
from crypsis.data.folders import LABEL_FOLDER, files_below
from crypsis.data.layouts.page import PageFolder, find_page_folders, is_below
from crypsis.data.layouts.paired import LABEL_FOLDERS, PHOTO_FOLDERS, find_paired
from crypsis.data.layouts.pairing import NameIndex, Pairing, pair_labels
from crypsis.data.layouts.part import (
    KINDS,
    LabelFolder,
    LabelKind,
    Part,
    Reader,
    distinct_names,
    label_folder,
    stem_in,
)
from crypsis.data.layouts.side_by_side import find_side_by_side
from crypsis.data.layouts.splits import Split, name_splits
from crypsis.data.photos import PHOTO_SUFFIXES

ROLE_FOLDERS = frozenset(PHOTO_FOLDERS).union(*LABEL_FOLDERS.values())


@dataclass(frozen=True)
class Label:
    """A label file, and the reader that knows how its folder is encoded."""

    path: Path
    reader: Reader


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


@dataclass
class Catalogue:
    """All that lies in one folder. Each fault of pairing is kept for the caller to report."""

    root: Path
    parts: list[Part] = field(default_factory=list)
    pages: list[PageFolder] = field(default_factory=list)
    entries: dict[Path, Entry] = field(default_factory=dict)  # by photo
    split_folders: dict[Path, Split] = field(default_factory=dict)  # directly in the root
    orphans: dict[Path, LabelFolder] = field(default_factory=dict)  # labels without a photo, and where each lies
    conflicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def split_of(self, files: list[Path]) -> dict[Path, Split | None]:
        """The split that each file's first folder names, or its second if the first is `images/` or the like."""
        firsts = {}
        for file in files:
            folders = file.parts[len(self.root.parts) : -1]
            firsts[file] = next((name for name in folders[:2] if name.lower() not in ROLE_FOLDERS), "")
        splits = name_splits(set(firsts.values()))
        return {file: splits.get(first) for file, first in firsts.items()}


def read_catalogue(root: Path, look_above: bool = True) -> Catalogue:
    """Finds and pairs the files below a folder, and decodes none.

    With `look_above`, a split's folder also gets the labels that were drawn for it in the set that holds it.
    """
    if not root.is_dir():
        raise CrypsisError(f"{root} is not a folder")
    catalogue = Catalogue(root)
    splits = name_splits(sorted(child.name for child in root.iterdir() if child.is_dir()))
    catalogue.split_folders = {root / name: split for name, split in splits.items()}
    catalogue.parts = [part for folder in (root, *catalogue.split_folders) if (part := find_paired(folder))]
    others = _other_images(catalogue)
    if not catalogue.parts and (part := find_side_by_side(root, others)):
        catalogue.parts, others = [part], []

    for part in catalogue.parts:
        _add_part(catalogue, part)
    catalogue.entries |= {photo: Entry(photo, name, None) for photo, name in distinct_names(root, others).items()}
    for photo, split in catalogue.split_of(list(catalogue.entries)).items():
        catalogue.entries[photo].split = split

    above = root.absolute().parent / LABEL_FOLDER
    if look_above and name_splits([root.absolute().name]) and above.is_dir():
        _add_page(catalogue, root, PageFolder(above, f"{root.absolute().name}/"))
    for holder, page in find_page_folders(root, list(catalogue.entries)).items():
        _add_page(catalogue, holder, page)
    return catalogue


def _other_images(catalogue: Catalogue) -> list[Path]:
    """The images outside the photo and label folders of the parts."""
    skip = [folder for part in catalogue.parts for folder in (part.folder, *part.not_photos)]
    files = files_below(catalogue.root, lambda _, error: catalogue.remarks.append(f"not read: {describe(error)}"), skip)
    return [file for file in files if file.suffix.lower() in PHOTO_SUFFIXES]


def _add_part(catalogue: Catalogue, part: Part) -> None:
    holder = part.folder.parent
    prefix = f"{holder.name}/" if holder in catalogue.split_folders and holder.name.lower() != "train" else ""
    for photo, name in distinct_names(part.folder, part.photos).items():
        catalogue.entries[photo] = Entry(photo, prefix + name, part)
    index = NameIndex(part.folder, part.photos)
    for labels in part.labels:
        pairing = pair_labels([index], {file: stem_in(labels.folder, file) for file in labels.files})
        for photo, label in _taken(catalogue, pairing, labels).items():
            catalogue.entries[photo].given[labels.kind] = label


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
            entry.drawn[kind] = label


def _taken(catalogue: Catalogue, pairing: Pairing, labels: LabelFolder) -> dict[Path, Label]:
    """The paired labels by photo. The rest go into the catalogue's faults."""
    catalogue.orphans |= dict.fromkeys(pairing.orphans, labels)
    catalogue.conflicts += pairing.conflicts
    catalogue.remarks += pairing.remarks
    return {photo: Label(path, labels.reader) for photo, path in pairing.labels.items()}
