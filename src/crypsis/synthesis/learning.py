"""Training a translator, with the trainer's devices, checkpoints and progress."""

from contextlib import ExitStack
from pathlib import Path
from typing import get_args

import numpy as np
import torch

from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Example
from crypsis.evaluation.measures.contrast import Reading, contrastive_index
from crypsis.models.cyclegan import CycleGan
from crypsis.synthesis.inputs import read_masked_photo
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.synthesis.trainer import GanTrainer
from crypsis.synthesis.translator import Translator, preprocessing
from crypsis.training.cache import DiskCache
from crypsis.training.checkpoint import Checkpointer, fingerprint
from crypsis.training.corpus import Corpus
from crypsis.training.machine import Machine

PAPER_THRESHOLD = 20.0  # of the contrastive index
CALIBRATION_PHOTOS = 400  # at most


def train_translator(
    salient: list[Example], camouflaged: list[Example], settings: TranslatorSettings, machine: Machine, folder: Path
) -> Translator:
    """Trains a translator between the two sets. It resumes from the checkpoint in `folder`, if there is one."""
    torch.manual_seed(settings.seed)
    gan, prepared = CycleGan(settings.network), preprocessing(settings.size)
    checkpointer = Checkpointer(folder, settings.model_dump(), fingerprint(salient + camouflaged), machine)
    with ExitStack() as cleanup:
        corpora = []
        for side, examples in enumerate((salient, camouflaged)):
            cache = DiskCache(folder / f".cache-{machine.rank}-{side}", settings.cache_gb / 2)
            cleanup.callback(cache.clear)
            corpora.append(Corpus(examples, prepared, False, cache))
        trainer = GanTrainer(gan, settings, corpora[0], corpora[1], machine)
        checkpoint = checkpointer.resume(trainer, trainer.steps)
        with progress("Training", trainer.steps, checkpoint.step) as advance:
            while checkpoint.step < trainer.steps:
                trainer.train_step(checkpoint.step)
                checkpoint.step += 1
                checkpointer.save(checkpoint, trainer, force=checkpoint.step == trainer.steps)
                advance(1)
    return Translator(gan, settings.network, prepared, _thresholds(camouflaged, settings.quantile))


def _thresholds(camouflaged: list[Example], quantile: float) -> dict[str, float]:
    """For each reading, the contrastive index that this share of the real camouflaged photos stay under."""
    readings: tuple[Reading, ...] = get_args(Reading)

    def indices(example: Example) -> list[float]:
        rgb, mask = read_masked_photo(example)
        return [contrastive_index(rgb, mask, reading) for reading in readings]

    sample = camouflaged[:: len(camouflaged) // CALIBRATION_PHOTOS + 1]
    table = np.array(list(threaded_map(indices, sample)))
    columns = [column[np.isfinite(column)] for column in table.T]
    if not len(columns[0]):
        note(f"No masks to calibrate the threshold on, so it is the paper's {PAPER_THRESHOLD:g}")
    return {
        reading: float(np.quantile(column, quantile)) if len(column) else PAPER_THRESHOLD
        for reading, column in zip(readings, columns, strict=True)
    }
