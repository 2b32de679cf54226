"""The labels of a folder of photos. The page's go to `crypsis-labels/`; photos and a set's own labels are only read."""

import hashlib
import os
from pathlib import Path

import numpy as np

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.common.progress import note
from crypsis.data.catalogue import Label, read_catalogue
from crypsis.data.folders import LABEL_FOLDER
from crypsis.data.labels import MaskSet, ScribbleSet
from crypsis.data.layouts.page import PageFolder
from crypsis.data.layouts.part import KINDS, LabelKind, distinct_names, label_folder, stem_in


class LabelStore:
    """Photos are known by a key made from their name, so no request ever supplies a path."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise CrypsisError(f"{folder} is not a folder")
        self.folder = folder.resolve()
        self.root = self.inside(self.folder / LABEL_FOLDER)
        catalogue = read_catalogue(self.folder, look_above=False)
        names = distinct_names(self.folder, list(catalogue.entries))
        self.entries = {
            hashlib.sha256(os.fsencode(names[photo])).hexdigest()[:16]: entry
            for photo, entry in catalogue.entries.items()
            if self._holds(photo)
        }
        if not self.entries:
            raise CrypsisError(f"{folder} holds no photos (links that lead outside it are not followed)")
        self.photos = {key: entry.photo for key, entry in self.entries.items()}
        self.names = {key: names[photo] for key, photo in self.photos.items()}
        self.written: set[Path] = set()
        for line in catalogue.conflicts + catalogue.remarks:
            note(line)

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.folder)

    def inside(self, path: Path) -> Path:
        """The path itself, unless a link takes it out of the folder."""
        if not self._holds(path):
            raise CrypsisError(f"{path} is a link that leads outside {self.folder}")
        return path

    def has(self, key: str, kind: LabelKind) -> bool:
        """Whether the page shows a label of this kind for the photo, its own or the set's."""
        return self._shown(key, kind) is not None

    def has_given(self, key: str, kind: LabelKind) -> bool:
        """Whether the set itself has a label of this kind for the photo."""
        return kind in self.entries[key].given

    def leading(self, key: str) -> LabelKind | None:
        """The kind of the label that training takes: the page's before the set's, and a mask before scribbles."""
        entry = self.entries[key]
        return next((kind for source in (entry.drawn, entry.given) for kind in KINDS if kind in source), None)

    def _shown(self, key: str, kind: LabelKind) -> Label | None:
        """The set's mask stays as the start of corrections. Its strokes give way to any label of the page's."""
        entry = self.entries[key]
        if kind in entry.drawn or (kind == "scribbles" and entry.drawn):
            return entry.drawn.get(kind)
        given = entry.given.get(kind)
        return given if given and self._holds(given.path) else None

    def mask(self, key: str) -> np.ndarray | None:
        """The photo's mask as H×W bool, at the size of its file."""
        if not (label := self._shown(key, "masks")) or not label.path.is_file():
            return None
        assert isinstance(label.reader, MaskSet)
        return label.reader.read(self.inside(label.path)).objects

    def scribbles(self, key: str) -> np.ndarray | None:
        """The photo's scribbles as H×W uint8, at the size of their file."""
        if not (label := self._shown(key, "scribbles")) or not label.path.is_file():
            return None
        assert isinstance(label.reader, ScribbleSet)
        return label.reader.read(self.inside(label.path))

    def read(self, key: str, kind: LabelKind) -> bytes | None:
        """The file of the page's own label."""
        label = self.entries[key].drawn.get(kind)
        return self.inside(label.path).read_bytes() if label and label.path.is_file() else None

    def write(self, key: str, kind: LabelKind, content: bytes | None) -> None:
        """None removes the page's label. One from before this sitting is first copied to `replaced/`."""
        entry = self.entries[key]
        page = entry.page or PageFolder(self.root)
        stem, old = self._stem(key, page), entry.drawn.get(kind)
        new, owner = self.inside(page.path / kind / f"{stem}.png"), self.inside(page.owner_file(stem))
        copy_stem = page.path / "replaced" / kind / stem
        if old:
            self._back_up(old.path, copy_stem)
        if content:
            self._back_up(new, copy_stem)  # a file that was paired with no photo, or that came during the sitting
            if page.owner(stem) != entry.photo.name:
                write_file(owner, os.fsencode(entry.photo.name))
            write_file(new, content)
            self.written.add(new)
            reader = old.reader if old else label_folder(kind, page.path / kind, [new], ours=True).reader
            entry.page, entry.drawn = page, entry.drawn | {kind: Label(new, reader)}
        else:
            entry.drawn = {other: label for other, label in entry.drawn.items() if other != kind}
        if old and not (content and old.path.is_file() and old.path.samefile(new)):
            old.path.unlink(missing_ok=True)
        if old and not entry.drawn:
            owner.unlink(missing_ok=True)

    def _stem(self, key: str, page: PageFolder) -> str:
        """A photo's labels keep the stem that they have. A new one's is the photo's, as far as that is its alone."""
        entry = self.entries[key]
        for kind, label in entry.drawn.items():
            return stem_in(page.path / kind, label.path)
        depth = len(page.path.parent.parts) - len(self.folder.parts)
        return self.names[key].split("/", depth)[-1]

    def _back_up(self, path: Path, copy_stem: Path) -> None:
        if path not in self.written and path.is_file():
            content = self.inside(path).read_bytes()
            copy = copy_stem.with_name(f"{copy_stem.name}.{hashlib.sha256(content).hexdigest()[:8]}{path.suffix}")
            write_file(self.inside(copy), content)
