"""Finding files, and writing them so that a kill never leaves half of one."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from crypsis.data.errors import CrypsisError

LABEL_FOLDER = "crypsis-labels"
RUN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
OUTPUT_FOLDERS = ("masks", "probs", "overlays", "cutouts", "iterations", "thumbnails")
PARTIAL = ".crypsis-partial"


def cache_folder() -> Path:
    return Path(os.environ.get("CRYPSIS_CACHE") or platformdirs.user_cache_dir("crypsis"))


def _is_ours(folder: Path) -> bool:
    if folder.name in OUTPUT_FOLDERS:
        return (folder.parent / RUN_FILE).is_file() and (folder.parent / RESULTS_FILE).is_file()
    return folder.name == LABEL_FOLDER


def walk(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """Files below `folder` with one of the lower-case suffixes, in a stable order.

    Hidden entries, label stores and the output of predictions are left out. Links are followed, but no
    folder is entered twice, nor one above `folder`.
    """
    seen = {folder.resolve(), *folder.resolve().parents}

    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, followlinks=True, onerror=refuse):
        children = sorted((Path(parent, name) for name in folders), key=lambda p: (p.is_symlink(), p.name))
        folders.clear()
        for child in children:
            real = child.resolve()
            if not (child.name.startswith(".") or _is_ours(child) or real in seen):
                seen.add(real)
                folders.append(child.name)
        for path in (Path(parent, name) for name in sorted(names)):
            if not path.name.startswith(".") and path.suffix.lower() in suffixes and path.is_file():
                yield path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path to write to, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def remove_partials(folder: Path) -> None:
    for leftover in folder.rglob(f".*{PARTIAL}"):
        leftover.unlink(missing_ok=True)


@contextmanager
def claiming(folder: Path) -> Iterator[None]:
    """Keeps other Crypsis processes out of `folder`, and clears what a killed one left half-written."""
    folder.mkdir(parents=True, exist_ok=True)
    # The lock lives elsewhere, so that the folder holds nothing but results.
    lock = FileLock(cache_folder() / "locks" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:32])
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise CrypsisError(f"{folder} is in use by another Crypsis process; wait for it to end") from None
    try:
        remove_partials(folder)
        yield
    finally:
        lock.release()
