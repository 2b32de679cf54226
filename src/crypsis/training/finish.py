"""The end of a run: calibration, the model file, and pictures of how it went."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crypsis.common.progress import note
from crypsis.data.example import EXAMPLE_PHOTO
from crypsis.data.photos import read_photo
from crypsis.inference.detector import Detector
from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.ranges import measuring_ranges
from crypsis.models.registry import architecture_of
from crypsis.models.search_rules import ObjectRules
from crypsis.runtimes.torch_batches import TorchRuntime
from crypsis.training.calibration import fitted, try_scene, with_recall
from crypsis.training.checkpoint import MODEL_FILE
from crypsis.training.kinds import learn_kinds
from crypsis.training.pictures import draw_curves, draw_samples
from crypsis.training.scene import Scene
from crypsis.training.trainer import Trainer

SAMPLES = 12  # photos that are drawn, and that the int8 ranges are measured on


def finish(
    trainer: Trainer,
    card: Card,
    training: list[int],
    validation: list[int],
    kinds: dict[int, set[str]],
    history: list[dict[str, Any]],
    folder: Path,
) -> None:
    """Writes the model file, with its scores calibrated, the `kinds` of its photos learnt, and activation ranges."""
    network, settings, machine, corpus = trainer.network, trainer.settings, trainer.machine, trainer.sampler.corpus
    architecture = architecture_of(card)
    if architecture.compact:
        with torch.no_grad():  # half precision halves the file; calibrate on what will be stored
            for parameter in trainer.decoder_parameters + trainer.encoder_parameters:
                parameter.copy_(parameter.half())
    choice, photos = machine.choice, [index for index in validation if index not in corpus.tiles]
    card = replace(card, gain=settings.gain, bias=settings.bias, kinds=None)
    if architecture.has_presence_head and trainer.sampler.empties:
        start = ObjectRules.with_presence() if card.presence_shift is None else card.objects
        card = replace(card, presence_shift=0.0, objects=start)
        uncalibrated = Detector(TorchRuntime(choice, copy.deepcopy(network), card, batch=1), card)
        card = replace(card, objects=_calibrated(uncalibrated, map(corpus.as_searched, photos), settings.recall))
    else:
        card = replace(card, presence_shift=None, objects=ObjectRules())

    finished = copy.deepcopy(network)
    detector = Detector(TorchRuntime(choice, finished, card, batch=1), card)
    card = replace(card, kinds=learn_kinds(detector, corpus, kinds, validation))
    shown = validation or training
    scenes = [corpus[shown[place]] for place in np.unique(np.linspace(0, len(shown) - 1, SAMPLES).astype(int))]
    detector.runtime.concurrency = 1  # looks in a fixed order give the same means on every run
    with measuring_ranges(finished) as ranges:
        masks = [detector.predict(scene.rgb).mask for scene in scenes]
        detector.glance(read_photo(EXAMPLE_PHOTO).rgb)  # int8 is judged on this photo, so the ranges must hold it
    modelfile.save(folder / MODEL_FILE, network, card, ranges if architecture.compact else None)
    draw_samples(folder / "samples.jpg", scenes, masks)
    draw_curves(folder / "curves.png", history)


def _calibrated(detector: Detector, scenes: Iterable[Scene], recall: float) -> ObjectRules:
    trials = [try_scene(detector, scene) for scene in scenes]
    rules = with_recall(fitted(detector.card.objects, trials), trials, recall)
    occupied, empty = ([t.logit(rules) >= 0 for t in trials if t.occupied is wanted] for wanted in (True, False))
    if occupied:
        note(
            f"Presence on validation photos: {sum(occupied)} of {len(occupied)} objects found, "
            f"{sum(empty)} false alarms in {len(empty)} empty scenes"
        )
    return rules
