"""What the reports for other tools share. Those tools find a photo by its path, so each path may occur once."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crypsis.common.files import replacing
from crypsis.results.records import Record, Result, Whereabouts
from crypsis.results.store import Entry, Store


@dataclass(frozen=True)
class ByPath:
    """The entries that a path leads to."""

    entries: dict[str, Entry]  # by path, with forward slashes
    remarks: list[str]  # what was left out or changed


def by_path(store: Store) -> ByPath:
    """The entries that own their path, under the path that the command line gave, unless that is ambiguous."""
    owners = [entry for entry in store.sorted_entries() if entry.source.whereabouts is not Whereabouts.REPLACED]
    remarks = []
    if left_out := len(store.entries) - len(owners):
        remarks.append(
            f"left out {left_out:,} of the photos and videos, as others are now at their paths; "
            "results.jsonl, results.csv and the gallery keep them"
        )
    entries = {Path(entry.source.path).as_posix(): entry for entry in owners}
    if len(entries) < len(owners):  # as after `crypsis predict .` on two cards
        entries = {Path(entry.source.file).as_posix(): entry for entry in owners}
        remarks.append("paths are absolute, as photos in different folders were given by the same relative path")
    return ByPath(entries, remarks)


def corner_and_size(box: tuple[int, int, int, int]) -> list[int]:
    """A box x0, y0, x1, y1 as x, y, width, height."""
    left, top, right, bottom = box
    return [left, top, right - left, bottom - top]


def without_nulls(**fields: Any) -> dict[str, Any]:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


def write_json(path: Path, fields: dict[str, Any], **lists: Iterable[Any]) -> None:
    """Writes an object with `fields`, and with lists that never have to fit in memory."""
    with replacing(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write(json.dumps(fields)[:-1])
        for key, items in lists.items():
            file.write(f',\n"{key}": [')
            file.writelines(("," if place else "") + "\n" + json.dumps(item) for place, item in enumerate(items))
            file.write("\n]")
        file.write("}\n")


def kind_numbers(records: Iterable[Record]) -> dict[str | None, int]:
    """A number from 1 for each kind among the objects and candidates, by name. None, for no kind, comes last."""
    results = (record for record in records if isinstance(record, Result))
    kinds = {part.kind for result in results for part in result.objects + result.candidates}
    in_order = sorted(kinds, key=lambda kind: (kind is None, kind or ""))
    return {kind: number for number, kind in enumerate(in_order, 1)}


def model_names(entries: Iterable[Entry], store: Store) -> str:
    """The models that made these entries, with commas between them."""
    names = {line.method.model for entry in entries for line in entry.lines.values()}
    return ", ".join(sorted(names)) or store.settings.method.model
