"""Finding the files below a folder."""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

LABEL_FOLDER = "crypsis-labels"
REVIEW_FOLDER = "crypsis-review"
RUN_FILE = "run.json"
RESULTS_FILE = "results.jsonl"
OUTPUT_FOLDERS = ("masks", "probs", "overlays", "cutouts", "crops", "iterations", "thumbnails", "stills", "measures")
# What operating systems and network drives keep for themselves, in lower case. Several hold deleted photos or previews.
SYSTEM_FOLDERS = frozenset(
    ["lost+found", "lost.dir", "found.000", "system volume information", "$recycle.bin", "recycler", "__macosx"]
    + ["@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"]
)


def walk(folder: Path, suffixes: Collection[str]) -> Iterator[Path]:
    """The files of `files_below` with one of the lower-case suffixes. A closed folder raises its `OSError`."""

    def refuse(closed: Path, error: OSError) -> None:
        raise error

    return (path for path in files_below(folder, refuse) if path.suffix.lower() in suffixes)


def files_below(
    folder: Path, on_closed: Callable[[Path, OSError], None], skip: Collection[Path] = ()
) -> Iterator[Path]:
    """The user's files below `folder`, in a stable order: a folder's files by name, then its subfolders.

    Hidden entries, system folders, label stores, the output of predictions and the folders in `skip` are left out.
    Links are followed, but no folder is entered twice, nor one above `folder`. `on_closed` is called for each folder
    that cannot be listed.
    """
    seen = {folder.resolve(), *folder.resolve().parents, *(path.resolve() for path in skip)}
    waiting = [folder]
    while waiting:
        parent = waiting.pop()
        try:
            with os.scandir(parent) as listed:
                entries = sorted((entry for entry in listed if not entry.name.startswith(".")), key=lambda e: e.name)
        except OSError as error:
            on_closed(parent, error)
            continue
        names = {entry.name for entry in entries}
        ours = (LABEL_FOLDER, REVIEW_FOLDER, *(OUTPUT_FOLDERS if {RUN_FILE, RESULTS_FILE} <= names else ()))
        subfolders, links = list[Path](), list[Path]()
        for entry in entries:
            if entry.name in ours or entry.name.lower() in SYSTEM_FOLDERS:
                continue
            path = parent / entry.name
            try:
                is_file, is_folder = entry.is_file(), entry.is_dir()
            except PermissionError as error:  # a link into a closed folder
                on_closed(path, error)
                continue
            except OSError:  # a link that loops
                continue
            if is_file:
                yield path
            elif is_folder:
                (links if entry.is_symlink() else subfolders).append(path)
        entered = []
        for path in subfolders + links:  # a folder goes by its own name, not by that of a link beside it
            if (real := path.resolve()) not in seen:
                seen.add(real)
                entered.append(path)
        waiting.extend(reversed(entered))
