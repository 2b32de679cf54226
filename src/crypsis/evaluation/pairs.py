"""Finding the true labels in a folder, and the prediction for each."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.progress import note
from crypsis.data.catalogue import LABEL_FILE_SUFFIXES, Catalogue, Entry, Label, read_catalogue
from crypsis.data.datasets import Example, arrange
from crypsis.data.labels import MaskSet
from crypsis.data.labels.drawings import DrawingReader
from crypsis.data.labels.objects import Annotation
from crypsis.data.layouts.paired import find_label_folder
from crypsis.data.layouts.pairing import Fit, Match, NameIndex
from crypsis.data.layouts.part import images_below, label_folder, path_in, stem_in, subfolders
from crypsis.data.photos import PHOTO_SUFFIXES

MAP_FOLDERS = ("probs", "masks")  # in the output of `predict`; the first that is there is scored


@dataclass(frozen=True)
class Truth:
    """The true masks or boxes of one photo."""

    name: str
    label: Label = field(compare=False)
    map_stems: tuple[str, ...]  # what its map may be called, the surest first
    example: Example | None = field(default=None, compare=False)  # None if the photo is not at hand

    @property
    def place(self) -> str:
        """Where the label is, for a message."""
        reader = self.label.reader
        return f"{reader.drawing.where} ({self.name})" if isinstance(reader, DrawingReader) else str(self.label.path)

    @property
    def has_boxes(self) -> bool:
        """Whether any of its objects has no outline."""
        return isinstance(self.label.reader, DrawingReader) and self.label.reader.drawing.has_boxes

    def read_objects(self, width: int, height: int) -> Annotation:
        """Its objects, at the size of a prediction."""
        example = self.example or Example(self.name, self.label.path, "mask", self.label)
        return example.read_objects((width, height))


@dataclass(frozen=True)
class Pair:
    """A true mask and the map that is scored against it."""

    truth: Truth
    prediction: Path


def pair_maps(predictions: Path, truths: list[Truth]) -> list[Pair]:
    """Pairs every mask with its map: in a folder of maps, in the output of `predict`, or one file with the other."""
    if boxed := [truth.place for truth in truths if truth.has_boxes]:
        raise CrypsisError(
            f"maps cannot be scored against boxes, such as {boxed[0]}; give the output folder of crypsis predict"
        )
    if predictions.is_file() and len(truths) == 1:
        return [Pair(truths[0], predictions)]
    if not predictions.is_dir():
        raise CrypsisError(f"{predictions} is not a folder")
    folder = next(iter(subfolders(predictions, MAP_FOLDERS)), predictions)
    maps = images_below(folder)
    pairs = pair_by_name(truths, folder, maps, predictions)
    if spare := sorted(map(str, set(maps) - {one.prediction for one in pairs})):
        note(f"{len(spare)} predictions have no mask, and are not scored:{name_some(spare, 50)}")
    return pairs


def pair_by_name(truths: list[Truth], folder: Path, maps: list[Path], predictions: Path) -> list[Pair]:
    """Pairs every truth with one of the paths `maps` below `folder`. `predictions` is only named in messages."""
    index = NameIndex(folder, maps)
    matches = {truth: _best_match(index, truth) for truth in truths}
    if doubled := next((match.files for match in matches.values() if len(match.files) > 1), None):
        raise CrypsisError(f"{doubled[0]} and {doubled[1]} have the same stem, so pairing is ambiguous; rename one")

    # A map serves one mask alone: the only one that it fits, or the only one that it fits exactly.
    claims = Counter(file for match in matches.values() for file in match.files)
    exact = Counter(file for match in matches.values() if match.fit <= Fit.STEM for file in match.files)
    pairs = [
        Pair(truth, file)
        for truth, match in matches.items()
        for file in match.files
        if claims[file] == 1 or (match.fit <= Fit.STEM and exact[file] == 1)
    ]
    paired = {one.truth for one in pairs}
    if missing := [truth.place for truth in truths if truth not in paired]:
        raise CrypsisError(f"{predictions} has no prediction for {len(missing)} masks:{name_some(missing, 50)}")
    return pairs


def _best_match(index: NameIndex, truth: Truth) -> Match:
    matches = [match for stem in truth.map_stems if (match := index.find(stem)).files]
    return min(matches, key=lambda match: match.fit > Fit.STEM, default=Match([], Fit.OTHER_WORD))


def find_truths(folder: Path) -> list[Truth]:
    """The masks and boxes in a folder or file. Of a data set with splits, those of `test`, or else of `val`."""
    if folder.is_file() and folder.suffix.lower() not in LABEL_FILE_SUFFIXES:
        return [Truth(folder.stem, Label(folder, MaskSet(folder, [folder])), (folder.stem,))]
    catalogue = read_catalogue(folder)
    catalogue.refuse_faults()
    truths = _truths_of_set(catalogue)
    inner = find_label_folder(catalogue.root, "masks")
    are_without_photos = not catalogue.parts and not truths and (inner or not catalogue.pages)
    if folder.is_dir() and are_without_photos:
        labels = label_folder("masks", inner or folder)
        stems = {file: stem_in(labels.folder, file) for file in labels.files}
        truths = [Truth(stem, Label(file, labels.reader), (stem,)) for file, stem in stems.items()]
    if not truths:
        raise CrypsisError(f"{folder} holds no masks")
    by_name: dict[str, Truth] = {}
    for truth in truths:
        if (first := by_name.setdefault(truth.name, truth)) is not truth:
            raise CrypsisError(
                f"{first.place} and {truth.place} have the same stem, so pairing is ambiguous; rename one"
            )
    return truths


def _truths_of_set(catalogue: Catalogue) -> list[Truth]:
    if not catalogue.parts and not catalogue.pages:
        return _homeless_truths(catalogue, None)
    dataset = arrange(catalogue, "shapes")
    split = "test" if dataset.test else "val" if dataset.validation else None
    examples = dataset.test or dataset.validation or dataset.examples + dataset.outside
    if split:
        note(f"{catalogue.root} has splits; only the {len(examples)} masks of its {split} photos are scored")
    if unmarked := [example.place for example in examples if example.kind == "present"]:
        note(f"{len(unmarked)} labels name a kind but give no shape, and are not scored:{name_some(unmarked)}")
    truths = [
        Truth(example.name, example.source, _map_stems(catalogue.root, catalogue.entries[example.photo]), example)
        for example in examples
        if example.source and example.kind != "present"
    ]
    # A mask counts even where its photo is gone, or a set would be scored in part as if whole.
    for path, its_split in catalogue.split_of(list(catalogue.orphans)).items():
        labels = catalogue.orphans[path]
        if labels.kind == "masks" and split in (None, its_split):
            stem = stem_in(labels.folder, path)
            truths.append(Truth(stem, Label(path, labels.reader), (stem,)))
    return truths + _homeless_truths(catalogue, split)


def _homeless_truths(catalogue: Catalogue, split: str | None) -> list[Truth]:
    """The entries of label files whose photo is gone. Those that state its size can be drawn without it."""
    by_folder = catalogue.split_of([reader.drawing.file for reader in catalogue.homeless])
    truths = []
    for reader in catalogue.homeless:
        file, names = reader.drawing.file, reader.drawing.names
        if split in (None, catalogue.file_splits.get(file, by_folder[file])) and not reader.drawing.unmarked:
            paths = (PureWindowsPath(name) for name in names)  # which takes either slash
            ends = ["/".join(path.parts[start:]) for path in paths for start in range(len(path.parts))]
            stems = [end.rpartition(".")[0] if Path(end).suffix.lower() in PHOTO_SUFFIXES else end for end in ends]
            truths.append(Truth(next(iter(stems), reader.drawing.where), Label(file, reader), (*ends, *stems)))
    return truths


def _map_stems(root: Path, entry: Entry) -> tuple[str, ...]:
    """`predict` may have been given the set, a split, or a photo folder. It keeps the suffix where stems repeat."""
    depth = len(root.parts)
    if entry.part and entry.part.folder != root:
        deepest = len(entry.part.folder.parts) + (entry.split is not None and entry.part.folder.parent == root)
    else:
        deepest = depth + (entry.split is not None)
    folders = [Path(*entry.photo.parts[:length]) for length in range(depth, deepest + 1)]
    stems = [name(folder, entry.photo) for folder in folders for name in (path_in, stem_in)]
    return tuple(dict.fromkeys([*stems, entry.name]))
