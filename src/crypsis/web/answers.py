"""What the page is told, as the fields of its JSON. `page/labelling/types.d.ts` is the other side."""

from dataclasses import asdict
from typing import Any

from crypsis.annotation.background import Progress
from crypsis.annotation.history import replay
from crypsis.annotation.listing import State
from crypsis.annotation.review import Review
from crypsis.annotation.runs import finished_runs, model_name, predict_command, read_outcome
from crypsis.annotation.shapes import Shape, trace
from crypsis.annotation.sheet import FAINTEST
from crypsis.annotation.workspace import Workspace
from crypsis.data.labels import BACKGROUND, OBJECT
from crypsis.inference.outlines import outline
from crypsis.models.search_rules import EFFORTS

Fields = dict[str, Any]
MOST_CARD_OUTLINES = 30


def view(workspace: Workspace, key: str, threshold: float) -> Fields:
    """A photo as the editor shows it."""
    collection, sheet = workspace.collection, workspace.desk.sheet(key)
    scene, scribbles = sheet.scene(threshold), sheet.label.scribbles
    if scene.model:
        collection.listing.update(key, score=sheet.assistant.guess(sheet.item).findings.score)
    item = collection.listing.latest(sheet.item)
    strokes = {
        name: trace(scribbles.grid == label, scribbles.cell) if scribbles else []
        for name, label in (("object", OBJECT), ("background", BACKGROUND))
    }
    is_guess = item.state is State.NEW
    return {
        "item": vars(item),
        "width": sheet.label.size.width,
        "height": sheet.label.size.height,
        "outlines": [_outline(one, False, is_guess) for one in scene.objects]
        + [_outline(one, True, True) for one in scene.candidates],
        "boxes": [{"box": one.box, "kind": one.kind} for one in sheet.label.boxes],
        "strokes": strokes,
        "model": scene.model,
        "threshold": threshold,
        "can_redo": bool(replay(collection.revisions(key)).undone),
    }


def _outline(shape: Shape, is_candidate: bool, is_guess: bool) -> Fields:
    score = shape.found.score if shape.found and is_guess else None
    place = {"rings": shape.rings, "box": shape.box, "point": shape.point}
    return place | {"kind": shape.kind, "score": score, "candidate": is_candidate}


def drawing(workspace: Workspace, key: str, threshold: float) -> Fields | None:
    """The outlines on a photo's card, if they can be had without the model."""
    collection, item = workspace.collection, workspace.collection.listing[key]
    if item.state is not State.NEW:
        label = collection.read(item)
        shapes = label.objects if label.outcome is None else label.outcome
        if not shapes and label.scribbles and item.state is State.SCRIBBLED:
            rings = [trace(label.scribbles.grid == OBJECT, label.scribbles.cell)]
        else:
            rings = [one.rings for one in (label.boxes if shapes is None else shapes)[:MOST_CARD_OUTLINES]]
        return label.size._asdict() | {"outlines": [{"rings": own, "candidate": False} for own in rings]}
    if not (findings := collection.findings(key) or workspace.desk.assistant.glances.get(key)):
        return None
    findings = findings.at_threshold(threshold)
    candidates = [part for part in findings.candidates if part.score >= FAINTEST]
    outlines = [
        {"rings": [ring.tolist() for ring in outline(part.mask, part.box)], "candidate": is_candidate}
        for is_candidate, parts in ((True, candidates), (False, findings.objects))
        for part in parts[:MOST_CARD_OUTLINES]
    ]
    return {"width": findings.width, "height": findings.height, "outlines": outlines}


def status(workspace: Workspace) -> Fields:
    """All that may change without the user's doing."""
    assistant = workspace.desk.assistant
    choices = {model: model_name(model) for model in workspace.models()}
    model = {"id": assistant.id, "path": assistant.model, "effort": assistant.effort}
    return {
        "threshold": workspace.threshold,
        "kinds": workspace.kinds(),
        "model": model | {"efforts": EFFORTS, "choices": choices},
        "training": vars(workspace.training.progress),
        "run": _last_run(workspace),
        "copying": vars(workspace.copying.progress),
        "predicting": vars(workspace.predicting.progress if isinstance(workspace, Review) else Progress()),
        "notices": workspace.notices,
    }


def _last_run(workspace: Workspace) -> Fields | None:
    if not (runs := finished_runs(workspace.training.runs)):
        return None
    comparison = read_outcome(runs[-1]).comparison
    return {
        "name": model_name(str(runs[-1])),
        "command": predict_command(workspace.collection.photo_folder, runs[-1]),
        "comparison": comparison and asdict(comparison),
    }
