"""The work on an input, the same on a laptop and on a cluster: predict what is new, and draw what is lacking."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import groupby, takewhile
from math import gcd, inf, prod
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crypsis.batch.pictures import VIDEO_OVERLAY_SIDE, Staged, draw, mask_of, small_overlay, surplus_crops, with_kinds
from crypsis.batch.scenes import sketches_of
from crypsis.batch.tasks import End, Outcome, Step, Task
from crypsis.common.budget import WITH_MAP, WITH_MASK, PixelBudget
from crypsis.common.errors import NO_ROOM, CrypsisError, describe, is_out_of_memory
from crypsis.common.files import file_hash
from crypsis.common.parallel import threaded_map
from crypsis.data.frames import Frame, LostFramesError
from crypsis.data.photos import Photo, photo_size, read_photo
from crypsis.data.sequences import read_frames, sequence_info
from crypsis.data.video_writer import writing_video
from crypsis.inference.cameras.change import Company
from crypsis.inference.cameras.company import in_company, referred_to
from crypsis.inference.cameras.guide import change_guide
from crypsis.inference.cameras.neighbours import references_digest
from crypsis.inference.cameras.shots import CameraMode
from crypsis.inference.detector import Detector
from crypsis.inference.found import Found
from crypsis.results.pictures import NEED_NO_PHOTO, NEED_THE_MODEL, Kind, picture_path
from crypsis.results.records import Findings, Result, Source, Stamp
from crypsis.results.settings import Settings
from crypsis.results.store import Entry, read_records

SKETCHES_AT_HAND = 48  # a burst and its references


class FrameDone(NamedTuple):
    """What a thread makes of a frame."""

    number: int
    time: float
    step: Step
    overlay: np.ndarray | None  # h×w×3 uint8, if the sequence's overlay is being written


class Worker:
    """Turns tasks into outcomes. It gives no file its final name, and stores no record."""

    def __init__(self, detector: Detector | None, folder: Path, settings: Settings) -> None:
        """Without a detector, it can only draw stored results."""
        self.detector, self.folder, self.settings = detector, folder, settings
        self.method, self.threads = settings.method, 0
        if detector:
            self.method = replace(self.method, backend=detector.runtime.name, precision=detector.runtime.precision)
            self.threads = detector.runtime.concurrency
        self.budget = PixelBudget(WITH_MAP if settings.save & {Kind.PROBS, Kind.CUTOUTS} else WITH_MASK)
        self.read_sketch = lru_cache(SKETCHES_AT_HAND)(sketches_of(folder).read)

    def run(self, tasks: Iterable[Task]) -> Generator[Outcome, None, None]:
        """The steps and then the end of each task.

        Photos above the memory budget come last: if the system kills the process for one, all others are finished.
        """
        postponed: list[Task] = []

        def unless_huge(task: Task) -> list[Outcome]:
            if task.job.predict and _pixels(task) > self.budget.limit:
                postponed.append(task)
                return []
            return list(self._process(task))

        for sequences, group in groupby(tasks, lambda task: task.is_sequence):
            if sequences:  # their frames keep the threads busy
                for task in group:
                    yield from self._process(task)
            else:
                for outcomes in threaded_map(unless_huge, group, self.threads):
                    yield from outcomes
        for task in sorted(postponed, key=_pixels):
            yield from self._process(task)

    def _process(self, task: Task) -> Iterator[Outcome]:
        """Whatever goes wrong with one input ends in its error, and nothing is raised but for a disk without room."""
        job, source = task.job, task.job.source
        try:
            if job.error:
                raise CrypsisError(job.error)
            if not job.predict and job.draw <= NEED_NO_PHOTO:
                yield from self._draw_without_photo(task)
                yield End(job, source, self.method)
                return
            source = _verified(source)
            yield (yield from (self._sequence if task.is_sequence else self._photo)(task, source))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in NO_ROOM:
                raise
            yield End(job, source, self.method, _error_line(error, source), complete=False)

    def _draw_without_photo(self, task: Task) -> Iterator[Step]:
        def on_frame(frame: int | None) -> Step:
            result = self._stored(task, frame)
            assert result
            drawing = partial(draw, task.shown(result), self._lacking(task, result), self.folder, None, None)
            return Step(None, self._in_budget(result.width * result.height, drawing))

        return threaded_map(on_frame, task.stored) if task.is_sequence else map(on_frame, task.stored)

    def _photo(self, task: Task, source: Source) -> Generator[Step, None, End]:
        stored = self._stored(task, None)
        limit = inf if stored else self.settings.max_megapixels
        size = (stored.width, stored.height) if stored else photo_size(Path(source.file), limit)
        step = self._in_budget(prod(size), partial(self._photo_step, task, source, stored, limit))
        source = _verified(source)
        yield step
        return End(task.job, source, self.method, frames=frozenset([None]))

    def _photo_step(self, task: Task, source: Source, stored: Result | None, max_megapixels: float) -> Step:
        kinds = self._lacking(task, stored)
        result, found, photo = stored, None, None
        if not stored or kinds & NEED_THE_MODEL:
            assert self.detector
            guide = change_guide(self._company(task), self.detector.card.change)
            photo = self.detector.read(source.file, max_megapixels, guide)
            found = self.detector.predict(photo, guide)
            result = stored or self._result(task, found, replace(source, total=1, saved=task.job.draw), photo.taken)

        @cache
        def pixels(min_side: int | None) -> np.ndarray:
            if photo and (min_side or photo.rgb.shape[:2] == (photo.height, photo.width)):
                return photo.rgb
            return read_photo(source.file, min_side, max_megapixels).rgb

        assert result
        shown = task.shown(result)
        files = draw(shown, kinds, self.folder, found, pixels)
        return Step(None if stored else result, files, surplus_crops(shown, kinds, self.folder))

    def _sequence(self, task: Task, source: Source) -> Generator[Step, None, End]:
        frame_rate, movie = sequence_info(Path(source.file)).frame_rate, self._movie(task)
        begun = replace(source, total=None, saved=task.job.draw)

        def on_frame(accompanied: tuple[Frame, Company | None]) -> FrameDone:
            frame, company = accompanied
            work = partial(self._frame_step, task, begun, frame, company, frame_rate, for_movie=bool(movie))
            return self._in_budget(prod(frame.rgb.shape[:2]), work)

        numbers, damage = set[int | None](), None
        with ExitStack() as stack:
            add = movie and stack.enter_context(writing_video(movie.partial, frame_rate))
            try:
                for done in threaded_map(on_frame, self._frames_in_company(task), self.threads):
                    source = _verified(source)
                    if add and done.overlay is not None:
                        add(done.overlay, done.time)
                    numbers.add(done.number)
                    yield done.step
            except LostFramesError as error:
                if not numbers:
                    raise
                source = _verified(source)  # a card that was pulled out has not damaged the video
                damage = _error_line(error, source)
        files = [movie] if movie and numbers else []
        return End(task.job, source, self.method, damage, frames=frozenset(numbers), files=files)

    def _frame_step(
        self, task: Task, source: Source, frame: Frame, company: Company | None, frame_rate: float, for_movie: bool
    ) -> FrameDone:
        stored = self._stored(task, frame.number)
        kinds = self._lacking(task, stored) - {Kind.OVERLAYS}
        result, found = stored, None
        if not stored or kinds & NEED_THE_MODEL:
            assert self.detector
            height, width = frame.rgb.shape[:2]
            found = self.detector.predict(
                Photo(frame.rgb, width, height), change_guide(company, self.detector.card.change)
            )
            new = self._result(task, found, source, frame.taken)
            result = stored or replace(new, frame=frame.number, time=frame.time, frame_rate=frame_rate)
        assert result
        shown = task.shown(result)
        files = draw(shown, kinds, self.folder, found, lambda _: frame.rgb)
        step = Step(None if stored else result, files, surplus_crops(shown, kinds, self.folder))
        overlay = small_overlay(frame.rgb, mask_of(shown, found), VIDEO_OVERLAY_SIDE) if for_movie else None
        return FrameDone(frame.number, frame.time, step, None if overlay is None else with_kinds(overlay, shown))

    def _result(self, task: Task, found: Found, source: Source, taken: str | None) -> Result:
        findings, compared_with = Findings.of(found), references_digest(task.job.references)
        return Result(source=source, method=self.method, taken=taken, compared_with=compared_with, **vars(findings))

    def _company(self, task: Task) -> Company | None:
        return referred_to(str(task.job.source.sha256), task.job.references, self.read_sketch)

    def _frames_in_company(self, task: Task) -> Iterator[tuple[Frame, Company | None]]:
        uses_change = self.detector and self.detector.card.change and self.method.camera != CameraMode.MOVING
        if uses_change and task.job.predict:
            return in_company(self._frames(task), self._company(task))
        return ((frame, None) for frame in self._frames(task))

    def _frames(self, task: Task) -> Iterator[Frame]:
        """The frames to predict, or else those that are stored."""
        file = Path(task.job.source.file)
        if task.job.predict:
            return read_frames(file, self.method.stride, self.settings.max_megapixels)
        numbers = [frame for frame in task.stored if frame is not None]
        last = max(numbers)
        frames = takewhile(lambda frame: frame.number <= last, read_frames(file, gcd(*numbers) or 1, inf))
        return (frame for frame in frames if frame.number in task.stored)

    def _movie(self, task: Task) -> Staged | None:
        """Where to write a sequence's overlay, unless the one that is there shows all its frames as they are."""
        source = task.job.source
        if Kind.OVERLAYS not in task.job.draw:
            return None
        path = self.folder / str(picture_path(source.name, Kind.OVERLAYS, frame=0, longest_side=0))
        gains_frames = task.job.predict and source.total != len(task.stored)
        if gains_frames or Kind.OVERLAYS in source.outdated or not path.is_file():
            return Staged.at(path)
        return None

    def _stored(self, task: Task, frame: int | None) -> Result | None:
        if frame not in task.stored:
            return None
        (result,) = read_records(self.folder, self.settings, [Entry(task.job.source, {frame: task.stored[frame]})])
        assert isinstance(result, Result)
        return result

    def _lacking(self, task: Task, stored: Result | None) -> frozenset[Kind]:
        """The kinds of picture to draw for one photo or frame."""
        if not stored:
            return task.job.draw
        current = stored.source.saved - stored.source.outdated
        pictures = {kind: stored.picture(kind) for kind in task.job.draw}
        return frozenset(
            kind
            for kind, picture in pictures.items()
            if picture and not (kind in current and (self.folder / picture).is_file())
        )

    def _in_budget[Value](self, pixels: int, work: Callable[[], Value]) -> Value:
        """Does the work within the memory budget. If memory runs out, another photo may be why, so it tries alone."""
        try:
            with self.budget.holding(pixels):
                return work()
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        with self.budget.holding(self.budget.limit):
            return work()


def _pixels(task: Task) -> int:
    """The size of a photo by its header; 0 if that cannot be read, which the work on it will then report."""
    try:
        return prod(photo_size(Path(task.job.source.file), inf))
    except Exception:
        return 0


def _verified(source: Source) -> Source:
    """The source with its file's hash and present stamp. Raises if the file is no longer what the plan saw."""
    stamp = Stamp.of(source.file)
    if source.sha256 and stamp == source.stamp:
        return source
    sha256 = file_hash(Path(source.file))
    same = sha256 == source.sha256 if source.sha256 else source.stamp and stamp[:2] == source.stamp[:2]
    if not same:
        raise CrypsisError(f"{source.file}: changed during the run; run the same command again")
    return replace(source, stamp=stamp, sha256=sha256)


def _error_line(error: Exception, source: Source) -> str:
    """One line that names the input as the user knows it, and the cause."""
    if isinstance(error, OSError) and error.strerror and not is_out_of_memory(error):
        is_output = error.filename and str(error.filename) != source.file
        cause = f"its output cannot be written ({error.strerror})" if is_output else error.strerror
    elif isinstance(error, CrypsisError) or is_out_of_memory(error):
        cause = describe(error).replace(source.file, source.path)
    else:
        cause = f"unexpected {type(error).__name__}: {' '.join(str(error).split())}"
    return cause if cause.startswith(source.path) else f"{source.path}: {cause}"
