"""The label files of a folder of photos. The page's are in `crypsis-labels/`; photos and a set's own are only read."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.catalogue import Label, read_catalogue
from crypsis.data.folders import LABEL_FOLDER
from crypsis.data.labels.kind_marks import MARKS_FOLDER
from crypsis.data.layouts.page import PageFolder
from crypsis.data.layouts.part import KINDS, LabelKind, distinct_names, label_folder, stem_in

PARTS = (*KINDS, MARKS_FOLDER)  # a label has at most one file in each of these folders
COPIED_IN_SUFFIXES = (".png", ".jpg", ".bmp", ".tif", ".tiff")

LabelFiles = dict[str, bytes]  # by part


class LabelStore:
    """Knows which files are whose. Photos go by a key that is made from their name."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise CrypsisError(f"{folder} is not a folder")
        self.folder = folder.resolve()
        self.root = self.inside(self.folder / LABEL_FOLDER)
        self.catalogue = read_catalogue(self.folder, look_above=False)
        names = distinct_names(self.folder, list(self.catalogue.entries))
        inner_folders = set(filter(self._holds, {photo.parent for photo in names}))
        self.entries = {
            hashlib.sha256(os.fsencode(names[photo])).hexdigest()[:16]: entry
            for photo, entry in self.catalogue.entries.items()
            if (self._holds(photo) if photo.is_symlink() else photo.parent in inner_folders)
        }
        if not self.entries:
            raise CrypsisError(f"{folder} holds no photos (links that lead outside it are not followed)")
        self.names = {key: names[entry.photo] for key, entry in self.entries.items()}

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.folder)

    def inside(self, path: Path) -> Path:
        """The path itself, unless a link takes it out of the folder."""
        if not self._holds(path):
            raise CrypsisError(f"{path} is a link that leads outside {self.folder}")
        return path

    def page(self, key: str) -> PageFolder:
        """Where the photo's labels go."""
        return self.entries[key].page or PageFolder(self.root)

    def stems(self, key: str) -> list[str]:
        """What its label files may be called. The first is theirs, or a new one's; another leaves `images/` out."""
        entry, page = self.entries[key], self.page(key)
        for kind, label in entry.drawn.items():
            return [stem_in(page.path / kind, label.path)]
        depth = len(page.path.parent.parts) - len(self.folder.parts)
        is_beside_images = entry.part and entry.part.folder.parent == page.path.parent
        return [self.names[key].split("/", depth)[-1], *([entry.name] if is_beside_images else [])]

    def look_again(self, key: str) -> None:
        """Takes note of the photo's label files that have come or gone, by whoever's doing."""
        entry, page, stems = self.entries[key], self.page(key), self.stems(key)
        drawn = {}
        for kind in KINDS:
            label = entry.drawn.get(kind)
            if not (label and label.path.is_file()):
                label = self._find(page, kind, stems, entry.photo.name)
            if label:
                marks = page.path / MARKS_FOLDER / f"{stem_in(page.path / kind, label.path)}.json"
                drawn[kind] = replace(label, marks=marks if marks.is_file() else None)
        entry.drawn = drawn

    def _find(self, page: PageFolder, kind: LabelKind, stems: list[str], photo_name: str) -> Label | None:
        for stem in stems:
            for suffix in COPIED_IN_SUFFIXES:
                file = page.path / kind / f"{stem}{suffix}"
                if os.path.isfile(file) and page.owner(stem) in (None, photo_name):  # noqa: PTH113  # a long name is no error
                    return Label(file, label_folder(kind, page.path / kind, [file], ours=True).reader)
        return None

    def shown(self, key: str, kind: LabelKind) -> Label | None:
        """The page's label, or else the set's. The set's strokes give way to any label of the page's."""
        entry = self.entries[key]
        source = entry.drawn if kind in entry.drawn or (kind == "scribbles" and entry.drawn) else entry.given
        label = source.get(kind)
        return label if label and self._holds(label.path) else None

    def leading(self, key: str) -> LabelKind | None:
        """The kind of the label that training takes: the page's before the set's, and a mask before the others."""
        entry = self.entries[key]
        best_first: tuple[LabelKind, ...] = ("masks", "boxes", "scribbles")
        return next((kind for source in (entry.drawn, entry.given) for kind in best_first if kind in source), None)

    def paths(self, key: str) -> dict[str, Path]:
        """The files of the page's own label, by part."""
        paths: dict[str, Path] = {}
        for kind, label in self.entries[key].drawn.items():
            paths |= {kind: label.path} | ({MARKS_FOLDER: label.marks} if label.marks else {})
        return paths

    def read(self, key: str) -> LabelFiles:
        """The content of those files."""
        return {part: self.inside(path).read_bytes() for part, path in self.paths(key).items()}

    def write(self, key: str, files: LabelFiles) -> None:
        """Makes these the files of the page's label, and removes its others."""
        entry, page, stem = self.entries[key], self.page(key), self.stems(key)[0]
        old_paths, old_files, owner = self.paths(key), self.read(key), self.inside(page.owner_file(stem))
        if page.owner(stem) != entry.photo.name:
            # Files under this stem that were drawn on a photo that is gone must not pass to this one.
            for part in PARTS:
                if files and part not in old_paths and (stray := self._path(page, part, stem)).is_file():
                    self.back_up(key, {part: stray})
                    stray.unlink()
            if files:
                write_file(owner, os.fsencode(entry.photo.name), durable=True)
        for part, content in files.items():
            if content != old_files.get(part):
                write_file(self._path(page, part, stem), content, durable=True)
        for part, old in old_paths.items():
            if part not in files or (files[part] != old_files[part] and not old.samefile(self._path(page, part, stem))):
                old.unlink()
        if old_paths and not files:
            owner.unlink(missing_ok=True)
        self.look_again(key)

    def _path(self, page: PageFolder, part: str, stem: str) -> Path:
        return self.inside(page.path / part / f"{stem}.{'json' if part == MARKS_FOLDER else 'png'}")

    def back_up(self, key: str, paths: dict[str, Path]) -> None:
        """Copies files that the page did not make to `replaced/`, where their maker can find them."""
        for part, path in paths.items():
            content = self.inside(path).read_bytes()
            name = f"{self.stems(key)[0]}.{hashlib.sha256(content).hexdigest()[:8]}{path.suffix}"
            write_file(self.inside(self.page(key).path / "replaced" / part / name), content, durable=True)
