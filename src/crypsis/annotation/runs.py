"""`runs/`: the models that were trained from the page. A run gets its number only when it has succeeded."""

import json
import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from crypsis.annotation.comparison import Comparison
from crypsis.common.files import write_file

MODEL_FILE, OUTCOME_FILE = "model.safetensors", "comparison.json"


@dataclass(frozen=True)
class Outcome:
    """What the page knows of a run beyond its model. A run of 0.2.0 has none of it."""

    start: str | None = None  # the model that it started from
    trained_on: list[str] = field(default_factory=list)  # the names of the examples
    comparison: Comparison | None = None

    @property
    def is_worse(self) -> bool:
        """Whether the model that was in use before got more held-out photos right."""
        return self.comparison is not None and self.comparison.new.right < self.comparison.old.right


OUTCOME = TypeAdapter(Outcome)


def read_outcome(run: Path) -> Outcome:
    """The outcome that is stored in a run's folder, or a blank one."""
    with suppress(OSError, ValueError):
        return OUTCOME.validate_python(json.loads((run / OUTCOME_FILE).read_bytes()))
    return Outcome()


def write_outcome(run: Path, outcome: Outcome) -> None:
    """Stores an outcome in a run's folder."""
    write_file(run / OUTCOME_FILE, json.dumps(OUTCOME.dump_python(outcome), indent=2))


def _numbered(folder: Path) -> list[Path]:
    return sorted((run for run in folder.glob("*") if run.name.isdecimal()), key=lambda run: int(run.name))


def finished_runs(folder: Path) -> list[Path]:
    """The runs that have a model, oldest first."""
    return [run for run in _numbered(folder) if (run / MODEL_FILE).is_file()]


def next_run(folder: Path) -> Path:
    """Where the next run that succeeds goes."""
    return folder / str(max((int(run.name) for run in _numbered(folder)), default=0) + 1)


def model_name(model: str) -> str:
    """What the page calls a model: a shipped one's name, or the end of a path such as `runs/2`."""
    path = Path(model)
    return "/".join((path.parent if path.name == MODEL_FILE else path).parts[-2:])


def predict_command(photos: Path, run: Path) -> str:
    """A command that uses a run's model, from any folder, quoted for this system's shell."""
    words = ["crypsis", "predict", str(photos), "-m", str(run), "-o", f"crypsis-out-{run.name}"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
