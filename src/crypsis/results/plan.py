"""The plan of a run: what to keep, redo and add. It is a pure function of the store, a survey and the options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crypsis.inference.cameras.neighbours import Reference, references_digest
from crypsis.inference.cameras.shots import site_of
from crypsis.results.matching import Placement
from crypsis.results.pictures import FOLLOW_THE_THRESHOLD, NEED_NO_PHOTO, NEED_THE_MODEL, Kind
from crypsis.results.records import Method, Source, Whereabouts
from crypsis.results.settings import Settings
from crypsis.results.store import Entry, Line
from crypsis.results.survey import Survey
from crypsis.results.verdicts import digest


class Scene(NamedTuple):
    """What the files around an input tell of it."""

    sha256: str  # of its content, as it was sketched
    camera: str | None
    burst: int | None
    references: tuple[Reference, ...]  # what the model is to compare it with


@dataclass(frozen=True, slots=True)
class Job:
    """The work on one input."""

    source: Source  # as it is before the work
    draw: frozenset[Kind]  # the kinds of picture that are to be there and up to date afterwards
    predict: bool  # whether the input is gone through with the model; if not, only stored results are drawn
    redo: frozenset[int | None] = frozenset()  # the frames whose stored results are to be replaced
    error: str | None = None  # why it cannot be read, if that is known already
    references: tuple[Reference, ...] = ()


@dataclass
class Plan:
    """What a run does. A stored entry that it does not name is kept as it is."""

    revised: dict[str, Source] = field(default_factory=dict)  # the new source of an entry, by its stored name
    removed: set[str] = field(default_factory=set)  # stored names
    jobs: list[Job] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)  # the output names that the inputs will have
    unverified: list[str] = field(default_factory=list)  # errors of unreadable inputs whose earlier results stay
    pruned: int = 0  # how many photos and videos are among the removed


def plan(
    entries: Mapping[str, Entry],
    survey: Survey,
    placement: Placement,
    scenes: Mapping[str, Scene],
    settings: Settings,
    overwrite: bool = False,
) -> Plan:
    """Plans how to bring the entries to `settings`, and to predict the survey's inputs.

    `scenes` are by the output names of the placement. A result whose references have changed is made again, also
    if its file was not named but lies beside one that was.
    `overwrite` also redoes the results of another backend or precision than the settings name, and damaged videos.
    """
    result = Plan(removed=placement.obsolete | placement.pruned, pruned=len(placement.pruned))
    listed = set(placement.listed.values())
    sites = {site_of(entry.file) for entry in survey.inputs} if scenes else set()
    added = (_in_scene(source, scenes.get(source.name)) for source in placement.added)
    predictions = {source.file: Job(source, settings.save, predict=True) for source in added}
    drawings = []
    for name, source in placement.sources.items():
        entry = entries[name]
        error = survey.unreadable.get(source.file)
        if name in listed and entry.lines and error:
            result.unverified.append(f"{error}; its earlier result stays")
        scene = scenes.get(source.name)
        source, compared_with = _in_scene(source, scene), references_digest(scene.references if scene else ())
        is_wanted = name in listed or (
            _needs_other_references(entry, source, compared_with, settings) and site_of(source.file) in sites
        )
        may_predict = is_wanted and not (entry.lines and error)
        missing = survey.missing.get(name, frozenset())
        source, jobs = _jobs(entry, source, missing, settings, compared_with, may_predict, overwrite)
        if source != entry.source:
            result.revised[name] = source
        predictions.update({job.source.file: job for job in jobs if job.predict})
        drawings += [job for job in jobs if not job.predict]
    result.listed = [placement.sources[name].name for name in placement.listed.values()]
    result.listed += [source.name for source in placement.added]
    in_order = [predictions.pop(entry.file) for entry in survey.inputs if entry.file in predictions]
    result.jobs = [_completed(job, survey, scenes) for job in [*in_order, *predictions.values()]] + drawings
    return result


def _in_scene(source: Source, scene: Scene | None) -> Source:
    """A file that cannot be looked at, and whose sketch is gone, keeps its camera."""
    if not scene and source.whereabouts is not Whereabouts.PRESENT:
        return source
    now = (scene.sha256, scene.camera, scene.burst) if scene else (source.sha256, None, None)
    if now == (source.sha256, source.camera, source.burst):
        return source
    return replace(source, sha256=now[0], camera=now[1], burst=now[2])


def _needs_other_references(entry: Entry, source: Source, compared_with: str | None, settings: Settings) -> bool:
    """Whether nothing else about an entry has changed, or a killed run had begun to give it those."""
    begun = bool(compared_with) and not entry.finished
    return source.whereabouts is Whereabouts.PRESENT and any(
        (begun or line.compared_with != compared_with)
        and not line.method.differences(settings.method, frame is not None)
        for frame, line in entry.lines.items()
    )


def _jobs(
    entry: Entry,
    source: Source,
    missing: frozenset[Kind],
    settings: Settings,
    compared_with: str | None,
    may_predict: bool,
    overwrite: bool,
) -> tuple[Source, list[Job]]:
    """The work that a stored entry needs, and its source with the pictures marked that this work will touch."""
    verdicts = digest(entry.judgements)
    if verdicts != source.verdicts_drawn or any(line.contradicts(settings.threshold) for line in entry.lines.values()):
        outdated = source.outdated | (source.saved & FOLLOW_THE_THRESHOLD)
        source = replace(source, outdated=outdated, verdicts_drawn=verdicts)
    lacking = (settings.save - source.saved) | source.outdated | missing
    if may_predict:
        if redo := frozenset(
            frame
            for frame, line in entry.lines.items()
            if line.compared_with != compared_with or _is_stale(line, frame, settings.method, overwrite)
        ):
            source = replace(source, total=None, saved=settings.save, outdated=settings.save)
            return source, [Job(source, settings.save, predict=True, redo=redo)]
        if overwrite and entry.failure:  # a damaged video is read once more
            source = replace(source, total=None)
        if source.total != len(entry.lines) or lacking & NEED_THE_MODEL & settings.save:
            kinds = settings.save | (source.saved - NEED_THE_MODEL)
            source = _begun(source, kinds) if entry.lines else source
            return source, [Job(source, kinds, predict=True)]
    if not (entry.lines and lacking):
        return source, []
    drawable = lacking - NEED_THE_MODEL if source.whereabouts is Whereabouts.PRESENT else lacking & NEED_NO_PHOTO
    source = _begun(source, drawable)
    # What needs no photo is a job of its own, which succeeds even if the photo can no longer be read.
    groups = (drawable & NEED_NO_PHOTO, drawable - NEED_NO_PHOTO)
    return source, [Job(source, kinds, predict=False) for kinds in groups if kinds]


def _begun(source: Source, kinds: frozenset[Kind]) -> Source:
    """New kinds count as outdated until their job has ended, so that a kill leaves no picture unaccounted for."""
    new = kinds - source.saved
    return replace(source, saved=source.saved | new, outdated=source.outdated | new) if new else source


def _is_stale(line: Line, frame: int | None, asked: Method, overwrite: bool) -> bool:
    made = line.method
    other_runtime = asked.backend not in ("auto", made.backend) or asked.precision not in ("auto", made.precision)
    return bool(made.differences(asked, video=frame is not None)) or (overwrite and other_runtime)


def _completed(job: Job, survey: Survey, scenes: Mapping[str, Scene]) -> Job:
    error, scene = survey.unreadable.get(job.source.file), scenes.get(job.source.name)
    return replace(job, error=error, references=scene.references if scene else ()) if error or scene else job
