"""Finding the photo that a label file names. Such names are often paths of another machine."""

import posixpath
from collections import defaultdict
from pathlib import Path

from crypsis.common.words import normal
from crypsis.data.layouts.paired import PHOTO_FOLDERS
from crypsis.data.layouts.part import path_in
from crypsis.data.layouts.splits import SPLIT_NAME, splits_among

Steps = tuple[str, ...]  # the folders and the name of a path, without case


def _steps(name: str) -> Steps:
    path = posixpath.normpath(normal(name).replace("\\", "/"))
    return tuple(step for step in path.casefold().split("/") if step not in ("", ".", ".."))


def _is_container(folder: str) -> bool:
    """Whether a folder only sorts a set's files, so that a label may leave it out of its photo's path."""
    return folder in (*PHOTO_FOLDERS, "data", "default") or bool(SPLIT_NAME.fullmatch(folder))


def _in_other_splits(named_folders: Steps, real_folders: Steps) -> bool:
    named, real = splits_among(named_folders), splits_among(real_folders)
    return bool(named and real and not named & real)


class PhotoIndex:
    """The photos below a folder. No name ever leads out of it."""

    def __init__(self, root: Path, photos: list[Path]) -> None:
        self._root = root
        self._below: dict[Path, list[Path]] = defaultdict(list)
        for photo in photos:
            for folder in photo.parents[: len(photo.parts) - len(root.parts)]:
                self._below[folder].append(photo)
        self._tables: dict[Path, tuple[dict[Steps, list[Path]], dict[Steps, list[Path]]]] = {}

    def below(self, folder: Path) -> list[Path]:
        """The photos below a folder."""
        return self._below.get(folder, [])

    def scope(self, file: Path) -> Path:
        """The nearest folder above a label file that holds photos. Its photos are looked for below that."""
        return next((folder for folder in file.parents if folder in self._below), self._root)

    def own_name(self, file: Path) -> str:
        """The name of the photo that a label file is named after: `labels/night/a.txt` gives `night/a`."""
        below_scope = path_in(self.scope(file), file.with_suffix(""))
        return below_scope.partition("/")[2] or below_scope

    def find(self, file: Path, name: str) -> list[Path]:
        """The photos that fit a name in a label file best. The name may lack its suffix."""
        scope, steps = self.scope(file), _steps(name)
        by_own_path, by_end = self._tables_of(scope)
        photos = by_own_path.get(steps) or by_end.get(steps, [])
        photos = [photo for photo in photos if len(photo.parts) == len(scope.parts) + len(steps)] or photos
        for start in range(1, len(steps)):  # the name may begin with folders that are not here
            photos = photos or [
                photo
                for photo in by_own_path.get(steps[start:], [])
                if not _in_other_splits(steps[:-1], photo.parts[len(scope.parts) : -1])
            ]
        last = normal(name).replace("\\", "/").rpartition("/")[2]
        return [photo for photo in photos if last in (normal(photo.name), normal(photo.stem))] or photos

    def _tables_of(self, scope: Path) -> tuple[dict[Steps, list[Path]], dict[Steps, list[Path]]]:
        """Photos by their whole path, less any first folders such as `images/`; and by every end of it."""
        if scope not in self._tables:
            by_own_path: dict[Steps, list[Path]] = defaultdict(list)
            by_end: dict[Steps, list[Path]] = defaultdict(list)
            for photo in self.below(scope):
                *folders, name = _steps(path_in(scope, photo))
                for start in range(len(folders) + 1):
                    for last in (name, name.rpartition(".")[0]):
                        by_end[(*folders[start:], last)].append(photo)
                        if all(map(_is_container, folders[:start])):
                            by_own_path[(*folders[start:], last)].append(photo)
            self._tables[scope] = by_own_path, by_end
        return self._tables[scope]
