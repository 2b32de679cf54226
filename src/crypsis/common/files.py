"""Writing files so that a kill never leaves half of one."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from crypsis.common.errors import CrypsisError

PARTIAL = ".crypsis-partial"


def cache_folder() -> Path:
    """Where Crypsis keeps what it can make again."""
    return Path(os.environ.get("CRYPSIS_CACHE") or platformdirs.user_cache_dir("crypsis"))


def partial_for(path: Path) -> Path:
    """A new hidden path beside `path`, in which to prepare its content. The folder is made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yields a hidden path to write to, which takes the place of `path` if the block succeeds.

    With `durable`, the content reaches the disk first, so that a power cut leaves either the old or the new.
    """
    partial = partial_for(path)
    try:
        yield partial
        if durable:
            with partial.open("ab") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str, durable: bool = False) -> None:
    """Writes a whole file or none, as `replacing` does. Text is stored as UTF-8."""
    with replacing(path, durable) as partial:
        partial.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)


def read_text(path: Path) -> str:
    """A user's text file, which must be UTF-8, with or without a byte order mark."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise CrypsisError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def remove_partials(folder: Path) -> None:
    """Deletes the half-written files below a folder."""
    for parent, _, names in os.walk(folder):
        for name in names:
            if name.endswith(PARTIAL):
                Path(parent, name).unlink(missing_ok=True)


@contextmanager
def claiming(folder: Path, create: bool = True) -> Iterator[None]:
    """Keeps other Crypsis processes out of `folder`, and clears what a killed one left half-written."""
    if create:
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


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
