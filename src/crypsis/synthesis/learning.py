"""Training a translator, with the trainer's devices, checkpoints and progress."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Example
from crypsis.evaluation.measures.contrast import Reading, contrastive_index
from crypsis.models.cyclegan import CycleGan
from crypsis.synthesis.adversaries import Adversaries
from crypsis.synthesis.inputs import read_pair
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.synthesis.translator import Translator, preprocessing
from crypsis.training.cache import DiskCache
from crypsis.training.checkpoint import Checkpointer, fingerprint
from crypsis.training.corpus import Corpus
from crypsis.training.machine import Machine

PAPER_THRESHOLD = 20.0
CALIBRATION_PHOTOS = 400


def learn(
    salient: list[Example], like: list[Example], settings: TranslatorSettings, machine: Machine, folder: Path
) -> Translator:
    torch.manual_seed(settings.seed)
    gan, prepared = CycleGan(settings.network), preprocessing(settings.size)
    checkpointer = Checkpointer(folder, settings.model_dump(), fingerprint(salient + like), machine)
    with ExitStack() as cleanup:
        corpora = []
        for side, examples in enumerate((salient, like)):
            cache = DiskCache(folder / f".cache-{machine.rank}-{side}", settings.cache_gb / 2)
            cleanup.callback(cache.clear)
            corpora.append(Corpus(examples, prepared, False, cache))
        adversaries = Adversaries(gan, settings, corpora[0], corpora[1], machine)
        checkpoint = checkpointer.resume(adversaries, adversaries.steps)
        with progress("Training", adversaries.steps, checkpoint.step) as advance:
            while checkpoint.step < adversaries.steps:
                adversaries.train_step(checkpoint.step)
                checkpoint.step += 1
                checkpointer.save(checkpoint, adversaries, force=checkpoint.step == adversaries.steps)
                advance(1)
    return Translator(gan, settings.network, prepared, _thresholds(like, settings.quantile))


def _thresholds(like: list[Example], quantile: float) -> dict[str, float]:
    """A sample passes if it stands out no more than this share of the real camouflaged photos."""
    readings: tuple[Reading, ...] = ("object", "literal")

    def indices(example: Example) -> list[float]:
        rgb, mask = read_pair(example)
        return [contrastive_index(rgb, mask, reading) for reading in readings]

    table = np.array(list(threaded_map(indices, like[:: len(like) // CALIBRATION_PHOTOS + 1])))
    columns = [column[np.isfinite(column)] for column in table.T]
    if not len(columns[0]):
        note(f"No masks to calibrate the threshold on, so it is the paper's {PAPER_THRESHOLD:g}")
    return {
        reading: float(np.quantile(column, quantile)) if len(column) else PAPER_THRESHOLD
        for reading, column in zip(readings, columns, strict=True)
    }
