"""A sitting at the page: a collection, the model in use, and the work that goes on beside the user's."""

from collections.abc import Callable, Iterator
from typing import Any

from crypsis.annotation.assistant import Assistant
from crypsis.annotation.background import Chores, Job
from crypsis.annotation.collection import Collection
from crypsis.annotation.desk import Desk
from crypsis.annotation.listing import token
from crypsis.annotation.retraining import Retraining
from crypsis.annotation.runs import finished_runs, model_name, read_outcome
from crypsis.common.errors import CrypsisError, describe
from crypsis.common.files import write_file
from crypsis.inference.detector import Detector
from crypsis.models.registry import DEFAULT_MODEL, locate
from crypsis.models.search_rules import DEFAULT_EFFORT, Effort

KINDS_FILE = "kinds.txt"


class Workspace:
    """The state behind the page.

    Attributes:
        id: Differs for another folder, so that a page that was opened on one cannot act on another.
        first_model: What every training starts from, so that a run depends on the labels alone.
        notices: What the user should know.
    """

    def __init__(
        self,
        collection: Collection,
        load: Callable[[str], Detector],
        model: str | None = None,
        effort: Effort = DEFAULT_EFFORT,
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Without `model`, it takes the last good one that was trained here. `settings` are for training."""
        self.collection, self.load, self.notices = collection, load, list(collection.notices)
        self.id = token(collection.folder, collection.reviewing)
        self.training, self.copying = Retraining(collection, settings or {}, load), Job("Copying")
        self.first_model = model or self._default_model()
        self.desk = Desk(self._first_assistant(model, effort))
        self.chores = Chores()

    def _default_model(self) -> str:
        return DEFAULT_MODEL

    def _open(self, model: str, effort: Effort) -> Assistant:
        assistant = Assistant(self.collection, model, effort, self.load)
        assistant.open()  # a fault shows now, and the page does not wait for it later
        return assistant

    def _first_assistant(self, model: str | None, effort: Effort) -> Assistant:
        runs = [run for run in finished_runs(self.training.runs) if not read_outcome(run).is_worse]
        if model and runs and locate(model).resolve().parent != runs[-1]:
            self.notices.append(
                f"The model in use is {model}, as -m asks, and not {model_name(str(runs[-1]))}, which was trained "
                "here. You can choose that one under Train."
            )
        for run in [] if model else reversed(runs):
            try:
                return self._open(str(run), effort)
            except (CrypsisError, OSError) as error:
                self.notices.append(f"An earlier model is in use, as {model_name(str(run))} fails: {describe(error)}")
        return self._open(self.first_model, effort)

    def start(self) -> None:
        """Starts the work that goes on by itself."""
        self.chores.repeat(self.collection.catch_up, quiet_seconds=0.2)
        if not self.collection.reviewing:
            self.chores.repeat(self._rank, quiet_seconds=1.0)

    def _rank(self) -> Iterator[None]:
        assistant = self.desk.assistant
        steps = assistant.rank()
        while assistant is self.desk.assistant and not self.training.running and next(steps, "end") != "end":
            yield

    def close(self) -> None:
        """Ends all work. A training can go on at the next start."""
        self.training.cancel()
        self.copying.cancel()
        self.chores.stop()

    @property
    def threshold(self) -> float:
        """Where the page's slider stands at first."""
        return self.desk.assistant.open().threshold

    def models(self) -> list[str]:
        """The models that the user can choose among."""
        runs = map(str, finished_runs(self.training.runs))
        return list(dict.fromkeys([self.first_model, *runs, self.desk.assistant.model]))

    def use(self, model: str, effort: Effort | None = None) -> None:
        """Puts one of `models` in use."""
        assistant = self.desk.assistant
        if model not in self.models():
            raise CrypsisError("that model is not among this folder's")
        effort = effort or assistant.effort
        self.desk.assistant = assistant.at_effort(effort) if model == assistant.model else self._open(model, effort)

    def train(self) -> None:
        """Starts to train on the labels, unless that is under way."""
        self.training.begin(self.first_model, self.desk.assistant.model, self.threshold, self.use)

    def kinds(self) -> list[str]:
        """The kinds in the order of their keys: the data set's, those that the user has added, and any others."""
        file = self.collection.home / KINDS_FILE
        added = file.read_text("utf-8-sig", errors="replace").splitlines() if file.is_file() else []
        used = {kind for item in list(self.collection.listing.items.values()) for kind in item.kinds}
        others = sorted(used.union(self.desk.assistant.kinds))
        return list(dict.fromkeys(filter(None, [*map(str.strip, added), *self.collection.kinds, *others])))

    def add_kind(self, name: str) -> None:
        """Gives a new kind the next key, and fixes the keys of the others."""
        kinds = [kind for kind in self.kinds() if kind != name]
        write_file(self.collection.home / KINDS_FILE, "".join(f"{kind}\n" for kind in [*kinds, name]))
