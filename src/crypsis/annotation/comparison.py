"""Whether a new model beats the old one, on labels that neither was trained on."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import comb
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np

from crypsis.annotation.listing import token
from crypsis.annotation.shapes import Shape
from crypsis.data.datasets import Example
from crypsis.data.labels import BACKGROUND, resize_scribbles
from crypsis.data.labels.objects import LabelledObject, painted
from crypsis.data.photos import upright_size
from crypsis.results.records import Findings

HELD_OUT_SHARE = 0.2
MOST_HELD_OUT = 60  # of the photos with objects, and of the empty ones
RIGHT_IOU = 0.5
RIGHT_STROKE_SHARE = 0.8


class Truth(NamedTuple):
    """A held-out label, read before training starts, as the user may change it meanwhile."""

    photo: Path
    kind: str  # that of its example
    objects: list[LabelledObject]  # outlines, boxes, or strokes on objects
    background: LabelledObject | None  # strokes on the background

    @classmethod
    def of(cls, example: Example) -> "Truth":
        """Reads an example's label."""
        size, background = upright_size(example.photo), None
        if example.kind == "scribble":
            background = LabelledObject.within(resize_scribbles(example.read_scribbles(), *size) == BACKGROUND)
        return cls(example.photo, example.kind, example.read_objects(size).objects, background)


class Mark(NamedTuple):
    """How one model did on one photo."""

    right: bool
    iou: float | None  # if the label is a mask with objects


@dataclass(frozen=True)
class Tally:
    """How one model did on all."""

    right: int
    found: int  # the right ones among the photos with objects
    false_alarms: int
    iou: float | None  # the mean over the masks with objects


@dataclass(frozen=True)
class Comparison:
    """Two models on the same photos."""

    old_model: str
    with_objects: int
    empty: int
    old: Tally
    new: Tally
    sentence: str


def choose_held_out(examples: list[Example], trained_on: Collection[str], bursts: Mapping[str, str]) -> list[Example]:
    """About a fifth of the photos with objects and of the empty ones, none of which the old model was trained on.

    `bursts` gives the burst of some examples by name. Its frames look alike, so they are held out together.
    """
    groups: defaultdict[str, list[Example]] = defaultdict(list)
    for example in examples:
        if example.kind != "present":
            groups[token(bursts.get(example.name, example.name))].append(example)
    sorts: defaultdict[bool, list[list[Example]]] = defaultdict(list)
    for _, group in sorted(groups.items()):
        sorts[any(one.source and one.source.read_objects().objects for one in group)].append(group)
    held = []
    for sort in sorts.values():
        wanted = room = min(int(HELD_OUT_SHARE * sum(map(len, sort))), MOST_HELD_OUT)
        for group in sort:
            if room > 0 and len(group) <= room + wanted and not any(one.name in trained_on for one in group):
                held += group
                room -= len(group)
    return held


def mark(truth: Truth, findings: Findings) -> Mark:
    """Right means: nothing in an empty scene; else an IoU of a half, or most of each class's strokes, and the kind."""
    if not truth.objects and not truth.background:
        return Mark(not findings.objects, None)
    predicted, width, height = list(map(Shape.of, findings.objects)), findings.width, findings.height
    wanted, marked, iou = painted(truth.objects, width, height), painted(predicted, width, height), None
    if truth.kind == "scribble":
        obeyed = [marked[wanted]] if truth.objects else []
        obeyed += [~marked[truth.background.window][truth.background.pixels]] if truth.background else []
        right = all(share.mean() >= RIGHT_STROKE_SHARE for share in obeyed)
    else:
        boxes = [LabelledObject(one.box) for one in predicted]
        given = painted(boxes, width, height) if truth.kind == "boxes" else marked
        overlap = float(np.count_nonzero(given & wanted) / np.count_nonzero(given | wanted))
        right, iou = overlap >= RIGHT_IOU, overlap if truth.kind == "mask" else None
    named = max((one for one in truth.objects if one.kind), key=lambda one: one.area, default=None)
    if right and named:
        right = max(predicted, key=named.overlap).kind == named.kind
    return Mark(bool(right), iou)


def compare(truths: list[Truth], old: list[Mark], new: list[Mark], old_model: str) -> Comparison:
    """Sums up the marks of two models. Right and wrong decide, as a mask that was accepted is the old model's own."""
    is_empty = [not truth.objects and not truth.background for truth in truths]

    def tally(marks: list[Mark]) -> Tally:
        right = sum(one.right for one in marks)
        false_alarms = sum(empty and not one.right for empty, one in zip(is_empty, marks, strict=True))
        ious = [one.iou for one in marks if one.iou is not None]
        return Tally(right, right - (sum(is_empty) - false_alarms), false_alarms, mean(ious) if ious else None)

    before, after = tally(old), tally(new)
    judgement = (
        "as good as" if after.right == before.right else "better than" if after.right > before.right else "worse than"
    )
    sentence = (
        f"The new model is {judgement} {old_model}: it gets {after.right} of {len(truths)} held-out photos right, "
        f"against {before.right}."
    )
    differing = sum(one.right != other.right for one, other in zip(old, new, strict=True))
    losses = (differing - abs(after.right - before.right)) // 2
    chance = 2 * sum(comb(differing, count) for count in range(losses + 1)) / 2**differing  # the sign test
    if after.right != before.right and chance > 0.05:
        sentence += " So small a difference may be chance."
    return Comparison(old_model, len(truths) - sum(is_empty), sum(is_empty), before, after, sentence)
