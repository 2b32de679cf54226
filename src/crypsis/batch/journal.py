"""The output folder's memory: `run.json` and `results.jsonl`.

A line is appended after its files are written, and files are removed before their line changes. So
after a kill at any moment, each file of a line is either right or missing.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from crypsis.batch.records import Record, input_of
from crypsis.batch.sources import Input
from crypsis.common.errors import CrypsisError
from crypsis.common.files import replacing, write_file
from crypsis.data.folders import RESULTS_FILE, RUN_FILE

FORMAT = 1


@dataclass(frozen=True)
class RunOptions:
    threshold: float
    save: list[str]
    backend: str
    precision: str
    iterations: int | None
    stride: int
    max_megapixels: float


@dataclass(frozen=True)
class Run:
    model: str
    model_hash: str
    options: RunOptions

    def write(self, folder: Path) -> None:
        write_file(folder / RUN_FILE, json.dumps({"format": FORMAT, **asdict(self)}, indent=2) + "\n")


def read_run(folder: Path) -> Run | None:
    path = folder / RUN_FILE
    if not path.is_file():
        return None
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise CrypsisError(f"{folder} was written by a newer Crypsis; upgrade to open it")
        return Run(fields["model"], fields["model_hash"], RunOptions(**fields["options"]))
    except (ValueError, KeyError, TypeError):
        raise CrypsisError(f"{path} is damaged, or not from Crypsis; choose another output folder") from None


def read_records(folder: Path) -> Iterator[Record]:
    """The whole lines; a kill may have torn the last."""
    with (folder / RESULTS_FILE).open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n") and line.strip():
                try:
                    yield json.loads(line)
                except ValueError:
                    raise CrypsisError(f"line {number} of {file.name} is damaged; delete that line") from None


def _position(record: Record) -> float:
    """Among the lines of its input. A video's error comes after the frames that could be read."""
    return record.get("frame", 0) if record["status"] == "ok" else float("inf")


class Journal:
    """Holds only the place of each line in memory."""

    def __init__(self, folder: Path, revise: Callable[[Record], Record | None]) -> None:
        """Passes each earlier line through `revise`, which may change or drop it."""
        self.path = folder / RESULTS_FILE
        self.inputs: dict[str, Input] = {}
        self.places: dict[str, dict[float, int]] = {}  # by file and frame
        self.path.touch()
        with replacing(self.path) as partial, partial.open("wb") as file:
            for record in read_records(folder):
                if revised := revise(record):
                    self._write(file, revised)

    def _write(self, file: Any, record: Record) -> None:
        entry = input_of(record)
        self.inputs[entry.file] = entry
        self.places.setdefault(entry.file, {})[_position(record)] = file.tell()
        file.write(json.dumps(record).encode() + b"\n")

    def holds(self, record: Record) -> bool:
        return _position(record) in self.places.get(record["source"]["file"], {})

    def append(self, record: Record) -> None:
        with self.path.open("ab") as file:
            self._write(file, record)

    def earlier(self, entry: Input) -> "Earlier":
        return Earlier(self.path, dict(self.places.get(entry.file, {})))

    def tidy(self) -> None:
        """Puts the lines in an order that no interruption changes."""
        with replacing(self.path) as partial, partial.open("wb") as target, self.path.open("rb") as source:
            for entry in sorted(self.inputs.values(), key=lambda entry: entry.name):
                for _, place in sorted(self.places[entry.file].items()):
                    source.seek(place)
                    target.write(source.readline())


@dataclass(frozen=True)
class Earlier:
    """The lines that one input already has, read on demand."""

    path: Path
    places: dict[float, int]

    def get(self, frame: float) -> Record | None:
        if frame not in self.places:
            return None
        with self.path.open("rb") as file:
            file.seek(self.places[frame])
            record: Record = json.loads(file.readline())
        return record
