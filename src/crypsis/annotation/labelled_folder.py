"""A folder of photos to label, as `crypsis annotate` opens it."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from crypsis.annotation.actions import Action
from crypsis.annotation.archive import Archive
from crypsis.annotation.collection import Collection, Label, Original
from crypsis.annotation.correction import Scribbles
from crypsis.annotation.history import Revision, now
from crypsis.annotation.listing import Item, State, token
from crypsis.annotation.shapes import Shape, Size
from crypsis.annotation.store import PARTS, LabelFiles, LabelStore
from crypsis.common.errors import CrypsisError, describe, name_some
from crypsis.data import catalogue
from crypsis.data.labels import OBJECT, check_shapes_alike, encode_mask, encode_scribbles, resize_scribbles
from crypsis.data.labels.kind_marks import MARKS_FOLDER, Mark, encode_marks, nearest_kind
from crypsis.data.labels.objects import painted
from crypsis.data.layouts.part import LabelKind, path_in, stem_in
from crypsis.data.photos import Photo, read_header, read_photo
from crypsis.results.records import Findings, Stamp
from crypsis.results.rows import Row

STATES = {"masks": State.ACCEPTED, "boxes": State.BOXED, "scribbles": State.SCRIBBLED, None: State.NEW}


class LabelledFolder(Collection):
    """The labels are files in `crypsis-labels/`, where training finds them."""

    reviewing = False

    def __init__(self, folder: Path) -> None:
        self.store = LabelStore(folder)
        super().__init__(self.store.folder, self.store.root)
        self.archive, self.kinds = Archive(self.store), self.store.catalogue.kinds
        faults = self.store.catalogue.faults + self.store.catalogue.conflicts + self.store.catalogue.remarks
        self.notices = [f"Some labels are not shown:{name_some(faults, 5)}"] if faults else []
        self.listing.fill(map(self._item, self.store.entries))
        self._sizes: dict[tuple[str, str], Size] = {}  # by key and stamp
        self._unread = {key: None for key, item in self.listing.items.items() if item.state is not State.NEW}
        self._undated = dict.fromkeys(self.listing.items)
        self._label_files = self._list_label_files()
        self._lock = threading.RLock()  # no thread looks at a label's files while they are being written

    def _item(self, key: str) -> Item:
        """A photo as the names and stamps of its files show it. Its exact state is known once its label is read."""
        entry = self.store.entries[key]
        name = path_in(self.folder, entry.photo)
        photo, labels = _stamp(entry.photo), [_stamp(path) for path in self.store.paths(key).values()]
        stamp = token(photo and photo[:2])
        camera = entry.camera or name.rpartition("/")[0] or None
        return Item(key, name, token(stamp, labels), stamp, STATES[self.store.leading(key)], camera=camera)

    def look_again(self, key: str) -> Item:
        """The item, with the version that the disk gives it now."""
        with self._lock:
            known = self.listing[key]
            self.store.look_again(key)
            if (item := self._item(key)).version == known.version:
                return known
            self._unread[key] = None
            return self.listing.update(key, version=item.version, stamp=item.stamp, state=item.state, fault=None)

    def photo(self, key: str, min_side: int | None) -> Photo:
        """The photo's pixels, reduced as `read_photo` does."""
        item = self.look_again(key)
        try:
            photo = read_photo(self.store.inside(self.store.entries[key].photo), min_side)
        except CrypsisError as error:
            self.listing.update(key, item.version, fault=str(error))
            raise
        self._sizes[key, item.stamp] = Size(photo.width, photo.height)
        return photo

    def findings(self, key: str) -> Findings | None:
        """None, as no prediction is stored."""
        return None

    def read(self, item: Item) -> Label:
        """The photo's label. A part of it that cannot be read is left out, and named in the item's fault."""
        if not (size := self._sizes.get((item.key, item.stamp))):
            photo = self.photo(item.key, 1)
            size = Size(photo.width, photo.height)
        faults = []

        def part[Value](kind: LabelKind, decode: Callable[[catalogue.Label, Size], Value]) -> Value | None:
            try:
                file = self.store.shown(item.key, kind)
                return decode(file, size) if file else None
            except (CrypsisError, OSError) as error:
                faults.append(f"Its label cannot be used. {describe(error)}")
                return None

        objects, scribbles = part("masks", _read_objects), part("scribbles", _read_scribbles)
        label = Label(size, objects, scribbles, boxes=part("boxes", _read_objects) or [])
        self._note(item, label, fault=" ".join(faults) or None)
        return label

    def _note(self, item: Item, label: Label, fault: str | None = None) -> None:
        self._unread.pop(item.key, None)
        kinds = tuple(sorted({one.kind for one in label.objects or label.boxes if one.kind}))
        state = _state(label, self.store.leading(item.key))
        self.listing.update(item.key, item.version, state=state, kinds=kinds, fault=fault)

    def write(self, action: Action, old: Label, new: Label) -> Label:
        """Saves the label that an action makes, and returns it as it now reads."""
        key, entry = action.key, self.store.entries[action.key]
        with self._lock:
            present = self.store.read(key)
            if new.objects == [] and new.scribbles and new.scribbles.has(OBJECT):
                new = replace(new, objects=None)  # it is no empty scene after all
            files, new = _files(present, old, new)
            if not new.scribbles and old.scribbles and "scribbles" in entry.given and action.change.name == "stroke":
                files["scribbles"] = _no_strokes(new.size)  # or the set's strokes would come back
            if files != present:
                kinds: list[LabelKind] = ["masks", "scribbles"]
                leading = next((kind for kind in kinds if kind in files), None)
                state = _state(new, leading) if files or not entry.given else State.ACCEPTED
                self._save(action, files, state)
            item = self.look_again(key)
        if entry.given and new.objects is None:
            return self.read(item)  # the set's own label shows through
        self._note(item, new)
        return new

    def _save(self, action: Action, files: LabelFiles, state: State) -> None:
        revision = Revision(action.change.name, state, None, action.id, now())
        self.archive.save(action.key, files, revision, self.listing[action.key].state)

    def revisions(self, key: str) -> list[Revision]:
        """Every label that the photo has had, up to the present one."""
        with self._lock:
            return self.archive.revisions(key, self.listing[key].state)

    def bring_back(self, action: Action, revision: Revision) -> None:
        """Makes an earlier label the present one."""
        with self._lock:
            if revision.content != self.revisions(action.key)[-1].content:
                self._save(action, self.archive.files_of(revision), revision.state)

    def catch_up(self) -> Iterator[None]:
        """Reads the labels whose state is not known yet and the photos' times, and looks for changed files."""
        before, self._label_files = self._label_files, self._list_label_files()
        if stems := {stem for stem, _ in before ^ self._label_files}:
            for key in self.store.entries:
                if self.store.names[key] in stems or self.store.entries[key].name in stems:
                    self.look_again(key)
        for key in list(self._unread):
            with suppress(CrypsisError):  # it is the item's fault now
                self.read(self.look_again(key))
            self._unread.pop(key, None)
            yield
        for key in list(self._undated):
            with suppress(CrypsisError):
                self.listing.update(key, taken=read_header(self.store.entries[key].photo)[2])
            del self._undated[key]
            yield

    def _list_label_files(self) -> set[tuple[str, Stamp | None]]:
        """The stem and the stamp of each file in the page's folder."""
        return {
            (stem_in(self.home / part, Path(parent, name)), _stamp(Path(parent, name)))
            for part in PARTS
            for parent, _, names in os.walk(self.home / part)
            for name in names
        }

    def original(self, key: str) -> Original:
        """The photo's file."""
        return Original(self.store.inside(self.store.entries[key].photo), self.listing[key].name)

    def rows(self, keys: Sequence[str], threshold: float) -> list[Row]:
        """A row for each of these photos, with the state and the files of its label."""
        rows: list[Row] = []
        for key in keys:
            if key in self._unread:
                with suppress(CrypsisError):
                    self.read(self.look_again(key))
            item = self.listing[key]
            shown = {"mask": self.store.shown(key, "masks"), "scribbles": self.store.shown(key, "scribbles")}
            rows.append(
                {"path": item.name, "label": item.state.value, "kinds": "; ".join(item.kinds), "score": item.score}
                | {"camera": item.camera, "taken": item.taken, "error": item.fault}
                | {column: path_in(self.folder, label.path) if label else None for column, label in shown.items()}
            )
        return rows

    def training_set(self, scratch: Path) -> Path:
        """The folder itself."""
        return self.folder


def _stamp(file: Path) -> Stamp | None:
    try:
        return Stamp.of(str(file))
    except OSError:
        return None


def _state(label: Label, leading: LabelKind | None) -> State:
    if leading == "masks" and label.objects is not None:
        if label.scribbles and not label.scribbles.agree_with(label.objects):
            return State.CHANGED
        return State.ACCEPTED if label.objects else State.EMPTY
    if leading == "boxes":
        return State.BOXED if label.boxes else State.EMPTY
    return State.SCRIBBLED if label.scribbles else State.NEW


def _read_objects(file: catalogue.Label, size: Size) -> list[Shape]:
    annotation = file.read_objects()
    check_shapes_alike(file.path, (annotation.height, annotation.width), size[::-1], "photo")
    return sorted(map(Shape.labelled, annotation.resized(*size).objects), key=lambda shape: -shape.area)


def _read_scribbles(file: catalogue.Label, size: Size) -> Scribbles | None:
    pixels = file.read_scribbles()
    check_shapes_alike(file.path, pixels.shape, size[::-1], "photo")
    if pixels.shape != size[::-1]:
        pixels = resize_scribbles(pixels, *size)
    return Scribbles(pixels) if pixels.any() else None


def _no_strokes(size: Size) -> bytes:
    return encode_scribbles(painted([], *size).view("uint8"))


def mask_files(objects: list[Shape], size: Size) -> LabelFiles:
    """The mask of these objects, and the marks of those that have a kind."""
    marks = _marks(objects, size)
    return {"masks": encode_mask(painted(objects, *size))} | ({MARKS_FOLDER: encode_marks(marks)} if marks else {})


def _marks(objects: list[Shape], size: Size) -> list[Mark]:
    return [Mark(one.kind, one.point[0] / size.width, one.point[1] / size.height) for one in objects if one.kind]


def _files(present: LabelFiles, old: Label, new: Label) -> tuple[LabelFiles, Label]:
    """The files of a new label, and the label as they give it. What has not changed keeps its bytes."""
    files = {}
    if new.objects is not None and new.objects is old.objects:
        files = {part: present[part] for part in ("masks", MARKS_FOLDER) if part in present}
    elif new.objects is not None:
        files, marks = mask_files(new.objects, new.size), _marks(new.objects, new.size)
        kinds = [nearest_kind(marks, one.pixels, one.box[:2], new.size) if marks else None for one in new.objects]
        new = replace(
            new, objects=[Shape(one.box, one.mask, kind) for one, kind in zip(new.objects, kinds, strict=True)]
        )
    if new.scribbles:
        is_saved = new.scribbles is old.scribbles and "scribbles" in present
        files["scribbles"] = present["scribbles"] if is_saved else encode_scribbles(new.scribbles.pixels)
    return files, new
