"""An output folder to review, as `crypsis review` opens it."""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import inf
from pathlib import Path, PurePath

from crypsis.annotation.actions import Action
from crypsis.annotation.collection import Collection, Label, Original
from crypsis.annotation.frames import FrameCache
from crypsis.annotation.history import FOUND, Revision
from crypsis.annotation.judging import judgement_of, label_of, repeated, says_the_same
from crypsis.annotation.labelled_folder import mask_files
from crypsis.annotation.listing import Item, State, token
from crypsis.annotation.shapes import Shape, Size
from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.files import file_hash, write_file
from crypsis.common.progress import note
from crypsis.data.folders import LABEL_FOLDER, RESULTS_FILE, REVIEW_FOLDER, RUN_FILE
from crypsis.data.labels.kind_marks import MARKS_FOLDER
from crypsis.data.photos import Photo, read_photo, write_image
from crypsis.results.pictures import Kind
from crypsis.results.records import Failure, Record, Result, Source, Stamp
from crypsis.results.rows import Row, row
from crypsis.results.store import JOURNAL_FILE, Store
from crypsis.results.verdicts import VERDICTS_FILE, Judgement, Subject, add_judgement, digest, read_judgements, standing


class ReviewedFolder(Collection):
    """The labels are verdicts on the folder's results.

    Attributes:
        settings: The folder's.
        records: The model's own, by key.
        reports_lag: Whether there are verdicts that the reports and pictures do not follow yet.
    """

    reviewing = True

    def __init__(self, folder: Path) -> None:
        super().__init__(folder.resolve(), folder.resolve() / REVIEW_FOLDER)
        self._lock, self._frame_cache = threading.RLock(), FrameCache()
        self.read_results()
        if not self.records:
            raise CrypsisError(f"{folder} holds no results yet")
        self.photo_folder = _common_folder([record.source.file for record in self.records.values()])

    def _stamps(self, *names: str) -> list[Stamp | None]:
        return [Stamp.of(str(self.folder / name)) if (self.folder / name).exists() else None for name in names]

    def read_results(self) -> None:
        """Reads the results and the verdicts as they are now."""
        stamps = self._stamps(RUN_FILE, RESULTS_FILE, JOURNAL_FILE)
        store = Store.open(self.folder)
        records = {_key(record): record for record in store.predicted(store.sorted_entries())}
        frames = {
            name: [number for number in entry.lines if number is not None] for name, entry in store.entries.items()
        }
        with self._lock:
            self.settings, self.records, self._frames, self._result_stamps = store.settings, records, frames, stamps
            self._read_verdicts()

    def _read_verdicts(self) -> None:
        self._verdict_stamps = self._stamps(VERDICTS_FILE)
        sources = {record.source.name: record.source for record in self.records.values()}
        by_name = read_judgements(self.folder, sources.values())
        judgements = defaultdict(list)
        for name, said in by_name.items():
            for judgement in said:
                judgements[token(name, judgement.frame)].append(judgement)
        self._judgements = dict(judgements)
        self.reports_lag = any(digest(standing(said)) != sources[name].verdicts_drawn for name, said in by_name.items())
        self.listing.fill(map(self._item, self.records))

    def _item(self, key: str) -> Item:
        record = self.records[key]
        source = record.source
        stamp = token(source.stamp and source.stamp[:2], source.file)
        item = Item(key, record.path, stamp, stamp, camera=source.camera)
        if isinstance(record, Failure):
            return replace(item, fault=record.error)
        said, parts = self._judgements.get(key, []), record.objects + record.candidates
        verdict = said[-1].verdict if said else None
        objects = said[-1].objects if verdict else record.at_threshold(self.settings.threshold).objects
        is_frame = record.frame is not None
        return replace(
            item,
            name=f"{record.path}, frame {record.frame}" if is_frame else record.path,
            version=token(
                stamp, len(said), sorted((part.box, part.area, part.score, part.kind or "") for part in parts)
            ),
            state=State(verdict or State.NEW),
            score=record.score,
            kinds=tuple(sorted({part.kind for part in objects if part.kind})),
            burst=source.name if is_frame else f"{source.camera} {source.burst}" if source.burst else None,
            taken=record.taken,
        )

    def look_again(self, key: str) -> Item:
        """The item, with the version that the disk gives it now."""
        with self._lock:
            if self._stamps(VERDICTS_FILE) != self._verdict_stamps:
                self._read_verdicts()
            return self.listing[key]

    def findings(self, key: str) -> Result:
        """The model's own result."""
        record = self.records.get(key)
        if not isinstance(record, Result):
            raise CrypsisError(record.error if record else "the photo is no longer in this folder")
        return record

    def shown(self, key: str) -> Record:
        """The record as reports show it."""
        record, said = self.records[key], self._judgements.get(key)
        return said[-1].applied_to(record) if said and said[-1].verdict and isinstance(record, Result) else record

    def original(self, key: str) -> Original:
        """The photo's file, or its video. Raises `CrypsisError` if it is away, or another is at its path."""
        source = self.records[self.listing[key].key].source
        for file in (Path(source.file), self.folder.parent / source.path):  # it may have moved with the output folder
            if file.is_file() and _is_same_content(source, file, Stamp.of(str(file))):
                return Original(file, source.name + file.suffix)
        if Path(source.file).is_file():
            raise CrypsisError(f"{source.file} is no longer the file that this result is of")
        raise CrypsisError(f"{source.file} is away. Bring it back, or predict its new place into this folder")

    def photo(self, key: str, min_side: int | None) -> Photo:
        """The photo's pixels. While the photo is away, a picture of it in the folder stands in."""
        result = self.findings(key)
        try:
            photo = self._original_pixels(key, min_side)
        except CrypsisError as error:
            self.listing.update(key, fault=str(error))
            kinds = (Kind.STILLS, Kind.THUMBNAILS) if result.frame is not None else (Kind.OVERLAYS, Kind.THUMBNAILS)
            for picture in filter(None, (result.picture(kind) for kind in kinds if kind in result.source.saved)):
                with suppress(CrypsisError):
                    return Photo(read_photo(self.folder / picture, min_side).rgb, result.width, result.height)
            raise
        self.listing.update(key, fault=None)
        return photo

    def _original_pixels(self, key: str, min_side: int | None) -> Photo:
        result, file = self.findings(key), self.original(key).file
        if result.frame is None:
            return read_photo(file, min_side, inf)
        return self._frame_cache.frame(file, self.listing[key].stamp, result.frame, self._frames[result.source.name])

    def read(self, item: Item) -> Label:
        """The photo's verdict as a label."""
        result, said = self.findings(item.key), self._judgements.get(item.key)
        return label_of(said[-1] if said else None, Size(result.width, result.height))

    def write(self, action: Action, old: Label, new: Label) -> Label:
        """Saves the verdict that an action makes."""
        self._add(action.key, judgement_of(new, self.findings(action.key), self._subject(action.key), action))
        return new

    def revisions(self, key: str) -> list[Revision]:
        """No verdict, and then every one that the photo has had."""
        result = self.findings(key)
        revisions = [Revision(FOUND, State.NEW, Judgement(Subject.of(result.source), result.frame, None, [], ""))]
        for one in self._judgements.get(key, []):
            action, state = one.editing.get("action", FOUND), State(one.verdict or State.NEW)
            revisions.append(Revision(action, state, one, one.editing.get("id"), one.time))
        return revisions

    def bring_back(self, action: Action, revision: Revision) -> None:
        """Makes an earlier verdict the present one."""
        self._add(action.key, repeated(revision.content, self._subject(action.key), action))

    def _subject(self, key: str) -> Subject:
        """With the hash that a record of 0.2.0 lacks, if the photo is at hand."""
        source = self.records[key].source
        with suppress(CrypsisError, OSError):
            source = replace(source, sha256=source.sha256 or file_hash(self.original(key).file))
        return Subject.of(source)

    def _add(self, key: str, judgement: Judgement) -> None:
        with self._lock:
            moves_in_history = judgement.editing["action"] in ("undo", "redo")
            if not moves_in_history and says_the_same(judgement, self.revisions(key)[-1].content):
                return
            add_judgement(self.folder, judgement)
            self._verdict_stamps, self.reports_lag = self._stamps(VERDICTS_FILE), True
            self._judgements[key] = [*self._judgements.get(key, []), judgement]
            item = self._item(key)
            self.listing.update(key, version=item.version, state=item.state, kinds=item.kinds)

    def catch_up(self) -> Iterator[None]:
        """Reads the results or the verdicts again, if another command has changed them."""
        if self._stamps(RUN_FILE, RESULTS_FILE, JOURNAL_FILE) != self._result_stamps:
            with suppress(CrypsisError, OSError, ValueError, KeyError, AssertionError):  # it is being rewritten
                self.read_results()
        self.look_again(next(iter(self.listing.items)))
        yield

    def rows(self, keys: Sequence[str], threshold: float) -> list[Row]:
        """The rows that `results.csv` would have for these photos at a threshold."""
        records = (self.shown(self.listing[key].key) for key in keys)
        return [row(record.at_threshold(threshold) if isinstance(record, Result) else record) for record in records]

    def training_set(self, scratch: Path) -> Path:
        """Writes the reviewed photos as a folder that was labelled in the page."""
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(parents=True)
        left_out = []
        for key in list(self._judgements):
            if key in self.records and isinstance(result := self.shown(key), Result) and result.verdict:
                try:
                    self._put_photo(key, scratch)
                except CrypsisError as error:
                    left_out.append(str(error))
                    continue
                files = mask_files(list(map(Shape.of, result.objects)), Size(result.width, result.height))
                for part, content in files.items():
                    write_file(
                        scratch / LABEL_FOLDER / part / f"{key}.{'json' if part == MARKS_FOLDER else 'png'}", content
                    )
        if left_out and not (scratch / LABEL_FOLDER).exists():
            raise CrypsisError(f"none of the reviewed photos can be read:{name_some(left_out, 3)}")
        if left_out:
            note(f"Left out of the training:{name_some(left_out)}")
        return scratch

    def _put_photo(self, key: str, folder: Path) -> None:
        if self.findings(key).frame is not None:
            write_image(folder / f"{key}.jpg", self._original_pixels(key, None).rgb)
            return
        file = self.original(key).file
        try:
            (folder / f"{key}{file.suffix}").symlink_to(file)
        except OSError:  # Windows and some file systems have no links
            shutil.copyfile(file, folder / f"{key}{file.suffix}")


def _common_folder(files: list[str]) -> Path:
    """The innermost folder that holds all files on the first one's drive."""
    folders = set(map(os.path.dirname, files))
    drive = PurePath(files[0]).anchor
    return Path(os.path.commonpath([folder for folder in folders if PurePath(folder).anchor == drive]))


def _key(record: Record) -> str:
    return token(record.source.name, record.frame if isinstance(record, Result) else "failed")


@lru_cache(maxsize=4096)
def _is_same_content(source: Source, file: Path, stamp: Stamp) -> bool:
    if source.stamp in (None, stamp):
        return True
    if source.sha256:
        return file_hash(file) == source.sha256
    return source.stamp is not None and stamp[:2] == source.stamp[:2]
