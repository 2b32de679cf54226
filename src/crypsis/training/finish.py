"""The end of a run: calibration, the model file, and pictures of how it went."""

import copy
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
from crypsis.models.card import Card, MapSupport
from crypsis.models.ranges import measuring_ranges
from crypsis.models.registry import architecture_of
from crypsis.runtimes.runtime import Choice
from crypsis.runtimes.torch_batches import TorchRuntime
from crypsis.training.checkpoint import MODEL_FILE
from crypsis.training.corpus import Scene
from crypsis.training.pictures import draw_curves, draw_samples
from crypsis.training.trainer import Trainer

SAMPLES = 12  # photos that are drawn, and that the int8 ranges are measured on


def finish(
    trainer: Trainer,
    card: Card,
    training: list[int],
    validation: list[int],
    history: list[dict[str, Any]],
    folder: Path,
) -> None:
    """Writes the model file, with what the validation photos say of presence and of activation ranges."""
    network, settings, machine, corpus = trainer.network, trainer.settings, trainer.machine, trainer.sampler.corpus
    architecture = architecture_of(card)
    if architecture.compact:
        with torch.no_grad():  # half precision halves the file; calibrate on what will be stored
            for parameter in trainer.decoder_parameters + trainer.encoder_parameters:
                parameter.copy_(parameter.half())
    choice = Choice("torch", "bf16" if machine.bf16 else "fp32", str(machine.device))
    card = replace(card, gain=settings.gain, bias=settings.bias, presence_shift=None, map_support=None)
    if architecture.has_presence_head and trainer.sampler.empties:
        card = replace(card, presence_shift=0.0, map_support=MapSupport())
        unshifted = Detector(TorchRuntime(choice, copy.deepcopy(network), card, batch=1), card)
        shift = _presence_shift(unshifted, [corpus[index] for index in validation], settings.recall)
        card = replace(card, presence_shift=shift)

    finished = copy.deepcopy(network)
    detector = Detector(TorchRuntime(choice, finished, card, batch=1), card)
    shown = validation or training
    scenes = [corpus[shown[place]] for place in np.unique(np.linspace(0, len(shown) - 1, SAMPLES).astype(int))]
    with measuring_ranges(finished) as ranges:
        masks = [detector.predict(scene.rgb).mask for scene in scenes]
        detector.glance(read_photo(EXAMPLE_PHOTO).rgb)  # int8 is judged on this photo, so the ranges must hold it
    modelfile.save(folder / MODEL_FILE, network, card, ranges if architecture.compact else None)
    draw_samples(folder / "samples.jpg", scenes, masks)
    draw_curves(folder / "curves.png", history)


def _presence_shift(detector: Detector, scenes: list[Scene], recall: float) -> float:
    """Raises the scores as far as is needed to find `recall` of the objects. It never lowers them."""

    def presence(scene: Scene) -> float:
        return detector.presence(detector.look(scene.rgb))

    occupied = np.array([presence(s) for s in scenes if s.kind == "present" or s.object_pixels.any()])
    empty = np.array([presence(scene) for scene in scenes if scene.kind == "empty"])
    if not len(occupied):
        return 0.0
    shift = max(0.0, -float(np.quantile(occupied, 1 - recall)))
    note(
        f"Presence on validation photos: {(occupied + shift >= 0).sum()} of {len(occupied)} objects found, "
        f"{(empty + shift >= 0).sum()} false alarms in {len(empty)} empty scenes"
    )
    return shift
