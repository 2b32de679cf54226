"""One photo with one version of its label: what the page shows of it, and what an edit makes of it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crypsis.annotation.actions import Action, BoxAround, Decision, GiveKind, Point, StaleError, Stroke, Toggle
from crypsis.annotation.assistant import Assistant
from crypsis.annotation.collection import Label
from crypsis.annotation.correction import Scribbles, corrected
from crypsis.annotation.listing import Item
from crypsis.annotation.shapes import Shape
from crypsis.common.errors import CrypsisError
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.data.labels.objects import joined
from crypsis.inference.boxes import is_redrawn
from crypsis.inference.regions import Box, Region

FAINTEST = 0.02  # a candidate with a lower score is not shown


@dataclass(frozen=True)
class Scene:
    """The objects on the screen."""

    objects: list[Shape]
    candidates: list[Shape]
    model: str | None  # the id of the model, if another would show others


class Sheet:
    """A label that never changes. The model runs only where the label leaves something open."""

    def __init__(self, item: Item, label: Label, assistant: Assistant) -> None:
        self.item, self.label, self.assistant = item, label, assistant
        self._last_scene: dict[float, Scene] = {}  # by its threshold

    def scene(self, threshold: float) -> Scene:
        """The label's objects or else the model's, as the strokes make them."""
        scene = self._last_scene.get(threshold) or self._scene_of(self.label, threshold)
        self._last_scene = {threshold: scene}
        return scene

    def _scene_of(self, label: Label, threshold: float) -> Scene:
        stored, model = self.assistant.collection.findings(self.item.key), None
        findings = stored
        if not stored and label.objects is None:
            findings, model = self.assistant.guess(self.item).findings, self.assistant.id
        predicted, held_back = list[Shape](), list[Shape]()
        if findings:
            findings = findings.at_threshold(threshold)
            predicted = [Shape.of(part) for part in findings.objects]
            held_back = [Shape.of(part) for part in findings.candidates if part.score >= FAINTEST]
        objects = predicted if label.objects is None else label.objects
        candidates = held_back if label.objects is None else _beside(predicted + held_back, objects)
        if label.outcome is not None:
            objects = label.outcome
        elif label.scribbles and not label.scribbles.agree_with(objects):
            objects = corrected(objects, candidates, label.scribbles, self.assistant.guess(self.item).corrector)
            model = None if stored else self.assistant.id
        return Scene(objects, _beside(candidates, objects) if label.scribbles else candidates, model)

    def edited(self, action: Action) -> Label:
        """The label that an edit makes; the present one if it changes nothing."""
        change, label = action.change, self.label
        if isinstance(change, Stroke) and change.name == "stroke":
            return self._stroked(change, action.threshold)
        if change.name in ("empty", "clear"):
            return Label(label.size, [] if change.name == "empty" else None, boxes=label.boxes)
        if not action.show and label.objects is None and not self.assistant.collection.reviewing:
            raise CrypsisError("it has no mask yet; open it, and accept one first")
        scene = self.scene(action.threshold)
        if scene.model and action.model not in (None, scene.model):
            raise StaleError("another model has come into use since you saw it. Look at it again.")
        objects, scribbles = list(scene.objects), label.scribbles
        match change:
            case Decision() if label.boxes and label.objects is None and not objects:
                return label  # an empty mask would overrule the set's boxes
            case GiveKind() if not objects and not action.show:
                return label  # as one of many selected photos
            case GiveKind():
                if not objects:
                    raise CrypsisError("it has no object to give a kind to. Mark one first.")
                named = [_at(change.at, objects)] if change.at else objects
                objects = [replace(one, kind=change.kind) if one in named else one for one in objects]
            case Stroke():
                if not (line := Shape.within(_drawn(np.zeros(label.size[::-1], np.uint8), change, 1).view(bool))):
                    return label
                is_object = change.label == OBJECT
                objects = _painted_on(objects, line) if is_object else _painted_out(objects, line)
                scribbles = scribbles and _without(scribbles, line, BACKGROUND if is_object else OBJECT)
            case BoxAround():
                corners = np.rint(np.sort(change.points, axis=0)).astype(int).ravel().tolist()
                frame = Box(0, 0, *label.size)
                if not (box := Box(*corners).within(frame)).area:
                    raise CrypsisError("the box holds no part of the photo. Drag it from corner to corner.")
                outlined = self.assistant.guess(self.item).corrector.outline(box, frame)
                objects, scribbles = _boxed(objects, scribbles, box, outlined)
            case Toggle():
                toggled = _at(change.at, objects + scene.candidates)
                is_object = toggled in objects
                objects = [one for one in objects if one is not toggled] + ([] if is_object else [toggled])
                scribbles = scribbles and _without(scribbles, toggled, OBJECT if is_object else BACKGROUND)
        return replace(label, objects=objects, scribbles=scribbles, outcome=None)

    def _stroked(self, stroke: Stroke, threshold: float) -> Label:
        before = self.label.scribbles
        pixels = before.pixels.copy() if before else np.zeros(self.label.size[::-1], np.uint8)
        scribbles = Scribbles(_drawn(pixels, stroke, stroke.label))
        if not before and not scribbles.grid.any():
            return self.label
        label = replace(self.label, scribbles=scribbles if scribbles.grid.any() else None, outcome=None)
        if not self.assistant.collection.reviewing:
            return label
        # In a review a stroke is a verdict at once, and no later prediction may change what it was drawn over.
        label = replace(label, objects=self.scene(threshold).objects if label.objects is None else label.objects)
        return replace(label, outcome=self._scene_of(label, threshold).objects) if label.scribbles else label


def _drawn(pixels: np.ndarray, stroke: Stroke, value: int) -> np.ndarray:
    """Draws a stroke into H×W uint8 pixels, and returns them."""
    line = np.floor([stroke.points[0], *stroke.points]).astype(np.int32)
    return cv2.polylines(pixels, [line], False, (value,), max(round(stroke.width), 1))


def _painted_on(objects: list[Shape], line: Shape) -> list[Shape]:
    """The objects, with a line and all that it overlaps as one."""
    touched = [one for one in objects if one.overlap(line)]
    whole = Shape.labelled(joined([*touched, line]))
    return sorted([whole, *(one for one in objects if one not in touched)], key=lambda one: -one.area)


def _painted_out(objects: list[Shape], line: Shape) -> list[Shape]:
    """The objects without the pixels of a line."""
    rests = {
        one: Shape.within(one.pixels & ~line.pixels_in(one.box), *one.box[:2]) for one in objects if one.overlap(line)
    }
    kept = ((one, rests.get(one, one)) for one in objects)
    return [replace(rest, kind=one.kind) for one, rest in kept if rest]


def _boxed(
    objects: list[Shape], scribbles: Scribbles | None, box: Box, outlined: np.ndarray
) -> tuple[list[Shape], Scribbles | None]:
    """The objects with a box's bool outline in place of those that it is meant for, and the strokes that still hold."""
    redrawn = [one for one in objects if is_redrawn(Region(Box(*one.box), one.pixels), box, outlined)]
    others = [one for one in objects if one not in redrawn]
    for other in others:
        outlined = outlined & ~other.pixels_in(box)
    if not (new := Shape.within(outlined, box.x0, box.y0)):
        return objects, scribbles
    for shape, overruled in [*((one, OBJECT) for one in redrawn), (new, BACKGROUND)]:
        scribbles = scribbles and _without(scribbles, shape, overruled)
    new = replace(new, kind=next((one.kind for one in redrawn if one.kind), None))
    return sorted([new, *others], key=lambda one: -one.area), scribbles


def _beside(candidates: list[Shape], objects: list[Shape]) -> list[Shape]:
    """The candidates of which the objects cover less than half."""
    return [one for one in candidates if 2 * sum(map(one.overlap, objects)) < one.area]


def _at(point: Point, shapes: list[Shape]) -> Shape:
    """The shape that a view gave this point for, or else the first that holds it."""
    holding = [one for one in shapes if one.holds(*point)]
    if not holding:
        raise StaleError("the object that you chose is no longer there. Look at the photo again.")
    return next((one for one in holding if one.point == point), holding[0])


def _without(scribbles: Scribbles, shape: Shape, label: int) -> Scribbles | None:
    """The strokes without those of one class on a shape."""
    pixels = scribbles.pixels.copy()
    crop = pixels[shape.window]
    crop[shape.pixels & (crop == label)] = 0
    return Scribbles(pixels) if pixels.any() else None
