"""Training on a folder's labels in a process of its own, so that the page stays quick."""

import multiprocessing
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crypsis.common.errors import CrypsisError, describe


@dataclass(frozen=True)
class Progress:
    """The share of the training that is done."""

    fraction: float


@dataclass(frozen=True)
class Trained:
    """The end of a run that succeeded."""

    model: Path


@dataclass(frozen=True)
class Failed:
    """The end of a run that did not."""

    message: str


def _runs(folder: Path) -> list[Path]:
    return sorted((run for run in folder.glob("*") if run.name.isdecimal()), key=lambda run: int(run.name))


def latest_model(runs: Path) -> Path | None:
    """The model file of the last run that has one."""
    return next((path for run in reversed(_runs(runs)) if (path := run / "model.safetensors").is_file()), None)


def _train(photos: Path, run: Path, model: str, settings: dict[str, Any], pipe: Any) -> None:
    from crypsis.training.start import train

    def report(fraction: float) -> None:
        pipe.send(Progress(float(fraction)))

    try:
        pipe.send(Trained(train(photos, run, model, settings=settings, on_progress=report)))
    except (CrypsisError, OSError, MemoryError) as error:
        pipe.send(Failed(describe(error)))


class Retraining:
    """One run, in the next numbered folder of `runs`. `state` is running, done or failed."""

    def __init__(
        self,
        photos: Path,
        runs: Path,
        model: str,
        settings: dict[str, Any],
        on_step: Callable[[], None],
        on_model: Callable[[Path], None],
    ) -> None:
        self.state, self.fraction, self.message = "running", 0.0, ""
        run = runs / str(max((int(run.name) for run in _runs(runs)), default=0) + 1)
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        self.process = context.Process(target=_train, args=(photos, run, model, settings, theirs), daemon=True)
        self.process.start()
        theirs.close()
        threading.Thread(target=self._follow, args=(ours, on_step, on_model), daemon=True).start()

    def _follow(self, pipe: Any, on_step: Callable[[], None], on_model: Callable[[Path], None]) -> None:
        try:
            while isinstance(news := pipe.recv(), Progress):
                self.fraction = news.fraction
                on_step()
            if isinstance(news, Failed):
                raise CrypsisError(news.message)
            self.process.join()
            on_model(news.model)
            self.state, self.message = "done", str(news.model)
        except EOFError:
            self.state, self.message = "failed", "training was interrupted; the terminal may say why"
        except (CrypsisError, OSError) as error:
            self.state, self.message = "failed", describe(error)
