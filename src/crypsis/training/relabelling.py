"""Self-training: the model that scribbles have taught turns them into masks, and then learns from those."""

import copy
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from crypsis.common.files import write_file
from crypsis.common.progress import note, progress
from crypsis.data.labels import BACKGROUND, OBJECT, UNLABELLED, encode_scribbles
from crypsis.data.photos import Photo
from crypsis.inference.detector import Detector
from crypsis.inference.regions import find_regions
from crypsis.models.card import Card
from crypsis.models.search_rules import ObjectRules
from crypsis.runtimes.torch_batches import TorchRuntime
from crypsis.training.batches import Sampler
from crypsis.training.scene import Scene
from crypsis.training.trainer import Trainer

MASKS_FILE = "relabelled.pt"
LEAST_ON_OBJECT, MOST_ON_BACKGROUND = 0.8, 0.02  # the shares of each class of stroke that a mask may cover


def relabel(trainer: Trainer, card: Card, training: list[int], folder: Path) -> None:
    """Gives the trainer masks in place of scribbles. They are made once, and kept in the run's folder."""
    corpus, machine, path = trainer.sampler.corpus, trainer.machine, folder / MASKS_FILE
    scribbled = [index for index in training if corpus.kinds[index] == "scribble"]
    if all(machine.gather(path.is_file())):
        masks = torch.load(path, weights_only=True)
    else:
        parts = machine.gather(_made_masks(trainer, card, machine.shard(scribbled)))
        masks = {index: mask for part in parts for index, mask in part.items()}
        if machine.rank == 0:
            file = io.BytesIO()
            torch.save(masks, file)
            write_file(path, file.getvalue())
    note(f"{len(masks)} of {len(scribbled)} scribbled photos now have a mask that agrees with their strokes")
    corpus.use_masks(masks)
    trainer.sampler = Sampler(corpus, trainer.settings, training, trainer.network.stride)


def _made_masks(trainer: Trainer, card: Card, indices: list[int]) -> dict[int, bytes]:
    """By scene, the PNG of a label in the values of scribbles."""
    card = replace(card, gain=1.0, bias=0.0)
    detector = Detector(TorchRuntime(trainer.machine.choice, copy.deepcopy(trainer.network), card, batch=1), card)
    masks = {}
    with progress("Making masks", len(indices)) as advance:
        for index in indices:
            scene = trainer.sampler.corpus[index]
            found = detector.predict(Photo(scene.rgb, *scene.rgb.shape[1::-1]))
            if (label := label_from(found.logits > 0, scene)) is not None:
                masks[index] = encode_scribbles(label)
            advance(1)
    return masks


def label_from(marked: np.ndarray, scene: Scene) -> np.ndarray | None:
    """An h×w bool prediction as a label in the values of scribbles; None if it contradicts the scene's strokes.

    An object without a stroke stays unlabelled, as it may be false, or one that the person has passed over.
    """
    on_object, on_background = scene.label == OBJECT, scene.label == BACKGROUND
    if not on_object.any() or marked[on_object].mean() < LEAST_ON_OBJECT:
        return None
    if np.count_nonzero(marked[on_background]) > MOST_ON_BACKGROUND * np.count_nonzero(on_background):
        return None
    label = np.full(marked.shape, BACKGROUND, np.uint8)
    for region in find_regions(marked, ObjectRules.reach):
        is_stroked = on_object[region.box.window][region.inside].any()
        label[region.box.window][region.inside] = OBJECT if is_stroked else UNLABELLED
    return np.where(scene.label == UNLABELLED, label, scene.label)
