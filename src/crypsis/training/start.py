"""`crypsis.train`. This file does not import PyTorch, so that a small install can say what it lacks."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from crypsis.common.extras import require

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def train(
    data: Folders,
    run: str | os.PathLike[str],
    model: str | os.PathLike[str] | None = None,
    *,
    labels: str | None = None,
    empty: Folders = (),
    present: Folders = (),
    scratch: bool | None = None,
    recipe: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    validate_on: Collection[str] | None = None,
    on_progress: Callable[[float], None] | None = None,
) -> Path:
    """Trains a model, or resumes its run. It needs the extra `crypsis[train]`.

    Args:
        data: One or more data sets, or folders that were labelled with `crypsis annotate`.
        run: The folder for the checkpoint and the model file.
        model: A model's name, or a model file to go on from.
        labels: `masks`, `scribbles`, or `auto`, which takes a photo's mask before its scribbles.
        empty: Folders of photos that hold nothing.
        present: Folders of photos that hold something, unmarked.
        scratch: Whether to start from the pretrained encoder alone.
        recipe: A TOML file of settings.
        settings: Single settings that override the recipe, with dotted keys such as `tuned.epochs`.
        validate_on: The names of the photos to hold out, as `night/a` for `night/a.jpg`, in place of a share.
        on_progress: Is told the share of the training that is done, after each step.

    Returns:
        The path of the model file.
    """
    require("train", "Training")
    from crypsis.training.run import run_training

    named = {"model": model and os.fspath(model), "labels": labels, "scratch": scratch}
    overrides = {key: value for key, value in named.items() if value is not None} | dict(settings or {})
    recipe_file = Path(recipe) if recipe else None
    return run_training(
        Path(run), _paths(data), _paths(empty), _paths(present), recipe_file, overrides, validate_on, on_progress
    )


def _paths(folders: Folders) -> list[Path]:
    return [Path(folders)] if isinstance(folders, str | os.PathLike) else [Path(folder) for folder in folders]
