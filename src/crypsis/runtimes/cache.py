"""What a machine remembers of each model: the chosen way to run it, and that way's compiled graph."""

import json
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from crypsis.common.files import cache_folder, remove_partials, replacing
from crypsis.common.progress import note
from crypsis.runtimes.runtime import Choice

KEPT_MODELS = 12


@dataclass(frozen=True)
class Prepared:
    """A choice, and what its runtime's `prepare` gave."""

    choice: Choice
    content: bytes


def _path(key: str) -> Path:
    return cache_folder() / "compiled" / f"{key}.blob"


def recall(key: str) -> Prepared | None:
    """The entry, unless it is missing or damaged. A runtime might crash on a damaged one, or give wrong results."""
    try:
        with _path(key).open("rb", buffering=0) as file:
            checksum, choice, content = int(file.readline(16)), file.readline(1024), file.read()
        if zlib.crc32(content, zlib.crc32(choice)) != checksum:
            return None
    except (OSError, ValueError):
        return None
    with suppress(OSError):
        _path(key).touch()  # the entries that were used longest ago are dropped first
    return Prepared(Choice(**json.loads(choice)), content)


def remember(key: str, prepared: Prepared) -> None:
    """Stores the entry and drops the oldest ones. Prediction goes on if that fails."""
    choice = json.dumps(asdict(prepared.choice)).encode() + b"\n"
    checksum, folder = zlib.crc32(prepared.content, zlib.crc32(choice)), _path(key).parent
    try:
        remove_partials(folder)
        with replacing(_path(key)) as partial, partial.open("wb") as file:
            file.writelines([b"%d\n" % checksum, choice, prepared.content])
        for old in sorted(folder.glob("*.blob"), key=lambda file: file.stat().st_mtime)[:-KEPT_MODELS]:
            old.unlink(missing_ok=True)
    except OSError as error:
        note(f"The prepared model is not kept in {folder} ({error.strerror}); CRYPSIS_CACHE can name another folder")


@contextmanager
def alone() -> Iterator[None]:
    """Keeps other processes from preparing models meanwhile: they would repeat the work, and spoil its timing."""
    with ExitStack() as stack:
        with suppress(OSError):  # `remember` names a cache that cannot be written
            stack.enter_context(FileLock(_path("").with_name(".lock")))
        yield
