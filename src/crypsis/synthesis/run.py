"""From a salient data set to a camouflaged one: train, translate, filter."""

import json
import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import claiming, write_file
from crypsis.common.progress import progress
from crypsis.common.tables import write_csv
from crypsis.common.validation import validated
from crypsis.data.charts import save_sheet
from crypsis.data.datasets import Example
from crypsis.data.labels import encode_mask
from crypsis.data.photos import write_image
from crypsis.evaluation.measures.contrast import Reading, contrastive_index
from crypsis.inference.drawing import fitted
from crypsis.synthesis.inputs import (
    check_enough,
    read_camouflaged,
    read_masked_photo,
    read_salient,
    read_unlabelled_pixels,
)
from crypsis.synthesis.learning import train_translator
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.synthesis.translator import Translator
from crypsis.training.machine import Machine
from crypsis.training.settings import read_choices

SUMMARY_FILE, TRANSLATOR_FILE = "summary.json", "translator.safetensors"
SAMPLE_FOLDERS = ("images", "masks")
SHEET_PAIRS = 18  # of photos before and after, on the contact sheet


@dataclass(frozen=True)
class Sample:
    """A row of index.csv: how much an object stands out, before its translation and after."""

    name: str
    kept: bool
    index_before: float
    index: float
    colour_distance_before: float
    colour_distance: float


def camouflage(
    salient: Path,
    like: Path | None,
    folder: Path,
    translator_file: Path | None = None,
    reading: Reading = "object",
    threshold: float | None = None,
    recipe: Path | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> dict[str, Any] | None:
    """Translates a salient data set, and writes the samples that hide well enough as a new one in `folder`.

    Args:
        salient: A data set with masks.
        like: A data set of camouflaged photos, to train a translator on.
        folder: The output folder. A run that it holds is resumed.
        translator_file: A trained translator, in place of `like`.
        reading: Which reading of the contrastive index judges the samples.
        threshold: The highest index that is kept; by default, the translator's.
        recipe: A TOML file of `TranslatorSettings`.
        overrides: Single settings, by their dotted keys.

    Returns:
        The content of summary.json; with several processes, None in all but the first.
    """
    if bool(like) == bool(translator_file):
        raise CrypsisError("give either --like, to train a translator, or --translator, to use one")
    settings = validated(TranslatorSettings, read_choices(recipe, overrides or {}))
    _check_output(folder, [salient, like] if like else [salient])
    examples = read_salient(salient)
    machine = Machine(settings.device, settings.precision)
    if like:
        check_enough(examples, salient)
        camouflaged = read_camouflaged(like)
        check_enough(camouflaged, like)

    with machine.working(), claiming(folder) if machine.rank == 0 else nullcontext():
        if translator_file:
            translator = Translator.load(translator_file)
            machine.prepare(translator.gan)
        else:
            translator = train_translator(examples, camouflaged, settings, machine, folder)
        if machine.rank:
            return None
        translator.save(folder / TRANSLATOR_FILE)
        limit = translator.thresholds[reading] if threshold is None else threshold
        return _write_samples(translator, examples, reading, limit, folder)


def _check_output(folder: Path, inputs: list[Path]) -> None:
    """Refuses an output folder in which a run would replace what it did not write."""
    is_ours = (folder / SUMMARY_FILE).is_file() and (folder / TRANSLATOR_FILE).is_file()
    for taken in (folder / name for name in SAMPLE_FOLDERS):
        if taken.exists() and not is_ours:
            raise CrypsisError(f"{taken} exists and is not from crypsis camouflage; choose another output folder")
    if folder.resolve() in [path.resolve() for path in inputs]:
        raise CrypsisError(f"{folder} is one of the inputs; choose another output folder")


def _write_samples(
    translator: Translator, examples: list[Example], reading: Reading, threshold: float, folder: Path
) -> dict[str, Any]:
    """Translates every example, writes those that pass the threshold, and returns the summary."""
    write_file(folder / SUMMARY_FILE, json.dumps({"finished": False}))
    for name in SAMPLE_FOLDERS:  # an earlier threshold may have kept other samples
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir()
    samples: list[Sample] = []
    kept_pictures: list[np.ndarray] = []
    dropped_pictures: list[np.ndarray] = []
    with progress("Translating", len(examples)) as advance:
        for example in examples:
            before, mask = read_masked_photo(example)
            after = translator.translate(before, mask)
            index = contrastive_index(after, mask, reading)
            sample = Sample(
                name=example.name,
                kept=index <= threshold,
                index_before=contrastive_index(before, mask, reading),
                index=index,
                colour_distance_before=_colour_distance(before, mask),
                colour_distance=_colour_distance(after, mask),
            )
            samples.append(sample)
            if sample.kept:
                write_image(folder / "images" / f"{example.name}.png", after)
                content = encode_mask(mask, read_unlabelled_pixels(example, mask.shape))
                write_file(folder / "masks" / f"{example.name}.png", content)
            pictures = kept_pictures if sample.kept else dropped_pictures
            if len(pictures) < 2 * SHEET_PAIRS:
                pictures += [fitted(before, 400), fitted(after, 400)]
            advance(1)
    write_csv(folder / "index.csv", [column.name for column in fields(Sample)], map(astuple, samples))
    save_sheet(folder / "before-and-after.jpg", kept_pictures or dropped_pictures, columns=6)
    summary = _summary(samples, reading, threshold)
    write_file(folder / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")
    return summary


def _summary(samples: list[Sample], reading: Reading, threshold: float) -> dict[str, Any]:
    kept = [sample for sample in samples if sample.kept]
    summary = {"finished": True, "photos": len(samples), "kept": len(kept), "reading": reading, "threshold": threshold}
    if kept:
        summary["colour_distance_before"] = fmean(sample.colour_distance_before for sample in kept)
        summary["colour_distance"] = fmean(sample.colour_distance for sample in kept)
    return summary


def _colour_distance(rgb: np.ndarray, mask: np.ndarray) -> float:
    """The distance between the mean RGB colours of object and background, on the scale of 0..255."""
    return float(np.linalg.norm(rgb[mask].mean(axis=0) - rgb[~mask].mean(axis=0)))
