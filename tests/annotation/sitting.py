"""A sitting at the page without a browser, with the real search around a network that sees red as an object."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from crypsis.annotation.actions import Action
from crypsis.annotation.labelled_folder import LabelledFolder
from crypsis.annotation.review import Review, Updates
from crypsis.annotation.reviewed_folder import ReviewedFolder
from crypsis.annotation.workspace import Workspace
from crypsis.batch.update import Request, predict_into, report_on
from crypsis.batch.worker import Worker
from crypsis.data.labels.objects import painted
from crypsis.inference.detector import Detector
from crypsis.models.card import read_card
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.models.search_rules import ObjectRules, Term
from crypsis.results.pictures import Kind
from crypsis.results.records import Method
from crypsis.runtimes.runtime import Choice, Runtime
from tests.helpers import save

RED, FAINT, BLUE = (210, 60, 60), (112, 100, 70), (60, 70, 200)  # an object, a candidate, and what the model misses
LEFT, RIGHT = (30, 48), (90, 48)
IDS = count()


class SeesRed(Runtime):
    def __call__(self, image):
        small = cv2.resize(np.ascontiguousarray(image.transpose(1, 2, 0)), None, fx=0.25, fy=0.25)
        logits = np.clip(8 * (small[..., 0] - small[..., 1]), -9, 9)
        features = cv2.resize(small, (16, 16), interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
        return {"logits": logits[None], "presence": np.float32(logits.max() - 5), "features": features}


def load(model=DEFAULT_MODEL):
    card = replace(read_card(locate(model)), objects=ObjectRules({"peak": Term(1)}, constant=-3))
    return Detector(SeesRed(Choice("toy", "fp32"), 1), card)


def photo(left=None, right=None, seed=0, scale=1):
    """120×96 pixels of green noise, with a disc of a colour at `LEFT` and at `RIGHT`."""
    rgb = np.full((96 * scale, 120 * scale, 3), (70, 130, 80), np.uint8)
    for colour, (x, y) in ((left, LEFT), (right, RIGHT)):
        if colour:
            cv2.circle(rgb, (x * scale, y * scale), 14 * scale, colour, -1)
    return rgb + np.random.default_rng(seed).integers(0, 4, rgb.shape, np.uint8)


def put(path, *discs, **options):
    return save(Path(path), photo(*discs, seed=sum(str(path).encode()), **options))


def predict(source, out, reports=("csv",)):
    method = Method(DEFAULT_MODEL, "red", None, 1, "auto", "auto", "standard")
    kinds = frozenset([Kind.MASKS, Kind.OVERLAYS])
    request = Request([Path(source)], method, kinds, frozenset(reports), None, 0.5, 250)
    return predict_into(Path(out), request, lambda settings, _: Worker(load(), Path(out), settings).run)


def labelling(folder, **options):
    return Workspace(LabelledFolder(Path(folder)), load, **options)


def reviewing(out, predict_again=None):
    return Review(ReviewedFolder(Path(out)), load, Updates(report_on, predict_again))


def key_of(workspace, name):
    return next(key for key, item in workspace.collection.listing.items.items() if item.name.endswith(name))


def action(workspace, name, change, **fields):
    """An action on a photo as it is now. `change` is its name, or all its fields."""
    key = key_of(workspace, name)
    seen = {"key": key, "version": workspace.collection.look_again(key).version, "threshold": 0.5, "show": True}
    change = {"name": change} if isinstance(change, str) else change
    return Action.model_validate({"id": str(next(IDS)), "change": change} | seen | fields)


def act(workspace, name, change, **fields):
    """Does it, and returns the photo's state."""
    return workspace.desk.act(action(workspace, name, change, **fields)).state


def stroke(label, *points, width=5):
    return {"name": "stroke", "label": label, "width": width, "points": points}


def scene(workspace, name):
    return workspace.desk.sheet(key_of(workspace, name)).scene(0.5)


def mask(workspace, name):
    return painted(scene(workspace, name).objects, *workspace.desk.sheet(key_of(workspace, name)).label.size)


def marked(pixels):
    """Whether a mask holds the middle of each disc."""
    return [bool(pixels[y, x]) for x, y in (LEFT, RIGHT)]
