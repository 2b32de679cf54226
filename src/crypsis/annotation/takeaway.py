"""Taking a selection away: as a table, or as copies in folders. No file of the user's is moved, changed or replaced."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Literal

from crypsis.annotation.background import Report
from crypsis.annotation.collection import Collection
from crypsis.annotation.listing import Item, State
from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.files import replacing
from crypsis.common.tables import write_csv
from crypsis.results.names import shortened

Grouping = Literal["verdict", "kind"]
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def table(collection: Collection, keys: Sequence[str], threshold: float) -> bytes:
    """The CSV file of these photos."""
    rows = collection.rows(keys, threshold)
    with tempfile.TemporaryDirectory() as folder:
        write_csv(file := Path(folder, "table.csv"), list(rows[0]), (list(row.values()) for row in rows))
        return file.read_bytes()


def choose_target(collection: Collection, typed: str) -> Path:
    """The folder that the user has typed, or else a new one among the page's own files."""
    if not typed:
        return next(folder for number in count(1) if not (folder := collection.home / f"sorted-{number}").exists())
    target = Path(typed.strip('"')).expanduser()  # Windows copies a path with quotes
    if not target.is_absolute():
        raise CrypsisError(f"give the folder's full path, such as {Path.home() / 'sorted'}")
    if target.exists() and not (target.is_dir() and all(file.name.startswith(".") for file in target.iterdir())):
        raise CrypsisError(f"{target} is not empty; choose a new folder, so that these copies mix with nothing")
    return target


def copy_into_folders(
    collection: Collection, keys: Sequence[str], threshold: float, by: Grouping, target: Path, report: Report
) -> str:
    """Copies each photo into the folder of its verdict, or of each of its kinds. Returns what to tell the user.

    A video goes whole into every folder that one of its frames belongs in.
    """
    copied, faults = set[tuple[str, Path]](), []
    for place, key in enumerate(keys):
        report("Copying…", place / len(keys))
        try:
            file, name = collection.original(key)
        except CrypsisError as error:
            faults.append(str(error))
            continue
        for folder in _folders(collection, collection.listing[key], threshold, by):
            if (folder, file) not in copied:
                _copy(file, target / folder / name)
                copied.add((folder, file))
    if faults := list(dict.fromkeys(faults)):
        raise CrypsisError(f"{len(copied):,} files are in {target}, but not these:{name_some(faults, 5)}")
    return f"Copied {len(copied):,} file{'s' * (len(copied) != 1)} into {target}"


def _folders(collection: Collection, item: Item, threshold: float, by: Grouping) -> list[str]:
    holds_something = item.holds_something(threshold)
    if item.fault and holds_something is None:
        return ["failed"]
    if item.state is State.NEW and not collection.reviewing:
        return ["unlabelled"]
    if by == "verdict":
        return [
            item.state.value if item.state != State.NEW else f"unreviewed-{'found' if holds_something else 'empty'}"
        ]
    kinds = item.kinds
    if item.state is State.NEW and (findings := collection.findings(item.key)):
        kinds = tuple(part.kind for part in findings.at_threshold(threshold).objects if part.kind)
    return [_folder_name(kind) for kind in kinds] or ["no-kind" if holds_something else "empty"]


def _folder_name(kind: str) -> str:
    """A kind as a name that every system takes for one folder."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$', "_", kind)
    return shortened(f"_{name}" if WINDOWS_DEVICES.fullmatch(name) else name)


def _copy(file: Path, wish: Path) -> None:
    """Two names may be one on the target's file system; then the second gets `~2`."""
    for number in count(1):
        copy = wish if number == 1 else wish.with_stem(f"{wish.stem}~{number}")
        if not copy.exists():
            with replacing(copy) as partial:
                shutil.copyfile(file, partial)
                status = file.stat()
                os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns))
            return
