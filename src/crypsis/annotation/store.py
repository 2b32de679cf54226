"""The labels of a folder of photos, in `crypsis-labels/`. Photos are only ever read."""

import hashlib
import os
from pathlib import Path
from typing import Literal

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.datasets import by_stem, label_names
from crypsis.data.folders import LABEL_FOLDER

LabelKind = Literal["masks", "scribbles"]
KINDS: tuple[LabelKind, ...] = ("masks", "scribbles")


class LabelStore:
    """Photos are known by a key made from their name, so no request ever supplies a path."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise CrypsisError(f"{folder} is not a folder")
        self.folder = folder.resolve()
        self.root = self.inside(self.folder / LABEL_FOLDER)
        photos = {name: path for name, path in label_names(self.folder).items() if self._holds(path)}
        if not photos:
            raise CrypsisError(f"{folder} holds no photos (links that lead outside it are not followed)")
        self.names = {hashlib.sha256(os.fsencode(name)).hexdigest()[:16]: name for name in photos}
        self.photos = {key: photos[name] for key, name in self.names.items()}
        self.files = {kind: by_stem(self.root / kind) if (self.root / kind).is_dir() else {} for kind in KINDS}
        self.written: set[Path] = set()

    def _holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.folder)

    def inside(self, path: Path) -> Path:
        if not self._holds(path):
            raise CrypsisError(f"{path} is a link that leads outside {self.folder}")
        return path

    def has(self, key: str, kind: LabelKind) -> bool:
        return self.names[key] in self.files[kind]

    def read(self, key: str, kind: LabelKind) -> bytes | None:
        path = self.files[kind].get(self.names[key])
        return self.inside(path).read_bytes() if path and path.is_file() else None

    def write(self, key: str, kind: LabelKind, content: bytes | None) -> None:
        """None removes the label. One from before this sitting is first copied to `replaced/`."""
        name = self.names[key]
        old, new = self.files[kind].get(name), self.inside(self.root / kind / f"{name}.png")
        if old and old not in self.written and (before := self.read(key, kind)):
            copy = f"{name}.{hashlib.sha256(before).hexdigest()[:8]}{old.suffix}"
            write_file(self.inside(self.root / "replaced" / kind / copy), before)
        if old and (old != new or not content):
            self.files[kind].pop(name).unlink(missing_ok=True)
        if content:
            write_file(new, content)
            self.files[kind][name] = new
            self.written.add(new)
