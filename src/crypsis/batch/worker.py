"""The work on one input, the same on a laptop and on a cluster: find, then write what is missing."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from itertools import groupby
from math import prod
from pathlib import Path

import cv2
import numpy as np

from crypsis.batch.journal import Earlier, RunOptions
from crypsis.batch.records import (
    NEED_THE_MODEL,
    Record,
    findings,
    missing_outputs,
    new_record,
    output_path,
    with_mask_path,
)
from crypsis.batch.sources import Input, is_video, stamp
from crypsis.common.budget import PixelBudget
from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.common.parallel import threaded_map
from crypsis.data.folders import OUTPUT_FOLDERS
from crypsis.data.frames import Frame
from crypsis.data.labels import encode_mask
from crypsis.data.photos import Photo, photo_size, read_photo, write_image
from crypsis.data.sequences import read_frames
from crypsis.data.video_writer import writing_video
from crypsis.inference.detector import Detector
from crypsis.inference.drawing import cutout, fitted, overlay
from crypsis.inference.found import Found, decode_masks, sigmoid

Jobs = list[tuple[Input, Earlier]]
THUMBNAIL = 400
VIDEO_OVERLAY = 1920  # longest side


class Worker:
    """Without a detector it only draws again what records already say."""

    def __init__(self, detector: Detector | None, folder: Path, options: RunOptions) -> None:
        self.detector, self.folder, self.options = detector, folder, options
        self.threads = detector.runtime.concurrency if detector else 0
        self.budget = PixelBudget(24) if {"probs", "cutouts"}.intersection(options.save) else PixelBudget()

    def process(self, entry: Input, earlier: Earlier) -> Iterator[Record]:
        """Yields a record per photo or frame. A bad input gives an error record; a failed write raises."""
        before = stamp(entry.file)
        try:
            if is_video(entry.file):
                yield from self._video(entry, before, earlier)
            else:
                yield self._photo(entry, before, earlier.get(0))
        except CrypsisError as error:
            yield new_record(entry, before, error=str(error).replace(entry.file, entry.path))

    def _photo(self, entry: Input, before: list[int] | None, record: Record | None) -> Record:
        missing = missing_outputs(record, self.folder, self.options.save) if record else set(self.options.save)
        if record and not missing:
            return record
        limit, found, photo = self.options.max_megapixels, None, None

        @cache
        def pixels(min_side: int | None) -> np.ndarray:
            if photo and (min_side or photo.rgb.shape[:2] == (photo.height, photo.width)):
                return photo.rgb
            return read_photo(entry.file, min_side, limit).rgb

        size = (record["width"], record["height"]) if record else photo_size(Path(entry.file), limit)
        with self.budget.holding(prod(size)):
            if self.detector and (not record or missing.intersection(NEED_THE_MODEL)):
                photo = self.detector.read(entry.file, limit)
                found = self.detector.predict(photo)
                record = new_record(entry, before, taken=photo.taken, **findings(found))
            assert record
            self._write(record, missing, found, pixels)
        return with_mask_path(record, self.options.save)

    def _video(self, entry: Input, before: list[int] | None, earlier: Earlier) -> Iterator[Record]:
        saves = set(self.options.save) - {"overlays"}
        movie = self.folder / output_path(new_record(entry, before, frame=0), "overlays")
        draws = "overlays" in self.options.save and not movie.is_file()

        def on_frame(frame: Frame) -> tuple[Record, np.ndarray | None]:
            record, found = earlier.get(frame.number), None
            missing = missing_outputs(record, self.folder, saves) if record else saves
            height, width = frame.rgb.shape[:2]
            with self.budget.holding(width * height):
                if self.detector and (not record or missing.intersection(NEED_THE_MODEL)):
                    found = self.detector.predict(Photo(frame.rgb, width, height))
                    record = new_record(entry, before, frame=frame.number, time=frame.time, **findings(found))
                if not record:
                    raise CrypsisError(f"{entry.file}: not finished; run crypsis predict again")
                self._write(record, missing, found, lambda _: frame.rgb)
                picture = _small_overlay(frame.rgb, _mask(record, found), VIDEO_OVERLAY) if draws else None
            return with_mask_path(record, saves), picture

        with ExitStack() as stack:
            add = stack.enter_context(writing_video(movie)) if draws else None
            frames = read_frames(Path(entry.file), self.options.stride, self.options.max_megapixels)
            for record, picture in threaded_map(on_frame, frames, self.threads):
                if add and picture is not None:
                    add(picture, record["time"])
                yield record

    def _write(
        self, record: Record, saves: set[str], found: Found | None, pixels: Callable[[int | None], np.ndarray]
    ) -> None:
        """`pixels` gives the photo with at least this side, or whole for None."""
        mask = _mask(record, found) if saves else np.zeros(0, bool)
        for save in sorted(saves, key=OUTPUT_FOLDERS.index):  # masks first: they need no photo, which may be gone
            path = self.folder / output_path(record, save)
            if save == "masks":
                write_file(path, encode_mask(mask))
            elif save == "probs" and found:
                write_image(path, _levels(found.prob))
            elif save == "iterations" and found:
                for number, logits in reversed(list(enumerate(found.iterations, 1))):  # the first marks them done
                    levels = _levels(sigmoid(cv2.resize(logits, mask.shape[::-1])))
                    write_image(path.with_name(f"iteration-{number}.png"), levels)
            elif save == "thumbnails":
                write_image(path, _small_overlay(pixels(THUMBNAIL), mask, THUMBNAIL))
            elif save in ("overlays", "cutouts"):
                write_image(path, (overlay if save == "overlays" else cutout)(pixels(None), mask))


def run_jobs(worker: Worker, jobs: Jobs) -> Iterator[Record]:
    for videos, group in groupby(jobs, lambda job: is_video(job[0].file)):
        if videos:  # their frames keep the threads busy
            yield from (record for job in group for record in worker.process(*job))
        else:
            yield from threaded_map(lambda job: next(worker.process(*job)), group, worker.threads)


def _mask(record: Record, found: Found | None) -> np.ndarray:
    if found:
        return found.mask
    return decode_masks((part["mask"] for part in record["objects"]), record["width"], record["height"])


def _levels(prob: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(prob, alpha=255)


def _small_overlay(rgb: np.ndarray, mask: np.ndarray, side: int) -> np.ndarray:
    small = fitted(rgb, side)
    return overlay(small, cv2.resize(mask.view(np.uint8), small.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT))
