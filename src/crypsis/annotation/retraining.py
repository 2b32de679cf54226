"""Training from the page. Until it succeeds, a run lies in `runs/unfinished/`, from where it can go on."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from crypsis.annotation.background import Job, Progress, Report
from crypsis.annotation.collection import Collection
from crypsis.annotation.comparison import Mark, Truth, choose_held_out, compare, mark
from crypsis.annotation.listing import State, token
from crypsis.annotation.runs import Outcome, model_name, next_run, read_outcome, write_outcome
from crypsis.common.errors import CrypsisError, describe
from crypsis.common.extras import require
from crypsis.common.files import claiming, write_file
from crypsis.common.progress import watching
from crypsis.data.datasets import read_dataset
from crypsis.inference.detector import Detector
from crypsis.models.card import model_identity
from crypsis.models.registry import locate
from crypsis.results.records import Findings, Result

PLAN_FILE, FAILURE_FILE = "plan.txt", "failure.txt"
INTERRUPTED = "Training was interrupted. It goes on where it stopped, unless labels have changed since."


@dataclass(frozen=True)
class Lesson:
    """All that the process of a training needs."""

    data: Path
    run: Path
    start: str  # the model that it starts from
    rival: str  # the model that it must beat
    settings: dict[str, Any]
    load: Callable[[str], Detector]
    threshold: float
    # By an example's name, in a review. Stored results count, as they may rest on a camera's other frames too.
    bursts: dict[str, str]
    rivals_results: dict[str, Findings]


def learn(lesson: Lesson, report: Report) -> Outcome:
    """Trains on all labels but some, and compares the two models on those."""
    from crypsis.training.start import train

    report("Reading the labels…", 0)
    dataset = read_dataset(lesson.data, lesson.settings.get("labels", "auto"))
    held = [example for example in dataset.validation if example.kind != "present"]
    if not held and lesson.settings.get("validation") != 0:
        held = choose_held_out(dataset.examples, set(read_outcome(Path(lesson.rival)).trained_on), lesson.bursts)
    truths, names = [Truth.of(example) for example in held], {example.name for example in held}
    with watching(report):
        train(lesson.data, lesson.run, lesson.start, settings=lesson.settings, validate_on=names)
    trained_on = [example.name for example in dataset.examples if example.name not in names]
    if not truths:
        return Outcome(lesson.start, trained_on)
    open_model = cache(lesson.load)

    def findings(model: str, photo: Path) -> Findings:
        return Findings.of(open_model(model).predict(photo)).at_threshold(lesson.threshold)

    old, new = list[Mark](), list[Mark]()
    for example, truth in zip(held, truths, strict=True):
        report("Comparing the two models…", len(new) / len(truths))
        old.append(mark(truth, lesson.rivals_results.get(example.name) or findings(lesson.rival, truth.photo)))
        new.append(mark(truth, findings(str(lesson.run), truth.photo)))
    comparison = compare(truths, old, new, model_name(lesson.rival))
    return Outcome(lesson.start, trained_on, comparison)


class Retraining(Job):
    """The training of one collection. What became of the last one is known after a restart too."""

    def __init__(self, collection: Collection, settings: dict[str, Any], load: Callable[[str], Detector]) -> None:
        super().__init__("Training")
        self.collection, self.settings, self.load = collection, settings, load
        self.runs = collection.home / "runs"
        self.unfinished = self.runs / "unfinished"
        if (failure := self.unfinished / FAILURE_FILE).is_file():
            self.progress = Progress("failed", f"Training failed: {failure.read_text('utf-8')}")
        elif (self.unfinished / PLAN_FILE).is_file():
            self.progress = Progress("interrupted", INTERRUPTED)

    def begin(self, start: str, rival: str, threshold: float, use: Callable[[str], None]) -> None:
        """Trains from the model `start`. The new model is given to `use`, unless it is worse than `rival`."""
        require("train", "Training")
        labelled = [
            (key, item.version) for key, item in self.collection.listing.items.items() if item.state != State.NEW
        ]
        if not labelled:
            raise CrypsisError(f"{'review' if self.collection.reviewing else 'label'} a few photos first")
        self.start(partial(self._train, start, rival, threshold, use, token(labelled, start, rival, self.settings)))

    def discard(self) -> None:
        """Cancels the training, and removes what it has made so far."""
        self.cancel()
        if self.progress.state == "cancelled":
            shutil.rmtree(self.unfinished, ignore_errors=True)

    def _add_stored_results(self, lesson: Lesson) -> None:
        identity = model_identity(locate(lesson.rival))
        for key, item in list(self.collection.listing.items.items()):
            if item.state is not State.NEW and isinstance(result := self.collection.findings(key), Result):
                lesson.bursts[key] = item.burst or key
                if result.method.model_hash == identity:
                    lesson.rivals_results[key] = result.at_threshold(lesson.threshold)

    def _train(self, start: str, rival: str, threshold: float, use: Callable[[str], None], plan: str) -> str:
        with claiming(self.runs):
            plan_file, run = self.unfinished / PLAN_FILE, self.unfinished / "run"
            if not (plan_file.is_file() and plan_file.read_text() == plan):
                shutil.rmtree(self.unfinished, ignore_errors=True)
            write_file(plan_file, plan)
            (self.unfinished / FAILURE_FILE).unlink(missing_ok=True)
            try:
                data = self.collection.training_set(self.unfinished / "photos")
                lesson = Lesson(data, run, start, rival, self.settings, self.load, threshold, {}, {})
                self._add_stored_results(lesson)
                outcome = self.in_process(partial(learn, lesson))
            except (CrypsisError, OSError) as error:
                plan_file.unlink()  # the next try starts afresh
                write_file(self.unfinished / FAILURE_FILE, describe(error))
                raise
            write_outcome(run, outcome)
            run = run.rename(next_run(self.runs))
            shutil.rmtree(self.unfinished)
        if outcome.is_worse:
            return f"Training has made {model_name(str(run))}. It did worse, so {model_name(rival)} stays in use."
        self.progress = Progress("running", "Opening the new model…", 1.0)
        use(str(run))
        return f"Training has made {model_name(str(run))}, which is now in use."
