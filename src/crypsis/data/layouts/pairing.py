"""Which label belongs to which photo. Names decide, and never the order of files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.words import normal
from crypsis.data.layouts.part import path_in, stem_in
from crypsis.data.photos import photo_size

LABEL_WORDS = "masks?|gt|groundtruth|ground_truth|labels?|seg|segmentation|anno|annotation|scribbles?"
PHOTO_WORDS = "img|image|photo|rgb"


def _at_either_end(words: str) -> re.Pattern[str]:
    return re.compile(rf"[-_. ](?:{words})$|^(?:{words})(?:[-_. ]|(?=\d))", re.IGNORECASE)


LABEL_WORD, PHOTO_WORD = _at_either_end(LABEL_WORDS), _at_either_end(PHOTO_WORDS)


class Fit(IntEnum):
    """How closely a name fits a file. The closest is the lowest."""

    FULL_NAME = 0
    STEM = 1
    OTHER_CASE = 2
    OTHER_WORD = 3  # such as a_mask for a


@dataclass(frozen=True)
class Match:
    """The files that fit a name best; none if no file does."""

    files: list[Path]
    fit: Fit


def has_label_word(stem: str) -> bool:
    """Whether a file is named like `a_mask` or `gt-a`."""
    return bool(LABEL_WORD.search(stem.rpartition("/")[2]))


def _without(word: re.Pattern[str], stem: str) -> str:
    parent, slash, name = stem.casefold().rpartition("/")
    return parent + slash + word.sub("", name, count=1)


class NameIndex:
    """The files below a folder, to be looked up by the stem of a partner."""

    def __init__(self, folder: Path, files: Iterable[Path]) -> None:
        self._tables: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for file in files:
            stem, full_name = stem_in(folder, file), path_in(folder, file)
            keys = {"stem": stem, "full": full_name, "folded": stem.casefold(), "folded full": full_name.casefold()}
            keys["bare"] = _without(PHOTO_WORD, stem)
            if has_label_word(stem):
                keys["unworded"] = _without(LABEL_WORD, stem)
            for table, key in keys.items():
                self._tables[table][key].append(file)

    def find(self, stem: str) -> Match:
        """`stem` is the partner's relative path without its suffix, such as `night/a`, `a.jpg` or `a_mask`."""
        unworded = _without(LABEL_WORD, stem)
        tries = [
            ("stem", stem, Fit.STEM),
            ("full", stem, Fit.FULL_NAME),
            ("folded", stem.casefold(), Fit.OTHER_CASE),
            ("folded full", stem.casefold(), Fit.OTHER_CASE),
        ]
        if has_label_word(stem):
            tries += [(table, unworded, Fit.OTHER_WORD) for table in ("folded", "folded full", "bare")]
        for table, key, fit in [*tries, ("unworded", unworded, Fit.OTHER_WORD)]:
            if files := self._tables[table].get(key):
                return Match(files, fit)
        return Match([], Fit.OTHER_WORD)


@dataclass
class Pairing:
    """The outcome of pairing one folder of labels."""

    labels: dict[Path, Path] = field(default_factory=dict)  # by photo
    orphans: list[Path] = field(default_factory=list)  # labels without a photo of their own
    conflicts: list[str] = field(default_factory=list)  # a line for each pair that cannot be told
    remarks: list[str] = field(default_factory=list)  # why a label with a fitting name is an orphan


def pair_labels(
    indexes: list[NameIndex], labels: dict[Path, str], recorded_owner: Callable[[str], str | None] = lambda stem: None
) -> Pairing:
    """Pairs labels, given with their stems, with the photos of the first index that knows each.

    `recorded_owner` gives the file name of the photo that a stem's label was drawn on, if that is known.
    """
    pairing = Pairing()
    claims: dict[Path, dict[Fit, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for label, stem in labels.items():
        match = next((match for index in indexes if (match := index.find(stem)).files), None)
        if match is None:
            pairing.orphans.append(label)
            continue
        photos = match.files
        if recorded := recorded_owner(stem):
            photos = [photo for photo in photos if normal(photo.name).casefold() == normal(recorded).casefold()]
        if not photos:
            pairing.orphans.append(label)
            pairing.remarks.append(
                f"{label} was drawn on {recorded}, which is gone; if you converted that to {match.files[0].name}, "
                "delete the folder owners/ beside the labels"
            )
            continue
        photos = photos if len(photos) == 1 else _likely_owners(label, photos)
        if len(photos) == 1:
            claims[photos[0]][match.fit].append(label)
        else:
            pairing.conflicts.append(
                f"{label} may belong to {' or '.join(photo.name for photo in photos)}, which have the same stem; "
                f"name it after its photo, such as {photos[0].name}{label.suffix}"
            )
    for photo, by_fit in claims.items():
        closest, *further = (by_fit[fit] for fit in sorted(by_fit))
        pairing.orphans += [label for group in further for label in group]
        if len(closest) == 1:
            pairing.labels[photo] = closest[0]
        else:
            pairing.conflicts.append(f"{closest[0]} and {closest[1]} are both labels of {photo.name}; remove one")
    return pairing


def _likely_owners(label: Path, photos: list[Path]) -> list[Path]:
    """Of photos with one stem: those of the label's size, else those that came before it."""
    size = _sides(label)
    tests: list[Callable[[Path], bool]] = [
        lambda photo: _sides(photo) == size,
        lambda photo: photo.stat().st_mtime_ns <= label.stat().st_mtime_ns,
        lambda photo: photo.stat().st_ctime_ns <= label.stat().st_ctime_ns,  # a photo that is copied in keeps its mtime
    ]
    for test in tests:
        photos = [photo for photo in photos if test(photo)] or photos
    return photos


def _sides(file: Path) -> list[int]:
    try:
        return sorted(photo_size(file))  # the header does not know of EXIF rotation
    except CrypsisError:
        return []
