"""Bringing an output folder up to date: choose its settings, look at the disk, plan, carry out, report."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from crypsis.batch.execution import Faults, Runner, carry_out
from crypsis.batch.scenes import find_scenes
from crypsis.batch.sources import find_inputs
from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.files import claiming
from crypsis.common.progress import note
from crypsis.data.folders import RESULTS_FILE
from crypsis.results.matching import place
from crypsis.results.pictures import NEED_THE_MODEL, Kind
from crypsis.results.plan import Plan, plan
from crypsis.results.records import Method, Whereabouts
from crypsis.results.report_options import ReportChoices, ReportOptions
from crypsis.results.reporting import pictures_for, write_reports
from crypsis.results.reports import report_files
from crypsis.results.settings import Settings, read_settings
from crypsis.results.store import Store
from crypsis.results.survey import Input, survey
from crypsis.results.verdicts import digest
from crypsis.results.view import Results, Summary
from crypsis.results.writer import Writer


@dataclass(frozen=True)
class Request:
    """What a user asks of a prediction."""

    sources: Sequence[Path | Input]
    method: Method
    save: frozenset[Kind]
    reports: frozenset[str]
    threshold: float | None  # None keeps the folder's
    default_threshold: float  # for a new folder
    max_megapixels: float
    overwrite: bool = False
    prune: bool = False
    uses_change: bool = False  # whether the model compares a fixed camera's frames
    report_choices: ReportChoices = ReportChoices()


def predict_into(folder: Path, request: Request, start: Callable[[Settings, list[Input]], Runner]) -> Results:
    """Predicts the request's sources into an output folder. `start` opens the model, only if it is needed."""
    inputs = find_inputs(request.sources, folder)
    _refuse_outputs_as_sources(folder, inputs)
    with claiming(folder, create=False):
        store = Store.open(folder) if read_settings(folder) else None
        settings = _settings_for(request, store)
        _refuse_foreign_files(folder, settings, store)
        store = store or Store(folder, settings)
        writer = Writer(store)
        if store.entries:
            writer.settle()
        seen = survey(store, inputs, [source for source in request.sources if isinstance(source, Path)])
        placement = place(store.entries, seen, request.prune)
        # The model may fail to open, so that comes before any change, and before the long look at new files.
        has_new_files = any(source.file not in seen.unreadable for source in placement.added)
        predictor = start(settings, inputs) if has_new_files else None
        scenes = find_scenes(folder, placement.everything(), settings, tidy=True)
        if not request.uses_change:
            scenes = {name: scene._replace(references=()) for name, scene in scenes.items()}
        steps = plan(store.entries, seen, placement, scenes, settings, request.overwrite)
        if not predictor and any(job.predict and not job.error for job in steps.jobs):
            predictor = start(settings, inputs)

        writer.settle()
        last_ran = store.settings.method
        writer.change_settings(
            replace(settings, method=replace(settings.method, backend=last_ran.backend, precision=last_ran.precision))
        )
        faults = carry_out(steps, writer, predictor)
        _follow_late_verdicts(writer)
        _remark(store, faults)
        summary = _summary(store, steps, faults)
        summary.reports = write_reports(store)
        return Results(store, summary)


def report_on(
    folder: Path, reports: frozenset[str], threshold: float | None = None, choices: ReportChoices | None = None
) -> list[Path]:
    """Adds reports to an output folder or changes its options, without the model. Returns all its reports' paths."""
    with claiming(folder, create=False):
        store = Store.open(folder)
        settings = replace(
            store.settings,
            threshold=store.settings.threshold if threshold is None else threshold,
            save=store.settings.save | pictures_for(reports),
            reports=store.settings.reports | reports,
            report_options=(choices or ReportChoices()).applied_to(store.settings.report_options),
        )
        _refuse_foreign_files(folder, settings, store)
        writer = Writer(store)
        writer.settle()
        steps = _plan_without_the_model(store, settings)
        writer.change_settings(settings)
        _remark(store, carry_out(steps, writer, predictor=None))
        return write_reports(store, anew=reports)


def _plan_without_the_model(store: Store, settings: Settings) -> Plan:
    seen = survey(store, inputs=[])
    placement = place(store.entries, seen, prune=False)
    scenes = find_scenes(store.folder, placement.everything(), settings, tidy=False)  # a killed run may go on
    return plan(store.entries, seen, placement, scenes, settings)


def _follow_late_verdicts(writer: Writer) -> None:
    """Draws the verdicts that the plan could not know: those given meanwhile, and those on photos that came back."""
    store = writer.store
    store.read_verdicts()
    if any(digest(entry.judgements) != entry.source.verdicts_drawn for entry in store.entries.values()):
        carry_out(_plan_without_the_model(store, store.settings), writer, predictor=None)


def _settings_for(request: Request, store: Store | None) -> Settings:
    """The request joined with what the folder remembers. Raises if it would mix models without `overwrite`."""
    threshold, save, reports = request.default_threshold, request.save, request.reports
    if store:
        earlier = store.settings
        frames = [frame for entry in store.entries.values() for frame in entry.lines]
        changes = earlier.method.differences(request.method, video=any(frame is not None for frame in frames))
        if changes and frames and not request.overwrite:
            raise CrypsisError(
                f"{store.folder} holds results with another {' and '.join(changes)}; "
                "choose another folder, or replace them with --overwrite"
            )
        threshold, reports = earlier.threshold, reports | earlier.reports
        if not changes:
            save |= earlier.save
    if request.threshold is not None:
        threshold = request.threshold
    options = request.report_choices.applied_to(store.settings.report_options if store else ReportOptions())
    return Settings(request.method, threshold, save | pictures_for(reports), reports, request.max_megapixels, options)


def _refuse_outputs_as_sources(folder: Path, inputs: Iterable[Input]) -> None:
    outputs = {(folder / kind).resolve() for kind in Kind}
    for parent in map(Path, {os.path.dirname(entry.file) for entry in inputs}):  # noqa: PTH120  # Path is slower
        if outputs.intersection([parent, *parent.parents]):
            raise CrypsisError(f"{parent} is where results go, so it cannot be a source; choose another output folder")


def _refuse_foreign_files(folder: Path, settings: Settings, store: Store | None) -> None:
    """Refuses to write where the user's own files could be replaced."""
    if deployments := settings.report_options.deployments:
        report_paths = {(folder / file).resolve() for file in report_files(settings.reports)}
        if Path(deployments.path).resolve() in report_paths:
            raise CrypsisError(f"{deployments.path} is where a report goes; save the deployments under another name")
    if store:
        ours = store.settings.save.union(*{entry.source.saved for entry in store.entries.values()})
        names = [*(settings.save - ours), *report_files(settings.reports - store.settings.reports)]
    else:
        names = [*Kind, RESULTS_FILE, *report_files(settings.reports)]
    for path in (folder / name for name in names):
        if path.is_file() or (path.is_dir() and any(_is_visible_file(inner) for inner in path.rglob("*"))):
            raise CrypsisError(f"{path} exists and is not from Crypsis; move it, or choose another output folder")


def _is_visible_file(path: Path) -> bool:
    return path.is_file() and not path.name.startswith(".")


def _remark(store: Store, faults: Faults) -> None:
    """Tells the user of the results that are not as the folder's settings ask."""
    settings = store.settings
    entries = [entry for entry in store.entries.values() if entry.lines]
    absent = [entry.source for entry in entries if entry.source.whereabouts is not Whereabouts.PRESENT]
    for whereabouts, words in (
        (Whereabouts.AWAY, "Away (nothing is at the path)"),
        (Whereabouts.REPLACED, "Replaced (the file at the path has changed, or is another card's)"),
    ):
        if paths := [source.path for source in absent if source.whereabouts is whereabouts]:
            note(f"{words}: {len(paths):,}. Their results stay until predict --prune.{name_some(paths, 3)}")
    if waiting := sum(bool((source.outdated | (settings.save - source.saved)) - NEED_THE_MODEL) for source in absent):
        note(f"Pictures that can be drawn, or brought to the threshold, only when the photo is back: {waiting:,}.")
    if others := sum(
        any(line.method.differences(settings.method, frame is not None) for frame, line in entry.lines.items())
        for entry in entries
    ):
        note(f"Results of another model or other options, which stay until their photos are predicted: {others:,}.")
    if faults.drawing:
        note(f"Not drawn:{name_some(faults.drawing)}")


def _summary(store: Store, steps: Plan, faults: Faults) -> Summary:
    entries = [store.entries[name] for name in steps.listed]
    occupied = [entry.has_objects(frame) for entry in entries for frame in entry.lines]
    errors = [entry.failure.error for entry in entries if entry.failure] + faults.predicting + steps.unverified
    return Summary(sum(occupied), len(occupied) - sum(occupied), errors, steps.pruned)
