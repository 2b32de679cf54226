"""A training run from start to end."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import claiming
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Example
from crypsis.models.card import Card
from crypsis.models.network import Network
from crypsis.models.tracing import graphs_of
from crypsis.training.batches import Sampler, Step, check_favour, epoch_share, plan
from crypsis.training.boxes import BoxOutliner
from crypsis.training.cache import DiskCache
from crypsis.training.checkpoint import DATA, MODEL_FILE, Checkpoint, Checkpointer, fingerprint, recorded_settings
from crypsis.training.corpus import Corpus, gather
from crypsis.training.finish import finish
from crypsis.training.kinds import kinds_by_photo
from crypsis.training.loading import batches_of
from crypsis.training.machine import Machine
from crypsis.training.relabelling import relabel
from crypsis.training.settings import PRESET, Settings, preset_for, read_choices, settings_from
from crypsis.training.sizing import (
    has_few_masks,
    with_enough_steps,
    with_final_size,
    with_matched_search,
    with_relabelling,
)
from crypsis.training.starting_point import open_teacher, start_file, starting_point
from crypsis.training.tiling import finer_search
from crypsis.training.trainer import Trainer

VALIDATIONS = {"cpu": 4, "gpu": 10}  # per phase, as each costs about as much as a small epoch
NO_EMPTY_SCENES = (
    "This run has no empty scenes, so its model cannot tell blank photos, and may mark something in each. To teach it, "
    "add --empty with a folder of blank photos, give some photos an all-black mask, or press X on them in the page"
)


def run_training(
    folder: Path,
    data: list[Path],
    empty: list[Path],
    present: list[Path],
    recipe: Path | None,
    overrides: Mapping[str, Any],
    validate_on: Collection[str] | None,
    on_progress: Callable[[float], None] | None,
) -> Path:
    """The work of `crypsis.train`."""
    earlier = recorded_settings(folder)
    choices = read_choices(recipe, overrides)
    examples = gather(data, settings_from(preset_for(choices, earlier), choices).labels, empty, present)
    preset = preset_for(choices, earlier, has_few_masks(example.kind for example in examples))
    chosen = settings_from(preset, choices)
    if validate_on is not None:
        examples = [replace(example, validates=example.name in validate_on) for example in examples]
    examples = _as_begun(examples, earlier)
    machine = Machine(chosen.device, chosen.precision)

    with machine.working(), ExitStack() as cleanup:
        network, card = starting_point(chosen, earlier)
        teacher, card = open_teacher(chosen, network, card)
        note(f"Licence: {card.licence}")
        if machine.rank == 0:
            cleanup.enter_context(claiming(folder))
        recorded = chosen.model_dump() | {"network": card.options, PRESET: preset}
        checkpointer = Checkpointer(folder, recorded, fingerprint(examples), machine)
        cache = DiskCache(folder / f".cache-{machine.rank}", chosen.cache_gb / machine.processes)
        cleanup.callback(cache.clear)
        corpus, card = _read_corpus(examples, network, card, chosen, machine, cache)
        kinds = kinds_by_photo(corpus)
        training, validation = corpus.split(chosen.validation)
        if not any(corpus[index].object_pixels.any() for index in training):
            raise CrypsisError("no label marks an object, so there is nothing to learn")
        if min(chosen.batch, len(training)) < machine.processes:
            raise CrypsisError(f"{machine.processes} processes need a batch of at least as many photos")
        labelled = [corpus.examples[index].name for index in training if corpus.kinds[index] in ("mask", "scribble")]
        if not earlier:
            check_favour(chosen, labelled)
        if not any(corpus.kinds[index] == "empty" for index in training):
            note(NO_EMPTY_SCENES)
        shares = {index: epoch_share(chosen, corpus.examples[index].name, corpus.kinds[index]) for index in training}
        chosen = with_relabelling(chosen, (corpus.kinds[index] for index in training))
        chosen = with_enough_steps(with_final_size(chosen, choices), len(training), machine.processes)
        steps = plan(chosen, shares, card.preprocessing.size, machine.processes, corpus.aspects)
        if chosen.match_search and steps:
            card = with_matched_search(card, steps[-1].size)
        if machine.rank == 0:
            graphs_of(network, card)  # now, so that an encoder without a graph wastes no training
        trainer = Trainer(network, chosen, Sampler(corpus, chosen, training, network.stride), machine, teacher)
        checkpoint = checkpointer.resume(trainer, len(steps))
        note(
            f"Training on {len(training)} photos and validating on {len(validation)}, "
            f"on {machine.device} in {'bf16' if machine.bf16 else 'fp32'}"
        )
        with machine.casting_once(network):
            on_labels = sum(step.phase != "relabelled" for step in steps)
            _take_steps(trainer, steps, on_labels, validation, checkpoint, checkpointer, on_progress)
            if on_labels < len(steps):
                relabel(trainer, card, training, folder)
                _take_steps(trainer, steps, len(steps), validation, checkpoint, checkpointer, on_progress)
        if machine.rank == 0:
            finish(trainer, card, training, validation, kinds, checkpoint.history, folder)
    return folder / MODEL_FILE


def _read_corpus(
    examples: list[Example], network: Network, card: Card, settings: Settings, machine: Machine, cache: DiskCache
) -> tuple[Corpus, Card]:
    """The scenes of a run, and its card with a search that is fine enough for their objects."""
    outline = None
    if any(example.kind == "boxes" for example in examples):
        outline = BoxOutliner(network, card, bool(start_file(settings)) and not settings.scratch, machine.choice)
    corpus = Corpus(examples, card.preprocessing, settings.augment.zoom > 0 or settings.tiles, cache, outline)
    extents = [corpus.extents[index] for index in corpus.kinds]
    finer = finer_search(card.search, extents) if settings.tiles and card.search else None
    if not finer:
        return corpus, card
    corpus.add_tiles(finer)
    note(f"Many objects are small beside their photos, so {len(corpus.tiles)} tiles count as photos too")
    return corpus, replace(card, search=finer)


def _as_begun(examples: list[Example], earlier: dict[str, Any]) -> list[Example]:
    """A run that was begun without its set's validation photos goes on with those that it held out itself."""
    without = [replace(example, validates=None) for example in examples if not example.validates]
    return without if earlier and without != examples and fingerprint(without) == earlier[DATA] else examples


def _take_steps(
    trainer: Trainer,
    steps: list[Step],
    end: int,
    validation: list[int],
    checkpoint: Checkpoint,
    checkpointer: Checkpointer,
    on_progress: Callable[[float], None] | None,
) -> None:
    """Goes on from the checkpoint, until `end` steps of the run are done."""
    machine, remaining = trainer.machine, steps[checkpoint.step : end]
    validations = VALIDATIONS["cpu" if machine.device.type == "cpu" else "gpu"]
    batches = batches_of(remaining, trainer.sampler, machine)
    total, done = (sum(step.cost for step in part) for part in (steps, steps[: checkpoint.step]))
    with progress("Training", total, done) as advance:
        for step, batch in zip(remaining, batches, strict=True):
            checkpoint.losses.append(trainer.train_step(checkpoint.step, step, batch))
            checkpoint.step += 1
            if step.ends_epoch:
                due = (step.epochs - step.epoch) % -(-step.epochs // validations) == 0
                iou = trainer.validate(validation, step.size) if due else None
                loss = float(np.mean(checkpoint.losses))
                checkpoint.history.append({"phase": step.phase, "epoch": step.epoch, "loss": loss, "iou": iou})
                checkpoint.losses = []
                if machine.rank == 0:
                    score = "" if iou is None else f", validation IoU {iou:.3f}"
                    note(f"{step.phase} epoch {step.epoch}/{step.epochs} at {step.size} px: loss {loss:.3f}{score}")
            checkpointer.save(checkpoint, trainer, force=step.ends_epoch)
            done += step.cost
            advance(step.cost)
            if on_progress:
                on_progress(min(done / total, 1))
