"""Teaches a model file to use change. It fits a few weights on top of the model's outputs, and changes only the card.

python recipes/change/fit.py MODEL.safetensors                   # fits on the held-out cameras, and rewrites the file
python recipes/change/fit.py MODEL.safetensors --cross-validate  # for a model that has seen no camera; writes nothing

Cross-validation needs `train.py 0 1 2` first. Run this last: the weights rest on the model's search and scores.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from dataclasses import dataclass, replace
from math import log
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
from frames import HELD_OUT, Frame, labelled_frames, network_file

import crypsis
from crypsis.common.parallel import threaded_map
from crypsis.inference.cameras.guide import ChangeEvidence, ChangeGuide, change_guide
from crypsis.inference.objects import evidence_for, regions_of
from crypsis.inference.regions import frame_of
from crypsis.models.card import write_model_file
from crypsis.models.change_rules import ChangeRules, Layer, MapWeights
from crypsis.training.calibration import logistic_regression
from examples import varied

VARIANTS = 1  # of each frame's company, beside the real one
ON_ANIMAL = 0.3  # of a region's pixels lie in an animal's box, for it to be right
MISS_COST = 2.0  # an animal that is missed is lost, and a false alarm costs a glance
CLEAR_SCORES, CLEAR_ALARMS = (0.8, 0.9, 0.95, 0.98, 0.99), 0.03  # clear is the first that so few blanks reach
PULL = 3.0  # of the weights towards where they start, in frames' worth


class Remembering:
    """A runtime that runs the network once for each input."""

    def __init__(self, runtime):
        self.runtime, self.concurrency, self.outputs = runtime, 1, {}

    def __call__(self, image):
        """As the runtime, without the features."""
        key = hashlib.sha256(image.tobytes()).digest()
        if key not in self.outputs:
            self.outputs[key] = self.runtime(image) | {"features": np.zeros(1)}
        return self.outputs[key]


@dataclass
class Trial:
    """One frame in one company."""

    frame: Frame
    is_real: bool
    guide: ChangeGuide
    evidence: list[ChangeEvidence] = None  # of each region
    right: np.ndarray = None  # whether each is on an animal


def starting_rules(fold):
    """The rules with the change network that has not seen a fold."""
    return ChangeRules([Layer(**layer) for layer in json.loads(network_file(fold).read_bytes())])


def trials_of(frames, fold, variants):
    """Each frame in its real company, and in varied ones. The model sees the frame itself, without the weather."""
    random, rules = np.random.default_rng(0), starting_rules(fold)
    for frame in frames:
        for company in [frame.company, *(varied(random, frame)[0] for _ in range(variants))]:
            if isinstance(guide := change_guide(company, rules), ChangeGuide):
                guide.differences = replace(guide.differences, features=None)  # they would fill the memory
                yield Trial(frame, company is frame.company, guide)


def on_animals(frame, canvas, ellipses=False):
    """A map in which the animals' boxes are 1, or the ellipses within them, which are about an animal's share."""
    marked = np.zeros((canvas.height, canvas.width), np.uint8)
    for shares in frame.boxes:
        x0, y0, x1, y1 = np.rint(np.multiply(shares, (canvas.width, canvas.height) * 2)).astype(int).tolist()
        if ellipses:
            cv2.ellipse(marked, (((x0 + x1) / 2, (y0 + y1) / 2), (0.9 * (x1 - x0), 0.9 * (y1 - y0)), 0), 1, -1)
        else:
            cv2.rectangle(marked, (x0, y0), (x1 - 1, y1 - 1), 1, -1)
    return marked


def logistic(inputs, targets, weights, start):
    """The weights of a logistic regression that is drawn towards `start`, with the rows weighted by `weights`."""
    pull = PULL * np.maximum(inputs.var(axis=0), 0.05) / 4
    return logistic_regression(inputs, targets, np.array(start, float), pull, weights).round(3).tolist()


def fit_map(trials, search):
    """How the network's logits and those of change share in the outline of an animal that the network passed over."""
    rows, targets = [], []
    for trial, seen in zip(trials, search(trials), strict=True):
        animals = on_animals(trial.frame, frame_of(seen.logits), ellipses=True)
        for box, inside, change in trial.guide.unmarked_spots(seen.logits):
            if (on_animal := animals[box.window][inside]).any():
                some = np.linspace(0, len(on_animal) - 1, 50).astype(int)
                network, change = seen.logits[box.window][inside], change[inside]
                rows.append(np.stack([network, change, change - change.max(), np.ones_like(change)], 1)[some])
                targets.append(on_animal[some])
    targets = np.concatenate(targets)
    return MapWeights(*logistic(np.concatenate(rows), targets, np.full(len(targets), 1 / 50), MapWeights()))


def gather_evidence(trials, search, on_map, objects):
    """Gives each trial its regions, as a prediction would cut them."""
    for trial, seen in zip(trials, search(trials), strict=True):
        guide = trial.guide
        guide.rules = replace(guide.rules, on_map=on_map)
        regions = regions_of(guide.inform(seen.logits), objects)
        alone = [evidence.logit(objects) for evidence in evidence_for(seen, regions)]
        animals = on_animals(trial.frame, frame_of(seen.logits))
        trial.evidence = [guide.evidence(*pair, seen.logits) for pair in zip(regions, alone, strict=True)]
        trial.right = np.array([region.mean(animals) >= ON_ANIMAL for region in regions])


def fit_scores(trials, rules):
    """The rules with the weights of a region's score. Each burst weighs less than its frames, which are alike."""
    inputs = np.array([[1, *evidence.clipped(rules)] for trial in trials for evidence in trial.evidence])
    share = [(1 if trial.is_real else 1 / VARIANTS) * min(8 / len(trial.frame.burst), 1) ** 0.5 for trial in trials]
    weights = np.repeat(share, [len(trial.evidence) for trial in trials])
    start = [rules.constant, *(term.weight for term in rules.terms.values())]
    constant, *others = logistic(inputs, np.concatenate([trial.right for trial in trials]), weights, start)
    terms = {name: term._replace(weight=new) for (name, term), new in zip(rules.terms.items(), others, strict=True)}
    blanks = [trial.evidence for trial in trials if trial.is_real and not trial.frame.boxes]
    alone = np.array([max((one.alone for one in evidence if one.marked > 0), default=-np.inf) for evidence in blanks])
    choices = [round(log(score / (1 - score)), 3) for score in CLEAR_SCORES]
    clear = next((logit for logit in choices if np.mean(alone >= logit) <= CLEAR_ALARMS), choices[-1])
    return replace(rules, terms=terms, constant=round(constant + log(MISS_COST), 3), clear=clear)


def report(title, outcomes):
    """Prints the figures of frames, each with the logits of its regions and whether those are on an animal."""
    found, flagged, extra, bursts = [], [], [], defaultdict(bool)
    for frame, logits, right in outcomes:
        is_object = np.array(logits) >= 0
        if frame.boxes:
            found.append((is_object & right).any())
            extra.append((is_object & ~right).any())
            bursts[frame.burst[0]] |= found[-1]
        else:
            flagged.append(is_object.any())
    print(
        f"{title}: an object on the animal in {np.mean(found):.1%} of {len(found)} frames,",
        f"one elsewhere in {np.mean(extra):.1%}; an object in {np.mean(flagged):.1%} of {len(flagged)} blanks;",
        f"none found in {len(bursts) - sum(bursts.values())} of {len(bursts)} bursts",
    )


def cross_validated(trials, rules, group):
    """The outcome of each trial, by weights that were fitted without its group."""
    for left_out in dict.fromkeys(map(group, trials)):
        fitted = fit_scores([trial for trial in trials if group(trial) != left_out], rules)
        for trial in trials:
            if group(trial) == left_out:
                yield trial, (trial.frame, [evidence.logit(fitted) for evidence in trial.evidence], trial.right)


def main(model, cross_validate):
    """Fits, reports, and writes the card."""
    loaded = crypsis.load(model, many=True)
    detector = crypsis.Detector(Remembering(loaded.runtime), loaded.card)
    frames, trials = labelled_frames(), []
    for fold in range(3) if cross_validate else [HELD_OUT]:
        folds = (fold, None) if fold == HELD_OUT else (fold,)
        trials += trials_of([frame for frame in frames if frame.fold in folds], fold, VARIANTS)

    def search(trials):
        def one(trial):
            return detector.search(detector.read(trial.frame.path, guide=trial.guide), trial.guide)

        return threaded_map(one, trials, loaded.runtime.concurrency)

    rules = replace(starting_rules(HELD_OUT), on_map=fit_map(trials, search))
    gather_evidence(trials, search, rules.on_map, detector.card.objects)
    outcomes = list(cross_validated(trials, rules, lambda trial: trial.frame.camera))
    for title, is_real in (("As taken", True), ("In varied company and weather", False)):
        report(
            title, (outcome for trial, outcome in outcomes if trial.is_real == is_real and trial.frame.fold is not None)
        )
    rules = fit_scores(trials, rules)
    print(rules.on_map, {name: term.weight for name, term in rules.terms.items()}, rules.constant, rules.clear)
    if not cross_validate:
        write_model_file(model, safetensors.numpy.load_file(model), replace(detector.card, change=rules, origin=None))
    return trials, rules


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    main(**vars(parser.parse_args()))
