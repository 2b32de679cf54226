"""A look at the disk before a run: what is at each path now, and which pictures are missing. It decodes nothing."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from crypsis.common.errors import describe
from crypsis.common.files import file_hash
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import progress
from crypsis.results.names import folded
from crypsis.results.pictures import Kind
from crypsis.results.records import Source, Stamp
from crypsis.results.store import Entry, Store


@dataclass(frozen=True, slots=True)
class Input:
    """A file that a command was given or found, or a folder that it could not look into."""

    path: str  # as found from the command line
    file: str  # absolute
    wish: str  # the output name that mirrors its place in its source
    error: str | None = None  # why the folder cannot be read


@dataclass(frozen=True, slots=True)
class Content:
    """What is in a file now."""

    stamp: Stamp
    sha256: str | None  # None if no stored input has its size, so that it need not be read to tell

    def is_that_of(self, source: Source) -> bool:
        """Whether it is what a source held. A source without a hash is known by size and modification time."""
        if source.sha256:
            return source.sha256 == self.sha256
        return source.stamp is not None and source.stamp[:2] == self.stamp[:2]


@dataclass
class Survey:
    """What a plan needs to know of the disk. A file that is in neither `contents` nor `unreadable` is gone."""

    inputs: Sequence[Input]
    contents: dict[str, Content] = field(default_factory=dict)  # by absolute path
    unreadable: dict[str, str] = field(default_factory=dict)  # by absolute path: the cause
    reopened: set[str] = field(default_factory=set)  # folders that were closed, and have been listed now
    missing: dict[str, frozenset[Kind]] = field(default_factory=dict)  # by output name


def survey(store: Store, inputs: Sequence[Input], roots: Collection[Path] = ()) -> Survey:
    """Looks at the inputs, which were listed below `roots`, and at the files and pictures that the store names."""
    found = Survey(inputs, unreadable={entry.file: entry.error for entry in inputs if entry.error})
    sources = [entry.source for entry in store.entries.values()]
    stamps: dict[str, Stamp] = {}
    for file in dict.fromkeys([entry.file for entry in inputs] + [source.file for source in sources]):
        if file not in found.unreadable:
            try:
                stamps[file] = Stamp.of(file)
            except (FileNotFoundError, NotADirectoryError):
                pass
            except OSError as error:
                found.unreadable[file] = describe(error)
    _drop_aliases(stamps, {entry.file for entry in inputs})
    _sort_out_folders(found, stamps, sources, roots)
    _identify(found, stamps, sources)
    for name, entry in store.entries.items():
        if missing := _missing_kinds(store.folder, entry):
            found.missing[name] = missing
    return found


def _drop_aliases(stamps: dict[str, Stamp], listed: set[str]) -> None:
    """Takes an earlier path for gone if it leads to a listed file only by a link, or by another use of capitals."""
    unlisted = [file for file in stamps if file not in listed]
    if unlisted and listed:
        real_folder = cache(os.path.realpath)
        listed_as = {(folded(file), stamps.get(file)) for file in listed}
        for file in unlisted:
            folder, name = os.path.split(file)
            if (folded(str(Path(real_folder(folder), name))), stamps[file]) in listed_as:
                del stamps[file]


def _sort_out_folders(found: Survey, stamps: dict[str, Stamp], sources: list[Source], roots: Collection[Path]) -> None:
    """A folder that was closed and is still there keeps its error until a run has looked into it."""
    closed = [source.file for source in sources if not source.stamp and source.file in stamps]
    if not (folders := [file for file in closed if Path(file).is_dir()]):
        return
    real_roots = [root.resolve() for root in roots]
    parents = {Path(entry.file).parent for entry in found.inputs}
    entered = parents.union(*(parent.parents for parent in parents))
    for folder in set(folders):
        del stamps[folder]
        if Path(folder).resolve() in entered or any(Path(folder).is_relative_to(root) for root in real_roots):
            found.reopened.add(folder)
        else:
            found.unreadable[folder] = f"{folder}: not looked into"


def _identify(found: Survey, stamps: dict[str, Stamp], sources: list[Source]) -> None:
    """Hashes only the files that may be a stored input. A new one is hashed when it is read for prediction."""
    known = {(source.file, source.stamp): source.sha256 for source in sources if source.sha256}
    sizes = {source.stamp.size for source in sources if source.stamp}
    doubtful = []
    for file, stamp in stamps.items():
        found.contents[file] = Content(stamp, known.get((file, stamp)))
        if stamp.size in sizes and (file, stamp) not in known:
            doubtful.append(file)
    if not doubtful:
        return
    with progress("Recognising photos", len(doubtful)) as advance:
        for file, answer in zip(doubtful, threaded_map(_hash_or_error, doubtful), strict=True):
            if isinstance(answer, str):
                found.contents[file] = replace(found.contents[file], sha256=answer)
            else:
                del found.contents[file]
                found.unreadable[file] = f"{file}: {answer.strerror}"
            advance(1)


def _hash_or_error(file: str) -> str | OSError:
    try:
        return file_hash(Path(file))
    except OSError as error:
        return error


def _missing_kinds(folder: Path, entry: Entry) -> frozenset[Kind]:
    def all_there(pictures: Iterable[str]) -> bool:
        return all(os.path.isfile(f"{folder}/{picture}") for picture in pictures)  # noqa: PTH113  # Path is slower

    def expected(kind: Kind) -> list[str]:
        if kind is not Kind.CROPS:
            return entry.pictures([kind])
        occupied = {frame: line for frame, line in entry.lines.items() if entry.has_objects(frame)}
        return Entry(entry.source, occupied).pictures([kind])

    return frozenset(kind for kind in entry.source.saved if not all_there(expected(kind)))
