"""An output folder as Python programs read it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from crypsis.data.folders import RESULTS_FILE, RUN_FILE
from crypsis.results.records import Record, Result, Stamp
from crypsis.results.rows import Row, row
from crypsis.results.store import JOURNAL_FILE, Store
from crypsis.results.verdicts import VERDICTS_FILE


@dataclass
class Summary:
    """What a command came to. The counts are of its own inputs, also those that an earlier run had finished."""

    with_objects: int = 0  # photos and frames
    empty: int = 0
    errors: list[str] = field(default_factory=list)  # a line for each input that failed
    pruned: int = 0  # photos and videos whose results were removed
    reports: list[Path] = field(default_factory=list)


class Results:
    """The records of an output folder, in the order of their output names.

    Iterating gives a record for each photo or frame, and one for each failure; `len` counts them. Every record has
    `path`, `status` ("ok" or "error") and `error`. One that is "ok" also has `score`, `objects`, `candidates`,
    `width`, `height`, `taken`, `frame`, `time` and `mask`, as its line of `results.jsonl` has. Records are read one
    at a time, from the folder as it is when the loop starts. Where a person has reviewed a frame, `verdict` says so,
    and `objects` and `score` are theirs.

    `folder` is the output folder. `summary` tells how the `crypsis.predict` that returned this went, or is None.
    """

    def __init__(self, store: Store, summary: Summary | None = None) -> None:
        self.folder, self.summary = store.folder.absolute(), summary
        store.folder = self.folder  # the program may change its working directory
        self._store, self._stamps = store, self._file_stamps()

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r}, {len(self)} records)"

    def __len__(self) -> int:
        return self._current().count_records()

    def __iter__(self) -> Iterator[Record]:
        store = self._current()
        for record in store:
            yield record.at_threshold(store.settings.threshold) if isinstance(record, Result) else record

    @property
    def threshold(self) -> float:
        """The score from which a photo counts as holding something."""
        return self._current().settings.threshold

    def table(self) -> list[Row]:
        """A dict for each record, with the columns of `results.csv`: `pandas.DataFrame(results.table())`."""
        return [row(record) for record in self]

    def _file_stamps(self) -> list[Stamp | None]:
        files = (self.folder / name for name in (RUN_FILE, RESULTS_FILE, JOURNAL_FILE, VERDICTS_FILE))
        return [Stamp.of(str(file)) if file.exists() else None for file in files]

    def _current(self) -> Store:
        if (stamps := self._file_stamps()) != self._stamps:
            self._store, self._stamps = Store.open(self.folder), stamps
        return self._store


def open_results(folder: str | os.PathLike[str]) -> Results:
    """Opens an output folder of `crypsis predict` or `crypsis.predict`, and changes nothing in it.

    It needs neither the model nor the photos. Raises `CrypsisError` if the folder holds no results.
    """
    return Results(Store.open(Path(folder)))
