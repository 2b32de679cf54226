"""Fitting the scores of objects to validation photos, so that a score is the chance of being right."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from crypsis.data.labels import BACKGROUND
from crypsis.data.photos import Photo
from crypsis.inference.detector import Detector
from crypsis.inference.objects import Evidence, evidence_for, regions_of
from crypsis.inference.regions import Region, find_regions
from crypsis.models.search_rules import ObjectRules
from crypsis.training.corpus import Scene

LEAST_ON_OBJECT = 0.3  # of a region's pixels, for it to be right
# How firmly the weights stay as they were, in photos' worth. With a few validation photos they hardly move.
FIRMNESS = 100.0
NEWTON_STEPS = 25


@dataclass(frozen=True)
class Trial:
    """What a detector made of one scene."""

    occupied: bool | None  # whether the scene holds an object; None if its label leaves that open
    evidence: list[Evidence]  # of each region
    right: list[bool | None]  # whether each region is an object; None if the label leaves that open

    def logit(self, rules: ObjectRules) -> float:
        """Of the scene holding an object."""
        return max(evidence.logit(rules) for evidence in self.evidence)


def try_scene(detector: Detector, scene: Scene) -> Trial:
    """Searches a scene, and judges each region by the scene's label."""
    seen = detector.search(Photo(scene.rgb, *scene.rgb.shape[1::-1]))
    rules = detector.card.objects
    regions = regions_of(seen.logits, rules)
    label = cv2.resize(scene.label, seen.logits.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    occupied = scene.kind == "present" or bool(scene.object_pixels.any()) or (False if scene.kind == "empty" else None)
    return Trial(occupied, evidence_for(seen, regions), _judged(regions, Scene(scene.rgb, label, scene.kind), rules))


def _judged(regions: list[Region], truth: Scene, rules: ObjectRules) -> list[bool | None]:
    """Only the largest region on an object is right, as a second one would count it twice."""
    if truth.kind == "present":
        return [True if len(regions) == 1 else None] * len(regions)
    numbers = np.zeros(truth.label.shape, np.int32)
    for number, part in enumerate(find_regions(truth.object_pixels, rules.reach), 1):
        numbers[part.box.window][part.inside] = number
    taken: set[int] = set()
    right: list[bool | None] = []
    for region in regions:
        under = np.bincount(numbers[region.box.window][region.inside], minlength=2)
        if truth.kind == "scribble":
            on_background = (truth.label[region.box.window][region.inside] == BACKGROUND).any()
            right.append(True if under[1:].any() else False if on_background else None)
            continue
        number = int(under[1:].argmax()) + 1
        right.append(bool(under[1:].sum() >= LEAST_ON_OBJECT * region.area) and number not in taken)
        if right[-1]:
            taken.add(number)
    return right


def fitted(rules: ObjectRules, trials: Iterable[Trial], firmness: float = FIRMNESS) -> ObjectRules:
    """The rules with the weights of a logistic regression, which is drawn towards the weights that they have."""
    pairs = [pair for trial in trials for pair in zip(trial.evidence, trial.right, strict=True) if pair[1] is not None]
    if len({right for _, right in pairs}) < 2:
        return rules
    inputs = np.array([[1.0, *evidence.clipped(rules)] for evidence, _ in pairs])
    targets = np.array([right for _, right in pairs], float)
    start = np.array([rules.constant, *(term.weight for term in rules.terms.values())])
    # A photo weighs about 0.1 times the spread of its evidence. The constant is far freer than the weights.
    pull = 0.1 * np.array([10.0, *firmness * inputs[:, 1:].var(axis=0).clip(4)])
    constant, *others = logistic_regression(inputs, targets, start, pull, np.ones(len(pairs))).round(4).tolist()
    terms = {name: term._replace(weight=new) for (name, term), new in zip(rules.terms.items(), others, strict=True)}
    return replace(rules, terms=terms, constant=constant)


def logistic_regression(
    inputs: np.ndarray, targets: np.ndarray, start: np.ndarray, pull: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """The D weights for N×D inputs and N targets of 0 or 1, by Newton's method.

    Each weight is drawn towards its value in `start` as firmly as `pull` says, and each row weighs as `counts` says.
    """

    def loss(weights: np.ndarray) -> float:
        logits = inputs @ weights
        return float(counts @ (np.logaddexp(0, logits) - targets * logits) + pull @ (weights - start) ** 2 / 2)

    weights = start
    for _ in range(NEWTON_STEPS):
        chances = (np.tanh(inputs @ weights / 2) + 1) / 2
        slope = inputs.T @ (counts * (chances - targets)) + pull * (weights - start)
        step = np.linalg.solve((inputs.T * counts * chances * (1 - chances)) @ inputs + np.diag(pull), slope)
        weights = min((weights - step / 2**halvings for halvings in range(8)), key=loss)
    return weights


def with_recall(rules: ObjectRules, trials: Iterable[Trial], recall: float) -> ObjectRules:
    """Raises the scores as far as is needed to find something in this share of the occupied scenes."""
    logits = [trial.logit(rules) for trial in trials if trial.occupied]
    shortfall = -float(np.quantile(logits, 1 - recall, method="higher")) if logits else 0.0
    return replace(rules, constant=rules.constant + max(shortfall, 0.0))
