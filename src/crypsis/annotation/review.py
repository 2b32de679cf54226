"""A sitting at the page on an output folder, whose reports follow the verdicts and whose photos can be run again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from crypsis.annotation.assistant import Assistant
from crypsis.annotation.background import CancelledError, Job, Report
from crypsis.annotation.reviewed_folder import ReviewedFolder
from crypsis.annotation.runs import model_name, read_outcome
from crypsis.annotation.workspace import Workspace
from crypsis.common.errors import CrypsisError, describe
from crypsis.common.progress import note
from crypsis.inference.detector import Detector
from crypsis.models.card import read_card
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.models.search_rules import DEFAULT_EFFORT, Effort, check_effort

QUIET_SECONDS = 2.0  # before the reports are written again


@dataclass(frozen=True)
class Updates:
    """The commands that change an output folder."""

    report: Callable[[Path, frozenset[str], float | None], object]  # as `crypsis report`
    predict_again: Callable[[Path, str, Effort, Report], str]  # with a model; it must be picklable


class Review(Workspace):
    """A workspace on an output folder. It opens a model only for strokes."""

    collection: ReviewedFolder

    def __init__(
        self,
        folder: ReviewedFolder,
        load: Callable[[str], Detector],
        updates: Updates,
        model: str | None = None,
        settings: dict[str, Any] | None = None,
    ) -> None:
        effort = check_effort(folder.settings.method.effort or DEFAULT_EFFORT)
        super().__init__(folder, load, model, effort, settings)
        self.updates, self.predicting = updates, Job("Predicting")
        self._updating, self._lasting_notices = threading.Lock(), self.notices

    def _default_model(self) -> str:
        """The model of the results, unless it is gone or was itself trained here."""
        model = self.collection.settings.method.model
        with suppress(CrypsisError, OSError):
            if read_card(file := locate(model)) and not file.resolve().is_relative_to(self.training.runs):
                return model
            return read_outcome(file.parent).start or DEFAULT_MODEL
        self.notices.append(
            f"{model}, which made these results, cannot be opened. Strokes and training use {DEFAULT_MODEL}."
        )
        return DEFAULT_MODEL

    def _open(self, model: str, effort: Effort) -> Assistant:
        return Assistant(self.collection, model, effort, self.load)

    @property
    def threshold(self) -> float:
        """That of the folder's reports."""
        return self.collection.settings.threshold

    def start(self) -> None:
        """Starts the work that goes on by itself."""
        super().start()
        self.chores.repeat(self._follow_verdicts, QUIET_SECONDS, longest_rest=300)

    def close(self) -> None:
        """Ends all work, and leaves the reports up to date."""
        self.predicting.cancel()
        if self.collection.reports_lag:
            note("Bringing the reports up to date with your verdicts")
        super().close()
        list(self._follow_verdicts())
        if self.collection.reports_lag and self.notices:
            note(
                f"{self.notices[-1]}\nThe next crypsis predict, report or review on this folder brings them up to date."
            )

    def _follow_verdicts(self) -> Iterator[None]:
        if self.collection.reports_lag and not self.predicting.running:
            try:
                self.update_reports()
                self.notices = self._lasting_notices
            except (CrypsisError, OSError) as error:
                fault = f"Your verdicts are saved, but the reports do not follow them yet: {describe(error)}"
                self.notices = [*self._lasting_notices, fault]
        yield

    def update_reports(self, threshold: float | None = None) -> None:
        """Brings the folder's reports and pictures up to date with the verdicts, and to a threshold."""
        if self.predicting.running:
            raise CrypsisError("wait until the photos are predicted")
        with self._updating:
            self.updates.report(self.collection.folder, frozenset(), threshold)
            self.collection.read_results()

    def predict_again(self) -> None:
        """Starts to predict the photos with the model and effort in use. Verdicts stay."""
        assistant = self.desk.assistant

        def work() -> str:
            again = partial(self.updates.predict_again, self.collection.folder, assistant.model, assistant.effort)
            with self._updating:
                try:
                    summary = self.predicting.in_process(again)
                except CancelledError:
                    self.updates.report(
                        self.collection.folder, frozenset(), None
                    )  # a run withdraws the reports until it ends
                    raise
                finally:
                    self.collection.read_results()
            return f"Predicted again with {model_name(assistant.model)}: {summary}"

        self.predicting.start(work)
