"""The end of a run: calibration, the model file, and pictures of how it went."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from crypsis.common.progress import note
from crypsis.inference.detector import Detector
from crypsis.inference.graph import Graph
from crypsis.inference.torch_backend import TorchBackend
from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.quantisation import measuring_ranges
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
    network, settings, machine, corpus = trainer.network, trainer.settings, trainer.machine, trainer.sampler.corpus
    is_lynx, has_presence = card.network == "lynx", card.network == "lynx" and bool(trainer.sampler.empties)
    if is_lynx:
        with torch.no_grad():  # half precision halves the file; calibrate on what will be stored
            for parameter in trainer.decoder_parameters + trainer.encoder_parameters:
                parameter.copy_(parameter.half())
    card = replace(card, gain=settings.gain, bias=settings.bias, presence_shift=0.0 if has_presence else None)
    graph = Graph(copy.deepcopy(network), card)
    detector = Detector(TorchBackend(graph, [machine.device], "bf16" if machine.bf16 else "fp32", batch=1), card)

    if has_presence:
        shift = _presence_shift(detector, [corpus[index] for index in validation], settings.recall)
        graph.card = card = replace(card, presence_shift=shift)
    shown = validation or training
    scenes = [corpus[shown[place]] for place in np.unique(np.linspace(0, len(shown) - 1, SAMPLES).astype(int))]
    with measuring_ranges(graph.network) as ranges:
        masks = [detector.predict(scene.rgb).mask for scene in scenes]
    modelfile.save(folder / MODEL_FILE, network, card, ranges if is_lynx else None)
    draw_samples(folder / "samples.jpg", scenes, masks)
    draw_curves(folder / "curves.png", history)


def _presence_shift(detector: Detector, scenes: list[Scene], recall: float) -> float:
    """Raises the scores as far as is needed to find `recall` of the objects. It never lowers them."""

    def presence(scene: Scene) -> float:
        looks, passes = detector.look(scene.rgb)
        return detector.presence(looks, passes[0])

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
