"""`crypsis-labels/history/`: a journal for each photo, and every label file that one of them names."""

import hashlib
import re
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from crypsis.annotation.history import FOUND, REPLACED, Revision
from crypsis.annotation.listing import State, token
from crypsis.annotation.store import LabelFiles, LabelStore
from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.common.journal import extend_journal, read_journal
from crypsis.data.labels.kind_marks import MARKS_FOLDER
from crypsis.data.layouts.part import KINDS, path_in

COPY_NAME = re.compile(r"(.*)\.[0-9a-f]{8}\.\w+")  # in replaced/, with the label's stem first


class Archive:
    """The earlier labels of a folder's photos. A revision's content is the name of its file for each part."""

    def __init__(self, store: LabelStore) -> None:
        self.store, self.folder = store, store.root / "history"

    def revisions(self, key: str, state: State) -> list[Revision]:
        """The photo's history. It ends with the files that are there now, which have this state."""
        logged = read_journal(self._journal(key), _decode)
        present = _names(self.store.read(key))
        if not logged or logged[-1].content != present:
            logged.append(Revision(FOUND, state, present))
        known = {name[:8] for revision in logged for name in revision.content.values()}
        copies = self._copies.get(self.store.page(key).path / self.store.stems(key)[0], [])
        return [copy for digest, copy in copies if digest not in known] + logged

    def files_of(self, revision: Revision) -> LabelFiles:
        """The label files of a revision."""
        try:
            paths = {part: self.store.inside(self.folder / "files" / name) for part, name in revision.content.items()}
            return {part: path.read_bytes() for part, path in paths.items()}
        except FileNotFoundError as error:
            raise CrypsisError(f"{error.filename}, which held that label, was deleted") from None

    def save(self, key: str, files: LabelFiles, revision: Revision, state_before: State) -> None:
        """Makes these files the photo's label. First it keeps them, and those that they replace."""
        present = self.revisions(key, state_before)[-1]
        lines = [replace(revision, content=self._keep(files))]
        if present.action == FOUND:
            self._keep(self.store.read(key))
            self.store.back_up(key, self.store.paths(key))
            lines.insert(0, present)
        photo = path_in(self.store.folder, self.store.entries[key].photo)
        extend_journal(self._journal(key), ({"photo": photo, **vars(line)} for line in lines))
        self.store.write(key, files)

    def _journal(self, key: str) -> Path:
        # Not by its key, which changes when another photo takes its stem.
        photo = path_in(self.store.folder, self.store.entries[key].photo)
        return self.store.inside(self.folder / f"{token(photo)}.jsonl")

    def _keep(self, files: LabelFiles) -> dict[str, str]:
        names = _names(files)
        for part, name in names.items():
            if not (path := self.store.inside(self.folder / "files" / name)).is_file():
                write_file(path, files[part], durable=True)
        return names

    @cached_property
    def _copies(self) -> dict[Path, list[tuple[str, Revision]]]:
        """What earlier sittings put into `replaced/`, oldest first, with the start of its hash; by page and stem."""
        copies = defaultdict(list)
        for page in self.store.catalogue.pages:
            files = [(file, kind) for kind in KINDS for file in (page.path / "replaced" / kind).rglob("*.*")]
            for file, kind in sorted(files, key=lambda pair: pair[0].stat().st_mtime):
                if match := COPY_NAME.fullmatch(path_in(page.path / "replaced" / kind, file)):
                    time = datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat(timespec="seconds")
                    state = State.ACCEPTED if kind == "masks" else State.SCRIBBLED
                    revision = Revision(REPLACED, state, {kind: str(file)}, time=time)
                    copies[page.path / match[1]].append((file.stem[-8:], revision))
        return copies


def _names(files: LabelFiles) -> dict[str, str]:
    return {
        part: f"{hashlib.sha256(content).hexdigest()[:24]}.{'json' if part == MARKS_FOLDER else 'png'}"
        for part, content in files.items()
    }


def _decode(fields: dict[str, Any]) -> Revision:
    return Revision(fields["action"], State(fields["state"]), dict(fields["content"]), fields["id"], fields["time"])
