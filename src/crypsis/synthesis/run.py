"""From a salient data set to a camouflaged one: train, translate, filter."""

import json
import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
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
from crypsis.synthesis.inputs import check_enough, read_like, read_pair, read_salient, read_unlabelled_pixels
from crypsis.synthesis.learning import learn
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.synthesis.translator import Translator
from crypsis.training.machine import Machine
from crypsis.training.settings import read_choices

SUMMARY_FILE, TRANSLATOR_FILE = "summary.json", "translator.safetensors"
SHEET_PAIRS = 18
COLUMNS = ["name", "kept", "index_before", "index", "colour_distance_before", "colour_distance"]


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
    """Returns the summary; with several processes, only in the first."""
    if bool(like) == bool(translator_file):
        raise CrypsisError("give either --like, to train a translator, or --translator, to use one")
    settings = validated(TranslatorSettings, read_choices(recipe, overrides or {}))
    if not (folder / SUMMARY_FILE).is_file() or not (folder / TRANSLATOR_FILE).is_file():
        for taken in (folder / name for name in ("images", "masks") if (folder / name).exists()):
            raise CrypsisError(f"{taken} exists and is not from crypsis camouflage; choose another output folder")
    if folder.resolve() in (salient.resolve(), like and like.resolve()):
        raise CrypsisError(f"{folder} is one of the inputs; choose another output folder")
    examples, machine = read_salient(salient), Machine(settings.device, settings.precision)
    if like:
        check_enough(examples, salient)
        check_enough(models := read_like(like), like)

    with machine.working(), claiming(folder) if machine.rank == 0 else nullcontext():
        if translator_file:
            translator = Translator.load(translator_file)
            machine.adopt(translator.gan)
        else:
            translator = learn(examples, models, settings, machine, folder)
        if machine.rank:
            return None
        translator.save(folder / TRANSLATOR_FILE)
        limit = translator.thresholds[reading] if threshold is None else threshold
        return _write_samples(translator, examples, reading, limit, folder)


def _write_samples(
    translator: Translator, examples: list[Example], reading: Reading, threshold: float, folder: Path
) -> dict[str, Any]:
    write_file(folder / SUMMARY_FILE, json.dumps({"finished": False}))
    for name in ("images", "masks"):  # an earlier threshold may have kept other samples
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).mkdir()
    rows: list[list[Any]] = []
    sheets: dict[bool, list[np.ndarray]] = {True: [], False: []}
    with progress("Translating", len(examples)) as advance:
        for example in examples:
            rgb, mask = read_pair(example)
            pair = (rgb, translator.translate(rgb, mask))
            indices = [contrastive_index(picture, mask, reading) for picture in pair]
            kept = indices[1] <= threshold
            rows.append([example.name, kept, *indices, *(_colour_distance(picture, mask) for picture in pair)])
            if kept:
                write_image(folder / "images" / f"{example.name}.png", pair[1])
                content = encode_mask(mask, read_unlabelled_pixels(example, mask.shape))
                write_file(folder / "masks" / f"{example.name}.png", content)
            if len(sheets[kept]) < 2 * SHEET_PAIRS:
                sheets[kept] += [fitted(picture, 400) for picture in pair]
            advance(1)
    write_csv(folder / "index.csv", COLUMNS, rows)
    save_sheet(folder / "before-and-after.jpg", sheets[True] or sheets[False], columns=6)
    distances = [row[-2:] for row in rows if row[1]]
    summary = {
        "finished": True,
        "photos": len(rows),
        "kept": len(distances),
        "reading": reading,
        "threshold": threshold,
    }
    if distances:
        summary |= dict(zip(COLUMNS[-2:], np.mean(distances, axis=0).tolist(), strict=True))
    write_file(folder / SUMMARY_FILE, json.dumps(summary, indent=2) + "\n")
    return summary


def _colour_distance(rgb: np.ndarray, mask: np.ndarray) -> float:
    """Between the mean RGB colours of object and background."""
    return float(np.linalg.norm(rgb[mask].mean(axis=0) - rgb[~mask].mean(axis=0)))
