"""Files of JSON lines that only ever grow, so that nothing once saved in them can be lost."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, BinaryIO

from crypsis.common.errors import CrypsisError


def read_journal[Item](path: Path, parse: Callable[[Any], Item]) -> list[Item]:
    """What `parse` makes of each line; nothing if the file is not there. A last line that a kill cut is left out."""
    if not path.is_file():
        return []
    items = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    items.append(parse(json.loads(line)))
            except (ValueError, KeyError, TypeError):
                if line.endswith(b"\n"):
                    raise CrypsisError(f"line {number} of {path} is damaged; delete that line") from None
    return items


def extend_journal(path: Path, lines: Iterable[Any]) -> None:
    """Adds lines, which are on the disk when it returns. The caller keeps other writers away."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        _mend_last_line(file)
        file.write(b"".join(json.dumps(line).encode() + b"\n" for line in lines))
        file.flush()
        os.fsync(file.fileno())


def _mend_last_line(file: BinaryIO) -> None:
    """Ends a whole last line whose line break an editor left out, and removes one that a kill cut short."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - 1, 0))
    if file.read() in (b"", b"\n"):
        return
    file.seek(0)
    *_, last = file
    try:
        json.loads(last)
        file.write(b"\n")
    except ValueError:
        file.truncate(size - len(last))
