"""`crypsis.evaluate`: maps are scored by their pixels, and an output folder of `predict` by its objects too."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crypsis.common.errors import CrypsisError
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import progress
from crypsis.data.folders import RUN_FILE
from crypsis.data.layouts.paired import MASK_FOLDERS
from crypsis.data.layouts.part import subfolders
from crypsis.evaluation.objects import ObjectScores, score_objects
from crypsis.evaluation.pairs import MAP_FOLDERS, Pair, Truth, find_truths, pair_by_name, pair_maps
from crypsis.evaluation.scoring import SetScores, score_pairs
from crypsis.results.as_labels import annotation_of
from crypsis.results.pictures import Kind
from crypsis.results.records import Result
from crypsis.results.store import Store


@dataclass(frozen=True)
class Evaluation:
    """The scores of one method on one set. At least one of the two is there."""

    maps: SetScores | None
    objects: ObjectScores | None

    @property
    def summary(self) -> dict[str, Any]:
        """All figures, as JSON can hold them."""
        of_objects = {"count": self.objects.photos} | self.objects.summary if self.objects else {}
        return (self.maps.summary if self.maps else {}) | of_objects


def evaluate(
    predictions: str | os.PathLike[str], masks: str | os.PathLike[str], stretch: bool = True, overlap: float = 0.5
) -> dict[str, Any]:
    """Scores predictions against the true labels of the same relative path and stem.

    Args:
        predictions: A folder of maps, or an output folder of `crypsis predict`.
        masks: A folder of masks, a data set in any format, or a label file.
        stretch: Whether each map is min-max stretched first, as in the field's papers.
        overlap: The IoU from which an object counts as found.

    Returns:
        `count` and the metrics of the maps. For an output folder also `objects`, and where the truth names kinds,
        `kinds` and `confusion`.
    """
    truths = find_truths(Path(masks))
    return _scored(Path(predictions), truths, _map_pairs(Path(predictions), truths), stretch, overlap).summary


def compare(methods: list[Path], sets: list[Path], stretch: bool, overlap: float) -> dict[tuple[str, str], Evaluation]:
    """Scores by method and set. Each method's folder has a subfolder named after each set, unless there is one set."""
    truths = {name: find_truths(folder) for name, folder in _named(sets).items()}
    folders = {
        (method, name): folder / name if len(sets) > 1 or (folder / name).is_dir() else folder
        for method, folder in _named(methods).items()
        for name in truths
    }
    pairs = {names: _map_pairs(folder, truths[names[1]]) for names, folder in folders.items()}  # faults show early
    return {
        names: _scored(folder, truths[names[1]], pairs[names], stretch, overlap) for names, folder in folders.items()
    }


def _named(folders: list[Path]) -> dict[str, Path]:
    """By folder name; `CAMO/GT` and `hitnet/probs` are named after their parents."""
    real = [folder.absolute() for folder in folders]
    names = [f.parent.name if f.name.lower() in (*MASK_FOLDERS, "probs") else f.name for f in real]
    if len(set(names)) < len(names):
        raise CrypsisError(f"methods and sets are named after their folders, and these repeat: {', '.join(names)}")
    return dict(zip(names, folders, strict=True))


def _map_pairs(predictions: Path, truths: list[Truth]) -> list[Pair]:
    """None for an output folder that saved no maps, or that is scored against boxes."""
    has_boxes = any(truth.has_boxes for truth in truths)
    if (predictions / RUN_FILE).is_file() and (has_boxes or not subfolders(predictions, MAP_FOLDERS)):
        return []
    return pair_maps(predictions, truths)


def _scored(predictions: Path, truths: list[Truth], pairs: list[Pair], stretch: bool, overlap: float) -> Evaluation:
    maps = score_pairs(pairs, stretch) if pairs else None
    is_output = (predictions / RUN_FILE).is_file()
    return Evaluation(maps, _object_scores(predictions, truths, overlap) if is_output else None)


def _object_scores(folder: Path, truths: list[Truth], overlap: float) -> ObjectScores:
    """Of the model's own objects at the folder's threshold, whatever a person has said of them since."""
    store = Store.open(folder)
    entries = store.sorted_entries()
    masks = [Path(path) for entry in entries for path in entry.pictures([Kind.MASKS])]  # saved or not
    by_mask = {pair.prediction: pair.truth for pair in pair_by_name(truths, Path(Kind.MASKS), masks, folder)}
    results = (record for record in store.predicted(entries) if isinstance(record, Result))
    paired = ((result, truth) for result in results if (truth := by_mask.get(Path(result.picture(Kind.MASKS) or ""))))

    def score(pair: tuple[Result, Truth]) -> ObjectScores:
        result, truth = pair
        predicted = annotation_of(result.at_threshold(store.settings.threshold))
        return score_objects(truth.read_objects(result.width, result.height), predicted.objects, overlap)

    total = ObjectScores(overlap)
    with progress("Scoring objects", len(truths)) as advance:
        for scores in threaded_map(score, paired):
            total.add(scores)
            advance(1)
    return total
