"""Training on a folder's labels in a process of its own, so that the page stays quick."""

import multiprocessing
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from crypsis.common.errors import CrypsisError, describe


def _runs(folder: Path) -> list[Path]:
    return sorted((run for run in folder.glob("*") if run.name.isdecimal()), key=lambda run: int(run.name))


def latest_model(runs: Path) -> Path | None:
    return next((path for run in reversed(_runs(runs)) if (path := run / "model.safetensors").is_file()), None)


def _train(photos: Path, run: Path, model: str, settings: dict[str, Any], pipe: Any) -> None:
    from crypsis.training.run import train

    try:
        pipe.send(train(photos, run, model, settings=settings, on_progress=pipe.send))
    except (CrypsisError, OSError) as error:
        pipe.send(describe(error))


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
            while isinstance(news := pipe.recv(), float):
                self.fraction = news
                on_step()
            if isinstance(news, str):
                raise CrypsisError(news)
            self.process.join()
            on_model(news)
            self.state, self.message = "done", str(news)
        except EOFError:
            self.state, self.message = "failed", "training was interrupted; the terminal may say why"
        except (CrypsisError, OSError) as error:
            self.state, self.message = "failed", describe(error)
