"""Scores by object: which true ones were found, which predicted ones are false, and whether their kinds are right."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from crypsis.data.labels.classes import NO_KIND
from crypsis.data.labels.objects import Annotation, LabelledObject, joined, painted

SPECK = 0.01  # of the largest piece of its kind in a mask: a smaller piece is not missed


class Outcome(NamedTuple):
    """The kinds of a true and a predicted object that match. None stands for the partner of a missed or false one."""

    true: str | None
    predicted: str | None


@dataclass
class ObjectScores:
    """The objects of some photos, counted. Objects without a kind count as the kind `object`."""

    overlap: float  # the IoU from which two objects match
    photos: int = 0
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    empty_photos: int = 0
    empty_marked: int = 0
    ious: list[float] = field(default_factory=list)  # of each photo with outlined objects
    kind_ious: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))  # of each photo with that kind

    def add(self, other: "ObjectScores") -> None:
        """Counts more photos."""
        self.photos += other.photos
        self.outcomes += other.outcomes
        self.empty_photos += other.empty_photos
        self.empty_marked += other.empty_marked
        self.ious += other.ious
        for kind, ious in other.kind_ious.items():
            self.kind_ious[kind] += ious

    @property
    def true_kinds(self) -> list[str]:
        """The kinds of the true objects, by name."""
        return sorted({outcome.true for outcome in self.outcomes if outcome.true})

    @property
    def predicted_kinds(self) -> list[str]:
        """The kinds of the predicted objects, by name."""
        return sorted({outcome.predicted for outcome in self.outcomes if outcome.predicted})

    @property
    def has_kinds(self) -> bool:
        """Whether the truth names any kind."""
        return self.true_kinds not in ([], [NO_KIND])

    @property
    def names_kinds(self) -> bool:
        """Whether both the truth and the predictions name kinds, so that these can be right or wrong."""
        return self.has_kinds and self.predicted_kinds not in ([], [NO_KIND])

    def overall(self) -> dict[str, Any]:
        """The figures of all objects, whatever their kinds. A share of nothing is None."""
        true = sum(count for outcome, count in self.outcomes.items() if outcome.true)
        predicted = sum(count for outcome, count in self.outcomes.items() if outcome.predicted)
        found = sum(count for outcome, count in self.outcomes.items() if all(outcome))
        right = sum(self.outcomes[Outcome(kind, kind)] for kind in self.true_kinds)
        return {
            "true": true,
            "predicted": predicted,
            "found": found,
            "precision": _share(found, predicted),
            "recall": _share(found, true),
            "kind_accuracy": _share(right, found) if self.names_kinds else None,
            "iou": fmean(self.ious) if self.ious else None,
            "empty_photos": self.empty_photos,
            "empty_marked": self.empty_marked,
        }

    def by_kind(self) -> dict[str, dict[str, Any]]:
        """The figures of each kind. Precision and recall count an object only if its kind is right too."""
        figures = {}
        for kind in sorted({*self.true_kinds, *(self.predicted_kinds if self.names_kinds else ())}):
            true = sum(count for outcome, count in self.outcomes.items() if outcome.true == kind)
            predicted = sum(count for outcome, count in self.outcomes.items() if outcome.predicted == kind)
            found, right = true - self.outcomes[Outcome(kind, None)], self.outcomes[Outcome(kind, kind)]
            figures[kind] = {
                "true": true,
                "predicted": predicted if self.names_kinds else None,
                "found": found,
                "precision": _share(right, predicted),
                "recall": _share(right if self.names_kinds else found, true),
                "iou": fmean(self.kind_ious[kind]) if self.kind_ious.get(kind) else None,
            }
        return figures

    @property
    def summary(self) -> dict[str, Any]:
        """All figures, as JSON can hold them."""
        if not self.has_kinds:
            return {"objects": self.overall()}
        outcomes = sorted(self.outcomes.items(), key=lambda item: [kind or "" for kind in item[0]])
        confusion = [outcome._asdict() | {"count": count} for outcome, count in outcomes]
        return {"objects": self.overall(), "kinds": self.by_kind(), "confusion": confusion}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def score_objects(truth: Annotation, predicted: list[LabelledObject], overlap: float) -> ObjectScores:
    """Scores one photo. Objects match one to one, the best IoU first, if that reaches `overlap`."""
    true = _grouped(truth.objects, predicted) if truth.in_pieces else truth.objects
    fits = [
        (_fit(one, other), first, second) for first, one in enumerate(true) for second, other in enumerate(predicted)
    ]
    partners: dict[int, int] = {}  # the predicted object of each true one
    taken: set[int] = set()
    for fit, first, second in sorted((fit for fit in fits if fit[0] > 0), reverse=True):
        if fit >= overlap and first not in partners and second not in taken:
            partners[first] = second
            taken.add(second)

    largest = {one.kind: one.area for one in sorted(true, key=lambda one: one.area)}
    scores = ObjectScores(overlap, photos=1)
    for first, one in enumerate(true):
        if first in partners:
            scores.outcomes[Outcome(one.kind or NO_KIND, predicted[partners[first]].kind or NO_KIND)] += 1
        elif not truth.in_pieces or one.area >= SPECK * largest[one.kind]:
            scores.outcomes[Outcome(one.kind or NO_KIND, None)] += 1
    false = [one for second, one in enumerate(predicted) if second not in taken and not _is_excused(one, truth)]
    scores.outcomes.update(Outcome(None, one.kind or NO_KIND) for one in false)

    if not true:
        scores.empty_photos, scores.empty_marked = 1, int(bool(false))
    elif not truth.has_boxes:
        scores.ious.append(_pixel_iou(truth, true, predicted))
        for kind in {one.kind for one in true if one.kind}:
            of_kind = [[one for one in objects if one.kind in (kind, None)] for objects in (true, predicted)]
            scores.kind_ious[kind].append(_pixel_iou(truth, *of_kind))
    return scores


def _grouped(pieces: list[LabelledObject], predicted: list[LabelledObject]) -> list[LabelledObject]:
    """A mask cannot say which of its pieces belong together. Those of one kind that one prediction covers do."""
    groups: dict[object, list[LabelledObject]] = defaultdict(list)
    for piece in pieces:
        cover = next((one for one in predicted if 2 * piece.overlap(one) > piece.area), piece)
        groups[cover, piece.kind].append(piece)
    return [joined(group) for group in groups.values()]


def _fit(true: LabelledObject, predicted: LabelledObject) -> float:
    """The IoU of the masks, or of the boxes where the truth is one. Of a crowd, the share of the prediction in it."""
    if true.mask is None:
        predicted = replace(predicted, mask=None)
    if not (shared := predicted.overlap(true)):
        return 0.0
    return shared / (predicted.area if true.crowd else true.area + predicted.area - shared)


def _is_excused(predicted: LabelledObject, truth: Annotation) -> bool:
    """Whether most of an unmatched prediction lies in a crowd, or where nothing is labelled."""
    if truth.unlabelled is not None and truth.unlabelled[predicted.window][predicted.pixels].mean() > 0.5:
        return True
    return any(one.crowd and 2 * predicted.overlap(one) > predicted.area for one in truth.objects)


def _pixel_iou(truth: Annotation, true: list[LabelledObject], predicted: list[LabelledObject]) -> float:
    first, second = (painted(objects, truth.width, truth.height) for objects in (true, predicted))
    if truth.unlabelled is not None:
        second &= first | ~truth.unlabelled
    return float(np.count_nonzero(first & second) / np.count_nonzero(first | second))
