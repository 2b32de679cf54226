"""The company of files where there is no output folder. It is the same as there, but found only when it is needed."""

import hashlib
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path, PurePath

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import MAX_MEGAPIXELS
from crypsis.inference.cameras.change import Company
from crypsis.inference.cameras.company import referred_to
from crypsis.inference.cameras.neighbours import SKETCHES_IN_MEMORY, Neighbours, choose_references
from crypsis.inference.cameras.shots import CameraMode, Shot, SketchFolder, header_of, site_of, worth_a_sketch
from crypsis.inference.cameras.sketches import Sketch


class Files:
    """Photos and clips that may be each other's company. Their sketches lie in a temporary folder while it lives."""

    def __init__(self, paths: Iterable[Path], mode: CameraMode) -> None:
        self.mode = mode
        self.unread: defaultdict[PurePath, set[str]] = defaultdict(set)
        for file in () if mode is CameraMode.MOVING else map(os.path.abspath, paths):
            self.unread[site_of(file)].add(file)
        self.shots: dict[str, Shot] = {}  # by key
        self.sites: dict[PurePath, Neighbours] = {}
        self.damaged: set[str] = set()
        self.read = lru_cache(SKETCHES_IN_MEMORY)(self._read)

    def company(self, path: Path) -> Company | None:
        """That of one of the files; None if it has none."""
        file = os.path.abspath(path)  # noqa: PTH100  # a link stays in the folder that it is in
        site = site_of(file)
        if len(files := self.unread.pop(site, set())) > 1:
            self.sites[site] = Neighbours(self._shots(files), self._sketch)
        if not (shot := self.shots.get(_key(file))):
            return None
        return referred_to(shot.key, choose_references(self.sites[site].matches(shot)), self.read)

    def close(self) -> None:
        """Removes the sketches."""
        if "_scratch" in vars(self):
            self._scratch.cleanup()

    def _shots(self, files: Iterable[str]) -> list[Shot]:
        shots = []
        for file in files:
            with suppress(CrypsisError):  # the scan meets the same fault, and reports it
                shots.append(Shot(file, _key(file), header_of(file, MAX_MEGAPIXELS)))
        formats = worth_a_sketch((shot.header for shot in shots), self.mode, MAX_MEGAPIXELS)
        shots = [shot for shot in shots if shot.header.format in formats]
        self.shots |= {shot.key: shot for shot in shots}
        return shots

    def _sketch(self, shot: Shot) -> Sketch | None:
        if shot.key not in self.damaged:
            with suppress(CrypsisError, MemoryError):
                return self.read(shot.key)
            self.damaged.add(shot.key)
        return None

    def _read(self, key: str) -> Sketch:
        sketches = SketchFolder(Path(self._scratch.name))
        if not sketches.path(key).exists():
            sketches.write(self.shots[key], self.shots[key].read_sketch())
        return sketches.read(key)

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="crypsis-")


def _key(file: str) -> str:
    return hashlib.sha256(os.fsencode(file)).hexdigest()
