"""Prediction over files, folders and videos, into an output folder that a later run can pick up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crypsis.batch.journal import Journal, Run, RunOptions, read_records, read_run
from crypsis.batch.records import NEED_THE_MODEL, Record, at_threshold, remove_outputs, with_mask_path
from crypsis.batch.reports import REPORT_FILES
from crypsis.batch.sources import Input, find_files, is_video, name_inputs, stamp
from crypsis.batch.worker import Worker, run_jobs
from crypsis.common.errors import CrypsisError
from crypsis.common.files import claiming
from crypsis.common.progress import note, progress
from crypsis.data.folders import OUTPUT_FOLDERS, RESULTS_FILE
from crypsis.data.videos import frame_count
from crypsis.inference.detector import Detector, check_threshold
from crypsis.models.card import locate, model_identity

FOLLOW_THRESHOLD = [save for save in OUTPUT_FOLDERS if save not in NEED_THE_MODEL]


@dataclass
class Summary:
    with_objects: int = 0
    empty: int = 0
    errors: list[str] = field(default_factory=list)


def predict_sources(
    sources: Sequence[Path],
    folder: Path,
    model: str,
    options: RunOptions,
    load: Callable[..., Detector],
    overwrite: bool = False,
    cluster: str | None = None,
) -> Summary:
    """`load` opens the model, and is told whether there are `many` photos. `cluster` is a Ray address."""
    if unknown := set(options.save) - set(OUTPUT_FOLDERS):
        raise CrypsisError(f"--save takes {', '.join(OUTPUT_FOLDERS)}; not {', '.join(sorted(unknown))}")
    found = find_files(sources)
    _check_folder(folder, [path for path, _ in found])
    detector = load(many=len(found) > 2 or any(is_video(path) for path, _ in found))
    if "iterations" in options.save and "iterations" not in detector.card.options:
        raise CrypsisError(f"only HitNet has iterations to save, and {model} is {detector.card.network}")
    options = replace(options, backend=detector.runtime.name, precision=detector.runtime.precision)
    run = Run(model, model_identity(locate(model)), options)

    with claiming(folder):
        earlier = read_run(folder)
        if earlier and (changes := _changes(earlier, run)):
            if not overwrite:
                raise CrypsisError(
                    f"{folder} holds results with another {' and '.join(changes)}; "
                    "choose another folder, or replace them with --overwrite"
                )
            _clear(folder)
        elif earlier:
            run = replace(run, options=_also_saving(options, earlier.options.save))
        journal = _open_journal(folder, run, sources)
        inputs = name_inputs(found, journal.inputs)
        jobs = [(entry, journal.earlier(entry)) for entry in inputs]
        if cluster:
            from crypsis.batch.cluster import on_cluster

            records = on_cluster(jobs, cluster, load, folder, run.options)
        else:
            records = run_jobs(Worker(detector, folder, run.options), jobs)
        summary = _collect(records, journal, inputs, run.options.stride)
        if earlier and earlier.options.threshold != options.threshold:
            _redraw(journal, folder, run.options)
        journal.tidy()
    return summary


def revise_results(folder: Path, threshold: float | None, also_save: Sequence[str] = ()) -> Run:
    """Applies another threshold, and draws what is missing, without the model."""
    run = read_run(folder)
    if not run:
        raise CrypsisError(f"{folder} is not an output folder of crypsis predict")
    options = _also_saving(run.options, also_save)
    if threshold is not None:
        options = replace(options, threshold=check_threshold(threshold))
    if options != run.options or threshold is not None or also_save:
        run = replace(run, options=options)
        with claiming(folder):
            journal = _open_journal(folder, run, None)
            _redraw(journal, folder, options)
    return run


def _also_saving(options: RunOptions, saves: Sequence[str]) -> RunOptions:
    return replace(options, save=[save for save in OUTPUT_FOLDERS if save in (*options.save, *saves)])


def _check_folder(folder: Path, files: list[Path]) -> None:
    """Refuses to write where the user's own files could be replaced."""
    ours = [folder / name for name in (*OUTPUT_FOLDERS, RESULTS_FILE, *REPORT_FILES.values())]
    if not read_run(folder):
        for path in ours:
            if path.is_file() or (path.is_dir() and any(path.iterdir())):
                raise CrypsisError(f"{path} exists and is not from crypsis predict; choose another output folder")
    real = {path.resolve() for path in ours}
    for parent in {file.parent for file in files}:
        if real.intersection([parent.resolve(), *parent.resolve().parents]):
            raise CrypsisError(f"{parent} is where results go, so it cannot be a source; choose another output folder")


def _changes(earlier: Run, run: Run) -> list[str]:
    steering = ("backend", "precision", "iterations", "stride")
    changed = [name for name in steering if getattr(earlier.options, name) != getattr(run.options, name)]
    return ["model"] if earlier.model_hash != run.model_hash else changed


def _clear(folder: Path) -> None:
    def drop(record: Record) -> None:
        if record["status"] == "ok":
            remove_outputs(record, folder)

    Journal(folder, drop)
    _remove_reports(folder)


def _remove_reports(folder: Path) -> None:
    for name in REPORT_FILES.values():
        (folder / name).unlink(missing_ok=True)


def _open_journal(folder: Path, run: Run, sources: Sequence[Path] | None) -> Journal:
    """Brings earlier lines to the run's threshold. With `sources`, it drops those that they outdate."""
    roots = {source.resolve() for source in sources or ()}

    def revise(record: Record) -> Record | None:
        file = record["source"]["file"]
        listed = not roots.isdisjoint([Path(file), *Path(file).parents])
        if record["status"] != "ok":
            return None if listed else record  # tried again
        now = stamp(file) if sources else record["source"]["stamp"]
        if now != record["source"]["stamp"] and (now or listed):
            remove_outputs(record, folder)
            _remove_reports(folder)
            return None
        revised = at_threshold(record, run.options.threshold)
        if revised != record:
            remove_outputs(record, folder, FOLLOW_THRESHOLD)
            _remove_reports(folder)
        return with_mask_path(revised, run.options.save)

    run.write(folder)
    return Journal(folder, revise)


def _collect(records: Iterator[Record], journal: Journal, inputs: list[Input], stride: int) -> Summary:
    summary, unchanged = Summary(), True
    total = sum(-(-frame_count(Path(entry.file)) // stride) if is_video(entry.file) else 1 for entry in inputs)
    with progress("Predicting", total) as advance:
        for record in records:
            if not journal.holds(record):
                if unchanged:
                    _remove_reports(journal.path.parent)
                    unchanged = False
                journal.append(record)
            if record["status"] != "ok":
                summary.errors.append(record["error"])
            elif record["objects"]:
                summary.with_objects += 1
            else:
                summary.empty += 1
            advance(1)
    return summary


def _redraw(journal: Journal, folder: Path, options: RunOptions) -> None:
    saves = [save for save in options.save if save in FOLLOW_THRESHOLD]
    done = {record["source"]["file"] for record in read_records(folder) if record["status"] == "ok"}
    jobs = [(entry, journal.earlier(entry)) for entry in journal.inputs.values() if entry.file in done]
    with progress("Drawing", sum(len(earlier.places) for _, earlier in jobs)) as advance:
        for record in run_jobs(Worker(None, folder, replace(options, save=saves)), jobs):
            if record["status"] != "ok":
                note(f"Not drawn: {record['error']}")
            advance(1)
