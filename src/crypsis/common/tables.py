"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from crypsis.common.files import replacing


def as_text(cell: object) -> object:
    """The cell, with an apostrophe before any text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r"))
    return f"'{cell}" if risky else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig") -> None:
    """Writes a whole table or none; by default as UTF-8 with the byte order mark by which Excel knows it."""
    with replacing(path) as partial, partial.open("w", newline="", encoding=encoding, errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(map(as_text, row) for row in rows)
