"""The frames of an output folder by camera, at their true times."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from crypsis.common.errors import name_some
from crypsis.results.events.deployments import Deployment, Deployments, parse_deployments
from crypsis.results.records import Result, Source
from crypsis.results.store import Store


class ShotKey(NamedTuple):
    """What tells a result from all others of its folder."""

    name: str  # its source's
    frame: int | None

    @classmethod
    def of(cls, result: Result) -> "ShotKey":
        """The key of a result."""
        return cls(result.source.name, result.frame)


@dataclass(frozen=True, slots=True)
class Shot:
    """The little that events need of a photo or frame."""

    key: ShotKey
    path: str
    burst: int | None
    time: datetime | None  # with the clock's correction
    deployment: Deployment | None  # the one that it lies in, or else its camera's nearest
    outside: bool  # whether its time is before or after all the deployments of its camera
    score: float
    objects: int
    area: int
    kinds: tuple[str, ...]  # of those of its objects that have one
    static: bool  # whether all its objects are
    reviewed: bool


@dataclass
class Camera:
    """A fixed camera, or else a folder of photos."""

    name: str
    deployments: list[Deployment]
    shots: list[Shot] = field(default_factory=list)  # in order of time; those without one come last

    def times(self) -> list[datetime]:
        """Those of its shots that have one, in order."""
        return [shot.time for shot in self.shots if shot.time]


@dataclass
class Timeline:
    """All cameras of an output folder."""

    cameras: list[Camera]  # by name
    remarks: list[str]  # what in the deployments file was of no use


def read_timeline(store: Store) -> Timeline:
    """Goes through the folder's results once."""
    file = store.settings.report_options.deployments
    given = parse_deployments(file.text, file.path) if file else Deployments()
    names = camera_names([entry.source for entry in store.entries.values() if entry.lines])
    rows = _rows_for(set(names.values()), given.by_camera.keys())
    cameras = {name: Camera(name, given.by_camera.get(rows.get(name, ""), [])) for name in sorted(set(names.values()))}
    for record in store:
        if isinstance(record, Result):
            camera = cameras[names[record.source.name]]
            camera.shots.append(_shot(record, camera.deployments))
    for camera in cameras.values():
        camera.shots.sort(key=lambda shot: (shot.time or datetime.max, shot.burst or 0))

    remarks = []
    if unused := sorted(given.by_camera.keys() - rows.values()):
        remarks.append(f"the deployments file names cameras that have no photos here:{name_some(unused)}")
    if given.unknown_columns:
        remarks.append(f"these columns of the deployments file are not read: {', '.join(given.unknown_columns)}")
    return Timeline(list(cameras.values()), remarks)


def camera_names(sources: Collection[Source]) -> dict[str, str]:
    """The camera of each source, by the source's name.

    A file that is from no fixed camera goes with the only one in its folder, and otherwise is named by its folder:
    by the path below the source, or by the whole path where that is not unique.
    """
    by_folder = defaultdict(list)
    for source in sources:
        by_folder[Path(source.file).parent].append(source)
    fixed = {source.camera for source in sources}
    labels = {folder: own[0].plain_name.rpartition("/")[0] or folder.name for folder, own in by_folder.items()}
    uses = Counter(labels.values())
    names: dict[str, str] = {}
    for folder, own in by_folder.items():
        cameras = {source.camera for source in own if source.camera}
        label = labels[folder]
        label = label if label and uses[label] == 1 and label not in fixed else folder.as_posix()
        rest = cameras.pop() if len(cameras) == 1 else label
        names |= {source.name: source.camera or rest for source in own}
    return names


def _rows_for(cameras: set[str], written: Collection[str]) -> dict[str, str]:
    """The name in the file of each camera that has one: its own, or else what a spreadsheet has made of it."""
    rows = {camera: camera for camera in cameras if camera in written}
    changed = {_as_saved(name): name for name in written if name not in rows}
    rest = {camera: _as_saved(camera) for camera in cameras - rows.keys()}
    uses = Counter(rest.values())
    return rows | {camera: changed[saved] for camera, saved in rest.items() if saved in changed and uses[saved] == 1}


def _as_saved(name: str) -> str:
    name = name.encode(errors="replace").decode().removeprefix("'").strip().replace("\\", "/")
    return name.lstrip("0") if name.isdigit() else unicodedata.normalize("NFC", name).casefold()


def _shot(result: Result, deployments: list[Deployment]) -> Shot:
    time, deployment, outside = None, None, False
    if result.taken:
        time = taken = datetime.fromisoformat(result.taken)
        if deployment := min(deployments, key=lambda deployment: deployment.distance(taken), default=None):
            time, outside = _corrected(taken, deployment), bool(deployment.distance(taken))
    return Shot(
        key=ShotKey.of(result),
        path=result.path,
        burst=result.burst,
        time=time,
        deployment=deployment,
        outside=outside,
        score=result.score,
        objects=len(result.objects),
        area=sum(part.area for part in result.objects),
        kinds=tuple(part.kind for part in result.objects if part.kind),
        static=all(part.static for part in result.objects),
        reviewed=result.verdict is not None,
    )


def _corrected(taken: datetime, deployment: Deployment) -> datetime | None:
    try:
        return taken + deployment.correction
    except OverflowError:  # a clock that is wrong by thousands of years
        return None
