"""The label files of a set in every format, paired with their photos."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from crypsis.data.label_files.files import Labels, SetFiles
from crypsis.data.label_files.registry import FORMATS
from crypsis.data.labels.classes import NO_KIND
from crypsis.data.labels.drawings import Drawing, DrawingReader
from crypsis.data.layouts.splits import Split, splits_among

HELD_OUT_FIRST: tuple[Split, ...] = ("test", "val", "train")


@dataclass
class LabelFiles:
    """What the label files of a set say."""

    readers: dict[Path, DrawingReader] = field(default_factory=dict)  # by photo
    homeless: list[DrawingReader] = field(default_factory=list)  # labels whose photo is missing
    splits: dict[Path, Split] = field(default_factory=dict)  # by photo
    file_splits: dict[Path, Split] = field(default_factory=dict)  # of the label files that are for one split
    kinds: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def read_label_files(files: SetFiles) -> LabelFiles:
    """Reads every format. Each fault is kept for the caller to report."""
    found = LabelFiles()
    unused: Counter[tuple[str, str]] = Counter()
    for name, read in FORMATS.items():
        labels = _with_all_kinds(read(files))
        found.kinds = list(dict.fromkeys(found.kinds + labels.kinds))
        found.faults += labels.faults
        found.remarks += labels.remarks
        found.splits |= labels.photo_splits
        found.file_splits |= labels.file_splits
        for photo, drawing in _paired(name, labels, files, found).items():
            reader = DrawingReader(drawing, name, photo)
            if other := found.readers.get(photo):
                reader, other = sorted((other, reader), key=lambda one: _vagueness(one.drawing))
                unused[other.format, reader.format] += 1
            found.readers[photo] = reader
    for (loser, winner), count in unused.items():
        found.remarks.append(f"{files.root}: {count} {loser} labels are not used, as their photos have {winner} labels")
    return found


def _vagueness(drawing: Drawing) -> tuple[bool, bool, bool]:
    """Outlines say most, then boxes. A YOLO photo without a file has no shapes, but may have them in another format."""
    is_implied = drawing.file.suffix.lower() in (".yaml", ".yml")
    return is_implied, drawing.unmarked, drawing.has_boxes


def _with_all_kinds(labels: Labels) -> Labels:
    """Kinds that the files use but do not list follow by name. One kind with a name that says nothing is none."""
    used = {shape.kind for drawing in labels.drawings for shape in drawing.shapes if shape.kind}
    kinds = list(dict.fromkeys(labels.kinds + sorted(used)))
    if kinds not in ([NO_KIND], ["0"]):
        return replace(labels, kinds=kinds)
    drawings = [
        replace(drawing, shapes=tuple(replace(shape, kind=None) for shape in drawing.shapes))
        for drawing in labels.drawings
    ]
    return replace(labels, kinds=[], drawings=drawings)


def _paired(name: str, labels: Labels, files: SetFiles, found: LabelFiles) -> dict[Path, Drawing]:
    """One format's drawings by photo. Those without exactly one photo go into `found`."""
    paired: dict[Path, Drawing] = {}
    for drawing in labels.drawings:
        split = labels.file_splits.get(drawing.file)
        photos = _photos_for(drawing, split, files)
        if not photos:
            found.homeless.append(DrawingReader(drawing, name, None))
        elif len(photos) > 1:
            found.conflicts.append(f"{drawing.where}: {drawing.names[0]} may be {photos[0]} or {photos[1]}")
        elif (first := paired.setdefault(photos[0], drawing)).shapes != drawing.shapes:
            found.conflicts.append(
                f"{first.where} and {drawing.where} are both labels of {photos[0]}; remove one, or give the label "
                "file in place of its folder"
            )
        elif split:
            found.splits[photos[0]] = min(split, found.splits.get(photos[0], split), key=HELD_OUT_FIRST.index)
    return paired


def _photos_for(drawing: Drawing, split: Split | None, files: SetFiles) -> list[Path]:
    """The photos that a drawing may be of. Of several, a file means that in the folder of its own split or name."""
    fitting: list[Path] = []
    for name in drawing.names:
        photos = files.index.find(drawing.file, name)
        if len(photos) > 1:
            by_folder = [photo for photo in photos if photo.parent.name.casefold() in drawing.file.stem.casefold()]
            by_split = [photo for photo in photos if split in splits_among(photo.parts[len(files.root.parts) : -1])]
            photos = by_split or by_folder or photos
        if len(photos) == 1:
            return photos
        fitting = fitting or photos
    return fitting
