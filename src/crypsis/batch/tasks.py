"""What a worker is given and what it gives back. All of it can travel to another machine."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crypsis.batch.pictures import Staged
from crypsis.data.sequences import is_sequence, sequence_info
from crypsis.results.plan import Job
from crypsis.results.records import Method, Result, Source
from crypsis.results.store import Line, Store
from crypsis.results.verdicts import Judgements, judged


@dataclass(frozen=True, slots=True)
class Task:
    """A job, with what the store holds for it."""

    job: Job
    stored: dict[int | None, Line]  # by frame: the results that stay
    is_sequence: bool
    size: int  # about how many photos or frames it has, for the progress bar
    judgements: Judgements

    def shown(self, result: Result) -> Result:
        """The result as its pictures show it, which is with a person's verdict."""
        return judged(result, self.judgements)

    @classmethod
    def of(cls, job: Job, store: Store) -> "Task":
        """Reads at most the header of the job's file."""
        entry = store.entries.get(job.source.name)
        stored = {frame: line for frame, line in entry.lines.items() if frame not in job.redo} if entry else {}
        judgements = entry.judgements if entry else {}
        if not job.predict:
            return cls(job, stored, None not in stored, len(stored), judgements)
        file, sequence, frames = Path(job.source.file), False, 1
        with suppress(Exception):  # the worker meets the same fault, and gives it its error line
            if sequence := not job.error and is_sequence(file):
                frames = sequence_info(file).frame_count
        return cls(job, stored, sequence, -(-frames // store.settings.method.stride), judgements)


@dataclass(frozen=True)
class Step:
    """One photo or frame is done."""

    result: Result | None  # None if the stored one stays
    files: list[Staged]
    surplus: list[Path] = field(default_factory=list)  # pictures of objects that the result no longer has


@dataclass(frozen=True)
class End:
    """The work on an input is over."""

    job: Job
    source: Source  # the job's, with the stamp and hash of the file as it was read
    method: Method
    error: str | None = None
    complete: bool = True  # all was done that can be; a damaged video is complete, and has an error too
    frames: frozenset[int | None] = frozenset()  # those that were gone through
    files: list[Staged] = field(default_factory=list)


Outcome = Step | End
