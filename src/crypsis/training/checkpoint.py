"""A run's folder: what it was started with, and how far it has come."""

import hashlib
import io
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, Protocol

import torch

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.common.progress import note
from crypsis.data.datasets import Example
from crypsis.training.machine import Machine
from crypsis.training.settings import PRESET

FORMAT = 1
SAVE_SECONDS = 60
DATA = "the photos or labels"
RECORD_FILE, CHECKPOINT_FILE, MODEL_FILE = "training.json", "checkpoint.pt", "model.safetensors"
# These may change between the sittings of a run, as they do not steer its training.
FREE_SETTINGS = {"device", "cache_gb", "gain", "bias", "recall", "licence", "quantile", PRESET}


@dataclass
class Checkpoint:
    """How far a run has come."""

    step: int = 0  # the next one to take
    losses: list[float] = field(default_factory=list)  # of the epoch so far
    history: list[dict[str, Any]] = field(default_factory=list)  # an entry per epoch


class Stateful(Protocol):
    """What a checkpoint needs of a trainer."""

    def state(self) -> dict[str, Any]:
        """All that must be saved to go on from here."""

    def restore(self, state: dict[str, Any]) -> None:
        """Goes back to what `state` gave."""


def fingerprint(examples: list[Example]) -> str:
    """Of names, photo sizes and label contents, which all survive a copy to another machine."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.name, example.kind, example.photo.stat().st_size]).encode())
        digest.update(example.label_content())
    return digest.hexdigest()


def recorded_settings(folder: Path) -> dict[str, Any]:
    """What the run in this folder was started with; nothing if there is none to resume."""
    record = folder / RECORD_FILE
    if not (record.is_file() and ((folder / CHECKPOINT_FILE).is_file() or any(folder.glob("*.safetensors")))):
        return {}
    earlier = json.loads(record.read_bytes())
    if earlier["format"] > FORMAT:
        raise CrypsisError(f"{folder} was written by a newer Crypsis; upgrade to resume it")
    return earlier["settings"] | {DATA: earlier["data"]}


class Checkpointer:
    """Saves a run's state in its folder, and finds it there again."""

    def __init__(self, folder: Path, settings: dict[str, Any], data: str, machine: Machine) -> None:
        """Refuses a folder whose run was started with other settings or data."""
        self.path, self.writes = folder / CHECKPOINT_FILE, machine.rank == 0
        self.saved = time.monotonic()
        if earlier := recorded_settings(folder):
            if changed := _changes(earlier, settings | {DATA: data}):
                raise CrypsisError(f"{folder} holds a run that differs in {', '.join(changed)}; choose another folder")
        elif any(folder.glob("*.safetensors")):
            raise CrypsisError(f"{folder} already holds a model file; choose another folder")
        if self.writes:
            write_file(
                folder / RECORD_FILE, json.dumps({"format": FORMAT, "settings": settings, "data": data}, indent=2)
            )

    def resume(self, trainer: Stateful, steps: int) -> Checkpoint:
        """Restores the trainer from the folder's checkpoint, if there is one. `steps` is the length of the run."""
        if not self.path.is_file():
            return Checkpoint()
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, UnpicklingError, EOFError):
            raise CrypsisError(f"{self.path} is damaged; delete it to train from the start") from None
        trainer.restore(saved.pop("trainer"))
        note(f"Resuming at step {saved['step']} of {steps}")
        return Checkpoint(**saved)

    def save(self, checkpoint: Checkpoint, trainer: Stateful, force: bool) -> None:
        """Writes the checkpoint if that is forced, or if the last one is old."""
        if self.writes and (force or time.monotonic() - self.saved > SAVE_SECONDS):
            file = io.BytesIO()  # PyTorch's own writer hides the cause when a disk is full
            torch.save(vars(checkpoint) | {"trainer": trainer.state()}, file)
            write_file(self.path, file.getvalue())
            self.saved = time.monotonic()


def _changes(before: dict[str, Any], now: dict[str, Any], prefix: str = "") -> list[str]:
    changed = []
    for key in sorted((before.keys() & now.keys()) - FREE_SETTINGS):
        if isinstance(before[key], dict):
            changed += _changes(before[key], now[key], f"{prefix}{key}.")
        elif before[key] != now[key]:
            changed.append(prefix + key)
    return changed
