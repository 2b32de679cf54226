"""The records of an output folder, as they lie on disk. Opening and reading change nothing.

`results.jsonl` holds a line per record. While a run is under way, what it changes about inputs that are already
there goes to a hidden journal, which is read after it. So a kill never leaves two lines for one photo.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

from crypsis.common.errors import CrypsisError
from crypsis.data.folders import RESULTS_FILE
from crypsis.results.lines import Ending, decode
from crypsis.results.pictures import Kind, picture_path
from crypsis.results.records import Failure, Method, Record, Result, Source
from crypsis.results.settings import Settings, read_settings
from crypsis.results.verdicts import Judgements, judged, read_judgements, standing

JOURNAL_FILE = ".journal.jsonl"


class Line(NamedTuple):
    """Where a result is stored, and the little of it that a plan needs. Its masks stay on disk."""

    file: str  # RESULTS_FILE or JOURNAL_FILE
    offset: int
    method: Method
    score: float
    weakest_object: float  # the lowest deciding score of its objects; infinite without any
    best_candidate: float  # the highest of its candidates; minus infinity without any
    longest_side: int
    compared_with: str | None

    @classmethod
    def of(cls, result: Result, file: str, offset: int) -> Self:
        """The line of a result that is stored at this place."""
        weakest = min(map(result.deciding_score, result.objects), default=inf)
        best = max(map(result.deciding_score, result.candidates), default=-inf)
        return cls(
            file,
            offset,
            result.method,
            result.score,
            weakest,
            best,
            max(result.width, result.height),
            result.compared_with,
        )

    @property
    def has_objects(self) -> bool:
        """Whether the model found any."""
        return self.weakest_object < inf

    def contradicts(self, threshold: float) -> bool:
        """Whether this threshold would turn one of its objects into a candidate, or the reverse."""
        return not self.best_candidate < threshold <= self.weakest_object


@dataclass(slots=True)
class Entry:
    """All that is stored about one input."""

    source: Source
    lines: dict[int | None, Line] = field(default_factory=dict)  # by frame; a photo's is None
    failure: Failure | None = None
    judgements: Judgements = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        """Whether the input was read to its end, and all its results are here."""
        return self.source.total == len(self.lines)

    def has_objects(self, frame: int | None) -> bool:
        """Whether a frame has any: by a person's verdict, or else by the model."""
        return bool(self.judgements[frame].objects) if frame in self.judgements else self.lines[frame].has_objects

    def pictures(self, kinds: Iterable[Kind], name: str | None = None) -> list[str]:
        """The paths in the output folder that its pictures of these kinds have, or would have under another name."""
        paths = (
            picture_path(name or self.source.name, kind, frame, line.longest_side)
            for kind in kinds
            for frame, line in self.lines.items()
        )
        return [path for path in dict.fromkeys(paths) if path]


class Store:
    """An index of the records of an output folder."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        self.entries: dict[str, Entry] = {}  # by output name
        self.tidy = (folder / RESULTS_FILE).is_file()  # all is in that file, whole, in order and in today's format

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Reads an output folder, of this release or an earlier one."""
        settings = read_settings(folder)
        if not settings:
            raise CrypsisError(f"{folder} is not an output folder of crypsis predict")
        store = cls(folder, settings)
        for name in (RESULTS_FILE, JOURNAL_FILE):
            if (folder / name).is_file():
                store._read(name)
        if (folder / JOURNAL_FILE).exists() or list(store.entries) != sorted(store.entries):
            store.tidy = False
        store.read_verdicts()
        return store

    def read_verdicts(self) -> None:
        """Gives each entry the judgements that count for it now."""
        by_name = read_judgements(self.folder, (entry.source for entry in self.entries.values()))
        for entry in self.entries.values():
            entry.judgements = standing(by_name.get(entry.source.name, ()))

    def _read(self, name: str) -> None:
        with (self.folder / name).open("rb") as file:
            offset = 0
            for number, line in enumerate(file, 1):
                torn = not line.endswith(b"\n")  # by a kill
                try:
                    if line.strip():
                        self.index(decode(line, self.settings), name, offset)
                except (ValueError, KeyError, TypeError, IndexError):
                    if not torn:
                        raise CrypsisError(f"line {number} of {file.name} is damaged; delete that line") from None
                if torn or b'"method"' not in line:
                    self.tidy = False
                offset += len(line)

    def index(self, item: Record | Ending, file: str, offset: int) -> None:
        """Takes note of a line. It supersedes what earlier lines say of the same frame or input."""
        entry = self.entries.get(item.source.name)
        if entry is None:
            entry = self.entries[item.source.name] = Entry(item.source)
        elif entry.source.file != item.source.file:
            raise CrypsisError(
                f"{self.folder / file} gives {entry.source.file} and {item.source.file} the same output name; "
                "the lines of two output folders cannot be joined"
            )
        if isinstance(item, Result):
            if not entry.lines:  # it may have been a failure so far
                entry.source = item.source
            entry.lines[item.frame] = Line.of(item, file, offset)
            entry.failure = None
        elif isinstance(item, Failure):
            entry.failure = None if None in entry.lines else item  # 0.2.0 could keep the error of a repaired photo
        else:
            entry.source, entry.failure = item.source, item.failure
            for frame in item.dropped:
                entry.lines.pop(frame, None)

    def count_records(self) -> int:
        """How many results and failures it holds."""
        return sum(len(entry.lines) + bool(entry.failure) for entry in self.entries.values())

    def __iter__(self) -> Iterator[Record]:
        return self.records(self.sorted_entries())

    def sorted_entries(self) -> list[Entry]:
        """The entries by output name: an order that no interruption changes."""
        return sorted(self.entries.values(), key=lambda entry: entry.source.name)

    def records(self, entries: Iterable[Entry]) -> Iterator[Record]:
        """The records of some entries, with people's verdicts applied. A video's failure comes after its frames."""
        entries = list(entries)
        judgements = {entry.source.name: entry.judgements for entry in entries}
        for record in self.predicted(entries):
            yield judged(record, judgements[record.source.name]) if isinstance(record, Result) else record

    def predicted(self, entries: Iterable[Entry]) -> Iterator[Record]:
        """The same records as the model made them, read one at a time."""
        return read_records(self.folder, self.settings, entries)


def read_records(folder: Path, settings: Settings, entries: Iterable[Entry]) -> Iterator[Record]:
    """The stored records of some entries, each with its entry's source, which may be newer than its line."""
    with ExitStack() as stack:
        files: dict[str, BinaryIO] = {}
        for entry in entries:
            for frame in sorted(entry.lines, key=lambda frame: -1 if frame is None else frame):
                line = entry.lines[frame]
                if line.file not in files:
                    files[line.file] = stack.enter_context((folder / line.file).open("rb"))
                files[line.file].seek(line.offset)
                result = decode(files[line.file].readline(), settings)
                assert isinstance(result, Result)
                yield result if result.source == entry.source else replace(result, source=entry.source)
            if entry.failure:
                yield replace(entry.failure, source=entry.source)
