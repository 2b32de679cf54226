"""Finding the files below a folder."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

LABEL_FOLDER = "crypsis-labels"
RUN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
OUTPUT_FOLDERS = ("masks", "probs", "overlays", "cutouts", "iterations", "thumbnails")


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
