"""Finding the true masks in a folder, and the prediction map for each."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.progress import note
from crypsis.data.catalogue import Catalogue, Entry, read_catalogue
from crypsis.data.datasets import arrange
from crypsis.data.labels import MaskSet
from crypsis.data.layouts.paired import find_label_folder
from crypsis.data.layouts.pairing import Fit, Match, NameIndex
from crypsis.data.layouts.part import Reader, images_below, label_folder, path_in, stem_in, subfolders


@dataclass(frozen=True)
class Truth:
    """A true mask."""

    name: str
    path: Path
    masks: MaskSet
    map_stems: tuple[str, ...]  # what its map may be called, the surest first


@dataclass(frozen=True)
class Pair:
    """A true mask and the map that is scored against it."""

    truth: Truth
    prediction: Path


def pair(predictions: Path, masks: Path) -> list[Pair]:
    """Pairs every mask with its map. Each folder may also be the one above: the output of `predict`, or a data set."""
    if predictions.is_file() and masks.is_file():
        return [Pair(Truth(masks.stem, masks, MaskSet(masks, [masks]), ()), predictions)]
    if not predictions.is_dir():
        raise CrypsisError(f"{predictions} is not a folder")
    truths = find_truths(masks)
    folder = next(iter(subfolders(predictions, ("probs", "masks"))), predictions)
    maps = images_below(folder)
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
    if missing := [str(truth.path) for truth in truths if truth not in paired]:
        raise CrypsisError(f"{predictions} has no prediction for {len(missing)} masks:{name_some(missing, 50)}")
    if spare := [str(path) for path in maps if path not in claims]:
        note(f"{len(spare)} predictions have no mask, and are not scored:{name_some(spare, 50)}")
    return pairs


def _best_match(index: NameIndex, truth: Truth) -> Match:
    matches = [match for stem in truth.map_stems if (match := index.find(stem)).files]
    return min(matches, key=lambda match: match.fit > Fit.STEM, default=Match([], Fit.OTHER_WORD))


def find_truths(folder: Path) -> list[Truth]:
    """The masks in a folder. Of a data set with splits, those of `test`, or else of `val`."""
    catalogue = read_catalogue(folder)
    truths = _truths_of_set(catalogue) if catalogue.parts or catalogue.pages else []
    inner = find_label_folder(folder, "masks")
    if not catalogue.parts and not truths and (inner or not catalogue.pages):  # masks without their photos
        labels = label_folder("masks", inner or folder)
        stems = {file: stem_in(labels.folder, file) for file in labels.files}
        truths = [_truth(stem, file, labels.reader, [stem]) for file, stem in stems.items()]
    if not truths:
        raise CrypsisError(f"{folder} holds no masks")
    by_name: dict[str, Truth] = {}
    for truth in truths:
        if (first := by_name.setdefault(truth.name, truth)) != truth:
            raise CrypsisError(f"{first.path} and {truth.path} have the same stem, so pairing is ambiguous; rename one")
    return truths


def _truth(name: str, path: Path, reader: Reader | None, map_stems: list[str]) -> Truth:
    assert isinstance(reader, MaskSet)
    return Truth(name, path, reader, tuple(dict.fromkeys(map_stems)))


def _truths_of_set(catalogue: Catalogue) -> list[Truth]:
    if catalogue.conflicts:
        raise CrypsisError(f"{catalogue.root}: pairing is ambiguous:{name_some(catalogue.conflicts, 50)}")
    dataset = arrange(catalogue, "masks")
    split = "test" if dataset.test else "val" if dataset.validation else None
    examples = dataset.test or dataset.validation or dataset.examples + dataset.outside
    if split:
        note(f"{catalogue.root} has splits; only the {len(examples)} masks of its {split} photos are scored")
    truths = [
        _truth(
            example.name, example.label, example.reader, _map_stems(catalogue.root, catalogue.entries[example.photo])
        )
        for example in examples
        if example.label
    ]
    # A mask counts even where its photo is gone, or a set would be scored in part as if whole.
    for path, its_split in catalogue.split_of(list(catalogue.orphans)).items():
        labels = catalogue.orphans[path]
        if labels.kind == "masks" and split in (None, its_split):
            stem = stem_in(labels.folder, path)
            truths.append(_truth(stem, path, labels.reader, [stem]))
    return truths


def _map_stems(root: Path, entry: Entry) -> list[str]:
    """`predict` may have been given the set, a split, or a photo folder. It keeps the suffix where stems repeat."""
    depth = len(root.parts)
    if entry.part and entry.part.folder != root:
        deepest = len(entry.part.folder.parts) + (entry.split is not None and entry.part.folder.parent == root)
    else:
        deepest = depth + (entry.split is not None)
    folders = [Path(*entry.photo.parts[:length]) for length in range(depth, deepest + 1)]
    stems = [name(folder, entry.photo) for folder in folders for name in (path_in, stem_in)]
    return [*stems, entry.name]
