"""The names that a set gives to the values or colours of its masks."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import read_text
from crypsis.common.words import normal
from crypsis.data.labels.objects import LabelledObject, connected_pieces
from crypsis.data.labels.pixels import BLACK, VOC_BORDER, Colour, colour_name, read_pixels
from crypsis.data.photos import opened, upright

NO_KIND = "object"  # the one name in a set that has no kinds, where its format demands a name
BORDER = 255  # the value of what is unlabelled, unless the table names it
NO_CLASS, UNKNOWN = -1, -2  # among class numbers: unlabelled, and not in the table


def kind_name(text: str) -> str:
    """A kind's name on one line and in one Unicode form, so that it is the same from every file."""
    return " ".join(normal(text).split())


def voc_colour(value: int) -> Colour:
    """The colour of a value in Pascal VOC's palette, which deals the value's bits out to the channels."""
    red, green, blue = (sum((value >> (3 * bit + shift) & 1) << (7 - bit) for bit in range(3)) for shift in range(3))
    return red, green, blue


@dataclass(frozen=True)
class ClassTable:
    """The classes of a set of masks. Class 0 is the background, whatever it is called."""

    file: Path
    names: dict[int, str]  # by value
    colours: dict[Colour, int] = field(default_factory=dict)  # values, if the table gives colours

    @property
    def kinds(self) -> list[str]:
        """The names of the objects' classes, each once."""
        return list(dict.fromkeys(name for value, name in sorted(self.names.items()) if value))

    def classes_in(self, path: Path) -> np.ndarray | None:
        """The class of each pixel as H×W int32, with `NO_CLASS` and `UNKNOWN`; None if compression changed them."""
        stored = self._stored(path)
        if stored is None:
            return None
        if stored.ndim == 3:
            by_colour = self.colours or {voc_colour(value): value for value in (0, *self.names)}
            lookup = {_packed(colour): value for colour, value in ({VOC_BORDER: NO_CLASS} | by_colour).items()}
            stored = stored.astype(np.int32) @ np.array([65536, 256, 1], np.int32)
        else:
            lookup = {BORDER: NO_CLASS} | {value: value for value in (0, *self.names)}
            greys = {colour[0]: value for colour, value in self.colours.items() if len(set(colour)) == 1}
            if greys and set(np.unique(stored).tolist()) <= greys.keys():  # colours that all happen to be grey
                lookup = greys
        if stored.dtype == np.uint8:
            return np.array([lookup.get(value, UNKNOWN) for value in range(256)], np.int32)[stored]
        distinct = np.unique(stored)
        classes = np.array([lookup.get(value, UNKNOWN) for value in distinct.tolist()], np.int32)
        return classes[np.searchsorted(distinct, stored)]

    def objects_among(self, classes: np.ndarray) -> list[LabelledObject]:
        """The connected pieces of each class in what `classes_in` gave."""
        present = np.unique(classes[classes > 0]).tolist()
        return [piece for value in present for piece in connected_pieces(classes == value, self.names[value])]

    def unknown_in(self, path: Path, unknown: np.ndarray) -> CrypsisError:
        """The error for a mask in which the H×W bool pixels `unknown` have no name."""
        stored = self._stored(path)
        assert stored is not None
        y, x = np.unravel_index(unknown.argmax(), unknown.shape)
        if stored.ndim == 3:
            what = f"colour {colour_name(tuple(stored[y, x].tolist()))}"
            fix = "name each colour in a labelmap.txt, on a line such as crack:255,0,0"
        else:
            what, fix = f"value {stored[y, x]}", f"it names the values up to {max(self.names)}, from 0, the background"
        return CrypsisError(f"{path}: the {what} at x = {x}, y = {y} is no kind in {self.file}; {fix}")

    def _stored(self, path: Path) -> np.ndarray | None:
        """Values or RGB colours. A palette's indices are the values, unless an editor has numbered the colours."""
        if path.suffix.lower() == ".png":
            with opened(path) as file:
                if file.mode == "P":
                    image = upright(file)
                    entries = image.getpalette() or []
                    used = {
                        index: tuple(entries[3 * index : 3 * index + 3])
                        for index in np.flatnonzero(image.histogram()).tolist()
                    }
                    named = set(used.values()) <= {*self.colours, VOC_BORDER} and len(set(used.values())) == len(used)
                    renumbered = BLACK in used.values() and tuple(entries[:3]) != BLACK
                    return np.asarray(image.convert("RGB") if named or renumbered else image)
        pixels = read_pixels(path)
        return None if pixels.lossy or pixels.taken_from else pixels.values


def _packed(colour: Colour) -> int:
    return colour[0] << 16 | colour[1] << 8 | colour[2]


def _from_names(file: Path, lines: list[str]) -> ClassTable:
    """A name a line, from value 0."""
    return ClassTable(file, {value: kind_name(line) for value, line in enumerate(lines) if line.strip()})


def _from_label_map(file: Path, lines: list[str]) -> ClassTable:
    """CVAT's `name:red,green,blue:parts:actions`. Where no line names the background, it is black."""
    rows = []
    for number, line in enumerate(lines, 1):
        if line.strip() and not line.startswith("#"):
            name, colour, *_ = (*line.split(":"), "")
            channels = _numbers(file, number, colour.split(",")) if colour.strip() else []
            if len(channels) not in (0, 3):
                raise CrypsisError(f"{file}, line {number}: expected a name and its colour, as in crack:255,0,0")
            rows.append((kind_name(name), channels))
    backgrounds = [row for row in rows if row[0].strip("_").lower() == "background"]
    backgrounds += [row for row in rows if row[1] == [0, 0, 0]]
    background = backgrounds[0] if backgrounds else ("background", [0, 0, 0])
    rows = [background, *(row for row in rows if row is not background)]
    colours = {(*channels,) or voc_colour(value): value for value, (_, channels) in enumerate(rows)}
    names = {value: name for value, (name, _) in enumerate(rows)}
    return ClassTable(file, names, {(red, green, blue): value for (red, green, blue), value in colours.items()})


def _from_csv(file: Path, lines: list[str]) -> ClassTable:
    """Roboflow's `Pixel Value, Class`, below that heading."""
    rows = [(number, row) for number, row in enumerate(csv.reader(lines[1:], skipinitialspace=True), 2) if row]
    return ClassTable(file, {_numbers(file, number, row[:1])[0]: kind_name(",".join(row[1:])) for number, row in rows})


def _numbers(file: Path, line: int, texts: list[str]) -> list[int]:
    if not all(text.strip().isdecimal() and len(text) < 10 for text in texts):
        raise CrypsisError(f"{file}, line {line}: expected whole numbers, not {','.join(texts)}")
    return [int(text) for text in texts]


TABLES: dict[str, Callable[[Path, list[str]], ClassTable]] = {
    "labelmap.txt": _from_label_map,
    "classes.txt": _from_names,
    "class_names.txt": _from_names,
    "_classes.csv": _from_csv,
}


def find_class_table(folders: Iterable[Path]) -> ClassTable | None:
    """The first table in these folders, if it names a kind."""
    for folder in folders:
        for name, parse in TABLES.items():
            if (file := folder / name).is_file():
                table = parse(file, read_text(file).splitlines())
                return table if table.kinds not in ([], [NO_KIND]) else None
    return None
