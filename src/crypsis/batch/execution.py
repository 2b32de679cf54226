"""Carrying out a plan: workers do its jobs, and this one thread stores what they give."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace

from crypsis.batch.pictures import Staged
from crypsis.batch.tasks import End, Outcome, Step, Task
from crypsis.batch.worker import Worker
from crypsis.common.files import remove_partials
from crypsis.common.progress import progress
from crypsis.results.lines import Ending
from crypsis.results.pictures import remove_picture
from crypsis.results.plan import Job, Plan
from crypsis.results.records import Failure, Source
from crypsis.results.store import Entry
from crypsis.results.writer import Writer

Runner = Callable[[list[Task]], Generator[Outcome, None, None]]  # does tasks, on this machine or on others


@dataclass
class Faults:
    """The errors that no record holds, because the input's earlier results stay."""

    predicting: list[str] = field(default_factory=list)
    drawing: list[str] = field(default_factory=list)


def carry_out(plan: Plan, writer: Writer, predictor: Runner | None) -> Faults:
    """Changes the folder as planned. `predictor` does the jobs that need the model."""
    writer.revise(plan.revised, plan.removed)
    if not plan.jobs:
        return Faults()
    store = writer.store
    drawer = Worker(None, store.folder, store.settings).run
    try:
        predicting = _run("Predicting", [job for job in plan.jobs if job.predict], predictor or drawer, writer)
        drawing = _run("Drawing", [job for job in plan.jobs if not job.predict], drawer, writer)
    finally:
        remove_partials(store.folder)
    writer.settle()
    return Faults(predicting, drawing)


def _run(title: str, jobs: list[Job], runner: Runner, writer: Writer) -> list[str]:
    """Returns the errors that are not stored."""
    if not jobs:
        return []
    tasks = [Task.of(job, writer.store) for job in jobs]
    errors: list[str] = []
    unwritten = None  # an error in naming the files of the present input
    with progress(title, sum(task.size for task in tasks)) as advance, closing(runner(tasks)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, Step) and outcome.result:  # first, so that no picture is ever without its record
                writer.note_runtime(outcome.result.method)
                writer.append(outcome.result)
            unwritten = _publish(outcome.files, writer) or unwritten
            if isinstance(outcome, Step):
                for picture in outcome.surplus:
                    picture.unlink(missing_ok=True)
                advance(1)
                continue
            end = replace(outcome, error=unwritten, complete=False) if unwritten else outcome
            unwritten = None
            if end.complete:
                _store_success(end, writer)
            elif not _store_failure(end, writer):
                errors.append(str(end.error))
    return errors


def _publish(files: Iterable[Staged], writer: Writer) -> str | None:
    """Gives the files their final names. Returns an error if one is refused, as when Windows has it open."""
    refusal = None
    for file in files:
        writer.withdraw_reports()
        try:
            file.partial.replace(file.final)
        except OSError as error:
            refusal = f"{file.final}: cannot be written ({error.strerror})"
    return refusal


def _store_success(end: End, writer: Writer) -> None:
    job, entry = end.job, writer.store.entries[end.source.name]
    source = _as_read(entry, end)
    source = replace(source, saved=source.saved | job.draw, outdated=source.outdated - job.draw)
    if not job.predict:
        _store(Ending(source, entry.failure), entry, writer)
        return
    # Frames that another stride passes over, and 0.2.0's one result for a TIFF of several pages.
    dropped = frozenset((job.redo | {None}) & entry.lines.keys()) - end.frames
    _remove_pictures(entry, dropped, writer)
    damage = Failure(source=source, method=end.method, error=end.error) if end.error else None
    _store(Ending(replace(source, total=len(entry.lines) - len(dropped)), damage, dropped), entry, writer)


def _store_failure(end: End, writer: Writer) -> bool:
    """Stores an input's error, unless it has all its results from before. Returns whether it did."""
    failure = Failure(source=end.source, method=end.method, error=str(end.error))
    entry = writer.store.entries.get(end.source.name)
    if entry is None:
        writer.append(failure)
    elif end.job.predict and not entry.finished and None not in entry.lines:
        _store(Ending(_as_read(entry, end), failure), entry, writer)
    else:
        return False
    return True


def _as_read(entry: Entry, end: End) -> Source:
    return replace(entry.source, stamp=end.source.stamp, sha256=end.source.sha256)


def _store(ending: Ending, entry: Entry, writer: Writer) -> None:
    """Stores an ending, unless it says nothing new."""
    new_error = (ending.failure and ending.failure.error) != (entry.failure and entry.failure.error)
    if ending.source != entry.source or new_error or ending.dropped:
        writer.append(ending)


def _remove_pictures(entry: Entry, frames: frozenset[int | None], writer: Writer) -> None:
    if frames:
        kinds = entry.source.saved
        staying = Entry(entry.source, {frame: line for frame, line in entry.lines.items() if frame not in frames})
        for picture in set(entry.pictures(kinds)) - set(staying.pictures(kinds)):
            remove_picture(writer.folder, picture)
