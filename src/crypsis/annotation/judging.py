"""Between the page's labels and the judgements of `verdicts.jsonl`."""

from dataclasses import replace
from typing import Any

import numpy as np

from crypsis.annotation.actions import Action
from crypsis.annotation.collection import Label
from crypsis.annotation.correction import Scribbles
from crypsis.annotation.history import now
from crypsis.annotation.shapes import Shape, Size
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.inference.found import FoundObject
from crypsis.inference.regions import Box
from crypsis.results.lines import decode_objects
from crypsis.results.records import Result, Verdict
from crypsis.results.verdicts import Judgement, Subject


def judgement_of(label: Label, result: Result, subject: Subject, action: Action) -> Judgement:
    """What a label says of a result. With strokes, it keeps them and the objects that they were drawn over."""
    editing: dict[str, Any] = {"action": action.change.name, "id": action.id}
    if label.objects is None:
        return Judgement(subject, result.frame, None, [], now(), editing)
    objects = [one.encoded(label.size) for one in (label.objects if label.outcome is None else label.outcome)]
    if label.scribbles:
        editing["strokes"] = _encode_strokes(label.scribbles, label.size)
        editing["over"] = None if label.outcome is None else [vars(one.encoded(label.size)) for one in label.objects]
    verdict = _verdict(objects, result.at_threshold(action.threshold).objects)
    return Judgement(subject, result.frame, verdict, objects, now(), editing)


def _verdict(objects: list[FoundObject], predicted: list[FoundObject]) -> Verdict:
    if not objects:
        return Verdict.REJECTED if predicted else Verdict.EMPTY
    kinds = {one.mask["counts"]: one.kind for one in objects}
    is_same = kinds.keys() == {one.mask["counts"] for one in predicted}
    agrees = is_same and all(one.kind in (None, kinds[one.mask["counts"]]) for one in predicted)
    return Verdict.CONFIRMED if agrees else Verdict.CORRECTED


def label_of(judgement: Judgement | None, size: Size) -> Label:
    """The inverse of `judgement_of`."""
    if not (judgement and judgement.verdict):
        return Label(size)
    objects = list(map(Shape.of, judgement.objects))
    strokes, over = judgement.editing.get("strokes"), judgement.editing.get("over")
    scribbles = _decode_strokes(strokes, size) if strokes else None
    if over is None:
        return Label(size, objects, scribbles)
    return Label(size, list(map(Shape.of, decode_objects(over))), scribbles, objects)


def repeated(judgement: Judgement, subject: Subject, action: Action) -> Judgement:
    """An earlier judgement, given again by an action."""
    editing = judgement.editing | {"action": action.change.name, "id": action.id}
    return replace(judgement, subject=subject, time=now(), editing=editing)


def says_the_same(one: Judgement, other: Judgement) -> bool:
    """Whether two judgements differ only in when and how they were given."""

    def said(judgement: Judgement) -> tuple[object, ...]:
        strokes = [stroke["mask"] for stroke in judgement.editing.get("strokes", [])]
        return judgement.objects, bool(judgement.verdict), strokes

    return said(one) == said(other)


def _encode_strokes(scribbles: Scribbles, size: Size) -> list[dict[str, Any]]:
    box = scribbles.in_pixels(Box.around(scribbles.grid > 0))
    shapes = {label: Shape.within(scribbles.pixels[box.window] == label, *box[:2]) for label in (OBJECT, BACKGROUND)}
    encoded = {label: shape.encoded(size) for label, shape in shapes.items() if shape}
    return [{"label": label, "box": found.box, "mask": found.mask} for label, found in encoded.items()]


def _decode_strokes(strokes: list[dict[str, Any]], size: Size) -> Scribbles:
    pixels = np.zeros(size[::-1], np.uint8)
    for stroke in strokes:
        shape = Shape.of(FoundObject(tuple(stroke["box"]), 0, 1.0, stroke["mask"]))
        pixels[shape.window][shape.pixels] = stroke["label"]
    return Scribbles(pixels)
