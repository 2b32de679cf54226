"""YOLO: a text file of boxes or polygons for each photo, and the names and splits in `data.yaml` or a list."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BeforeValidator

from crypsis.common.errors import CrypsisError
from crypsis.common.files import read_text
from crypsis.data.label_files.files import KindName, Labels, Schema, SetFiles, checked
from crypsis.data.labels.classes import kind_name
from crypsis.data.labels.drawings import Drawing, Polygon, Rectangle, Shape
from crypsis.data.layouts.splits import SPLIT_WORDS, Split, splits_among

NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
YAML_SUFFIXES = (".yaml", ".yml")
SLACK = 0.01  # by which a coordinate may leave 0 to 1, as in Ultralytics

Paths = Annotated[list[str], BeforeValidator(lambda paths: paths if isinstance(paths, list) else [paths])]


def _by_number(names: Any) -> Any:
    return dict(enumerate(names)) if isinstance(names, list) else names


class DataYaml(Schema):
    """A `data.yaml`. Each split is a list of folders and listings."""

    names: Annotated[dict[int, KindName], BeforeValidator(_by_number)]
    train: Paths = []
    val: Paths = []
    test: Paths = []
    kpt_shape: Any = None


@dataclass(frozen=True, eq=False)
class Description:
    """What a `data.yaml` or a list of names says of the labels below its folder."""

    file: Path
    names: dict[int, str]
    splits: dict[Split, list[str]] = field(default_factory=dict)  # folders and listings
    has_keypoints: bool = False  # they follow each box


def read(files: SetFiles) -> Labels:
    """The YOLO labels of a set: text files in a `labels/` folder, and those beside photos if the set names kinds."""
    labels = Labels()
    if files.chosen and not files.ending_in(*YAML_SUFFIXES):
        return labels
    descriptions = _descriptions(files, labels)
    if labels.faults:
        return labels
    labelled: dict[Description | None, set[Path]] = defaultdict(set)
    for path in files.others:
        if path.suffix.lower() != ".txt" or path.name.lower() in NAME_LISTS:
            continue
        description = next((descriptions[folder] for folder in path.parents if folder in descriptions), None)
        in_label_folder = "labels" in (folder.lower() for folder in path.parts[len(files.root.parts) : -1])
        if not (description or in_label_folder):
            continue
        name = files.index.own_name(path)
        photos = files.index.find(path, name)
        if photos or (in_label_folder and path.stem.lower() not in (*SPLIT_WORDS, "readme")):
            labelled[description].update(photos)
            with labels.noting_faults():
                labels.drawings.append(Drawing(path, (name,), _shapes(path, description)))
    for description, with_labels in labelled.items():
        if description:
            labels.kinds += [name for _, name in sorted(description.names.items())]
        if description and description.file.suffix.lower() in YAML_SUFFIXES:
            with labels.noting_faults():
                _add_splits_and_backgrounds(description, with_labels, files, labels)
    return labels


def _descriptions(files: SetFiles, labels: Labels) -> dict[Path, Description]:
    """By folder. `data.yaml` comes before other YAML files, and those before a list."""
    descriptions: dict[Path, Description] = {}
    for path in sorted(files.ending_in(*YAML_SUFFIXES), key=lambda path: path.stem not in ("data", "dataset")):
        with labels.noting_faults():
            if path.parent not in descriptions and (description := _read_yaml(path)):
                descriptions[path.parent] = description
    for path in files.others:
        if path.name.lower() in NAME_LISTS and not any(folder in descriptions for folder in path.parents):
            with labels.noting_faults():
                descriptions[path.parent] = _read_list(path)
    if not descriptions and splits_among([files.root.absolute().name]):  # one split of a set, given by itself
        above = files.root.absolute().parent
        for path in filter(Path.is_file, (above / name for name in ("data.yaml", *NAME_LISTS))):
            with labels.noting_faults():
                if description := _read_yaml(path) if path.suffix == ".yaml" else _read_list(path):
                    return {files.root: replace(description, splits={})}
    return descriptions


def _read_list(path: Path) -> Description:
    lines = enumerate(read_text(path).splitlines())
    return Description(path, {number: kind_name(line) for number, line in lines if line.strip()})


def _read_yaml(path: Path) -> Description | None:
    """None for YAML that describes no data set."""
    content = path.read_bytes()
    if b"names" not in content and path.stem != "data":
        return None
    try:
        parsed = yaml.load(content, yaml.BaseLoader)  # gives only text, so a kind called "no" stays that
    except (yaml.YAMLError, RecursionError) as error:
        raise CrypsisError(f"{path}: not YAML ({' '.join(str(error).split())})") from None
    if not isinstance(parsed, dict) or "names" not in parsed:
        return None
    data = checked(path, DataYaml, parsed)
    splits: dict[Split, list[str]] = {"test": data.test, "val": data.val, "train": data.train}
    return Description(path, data.names, splits, bool(data.kpt_shape))


def _shapes(path: Path, description: Description | None) -> tuple[Shape, ...]:
    lines = enumerate(read_text(path).splitlines(), 1)
    return tuple(_shape(path, f"line {number}", line.split(), description) for number, line in lines if line.strip())


def _shape(path: Path, place: str, words: list[str], description: Description | None) -> Shape:
    where = f"{path}, {place}"
    try:
        number, *values = map(float, words)
    except ValueError as error:
        raise CrypsisError(f"{where}: expected a class and coordinates, all numbers ({error})") from None
    has_track = len(values) == 5 and words[-1].isdecimal()  # CVAT adds its number
    if has_track or (description and description.has_keypoints):
        values = values[:4]
    if len(values) < 4 or len(values) % 2:
        raise CrypsisError(f"{where}: {len(values)} coordinates, but a box has 4, and a polygon 2 for each point")
    if not all(-SLACK <= value <= 1 + SLACK for value in values):
        raise CrypsisError(f"{where}: coordinates must be shares of the photo's width and height, from 0 to 1")
    if not number.is_integer() or number < 0 or (description and int(number) not in description.names):
        named = f"named in {description.file}" if description else "a whole number from 0"
        raise CrypsisError(f"{where}: the class {words[0]} is not {named}")
    kind = description.names[int(number)] if description else str(int(number))
    if len(values) > 4:
        return Shape((Polygon(tuple(values), relative=True),), kind, place)
    x, y, width, height = values
    return Shape((Rectangle(x - width / 2, y - height / 2, x + width / 2, y + height / 2, relative=True),), kind, place)


def _add_splits_and_backgrounds(description: Description, labelled: set[Path], files: SetFiles, labels: Labels) -> None:
    """With a `data.yaml`, a photo without a label file is an empty scene, unless its whole split has no labels."""
    in_split = {
        split: [photo for entry in entries for photo in _photos_of(entry, description.file, files)]
        for split, entries in description.splits.items()
    }
    # Ultralytics demands a val, so sets without one name their training photos again.
    training = set(in_split.get("train", ()))
    in_split |= {split: [] for split in ("val", "test") if training and training <= set(in_split[split])}
    for split, photos in in_split.items():
        labels.photo_splits |= {photo: split for photo in photos if photo not in labels.photo_splits}
    folders = {photo.parent for photo in labelled}
    groups = [*in_split.values(), [photo for photo in files.photos if photo.parent in folders]]
    backgrounds = {photo for group in groups if labelled.intersection(group) for photo in group} - labelled
    scope = files.index.scope(description.file)
    labels.drawings += [
        Drawing(description.file, (photo.relative_to(scope).as_posix(),)) for photo in sorted(backgrounds)
    ]
    if backgrounds:
        labels.remarks.append(
            f"{description.file}: {len(backgrounds)} photos have no label file, such as {min(backgrounds)}; "
            "as in YOLO, they count as empty scenes"
        )


def _photos_of(entry: str, file: Path, files: SetFiles) -> list[Path]:
    """The photos in a folder or listing. Its path may be of another machine, so the longest end that exists counts."""
    steps = [step for step in posixpath.normpath(entry.replace("\\", "/")).split("/") if step not in ("", "..")]
    for start in range(len(steps) if entry else 0):
        place = file.parent.joinpath(*steps[start:])
        if photos := files.index.below(place):
            return photos
        if place.suffix == ".txt" and place in files.others:
            lines = (line.strip() for line in read_text(place).splitlines() if line.strip())
            return [photo for line in lines for photo in files.index.find(file, line)[:1]]
    return []
