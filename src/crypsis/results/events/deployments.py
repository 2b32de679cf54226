"""The file of `--deployments`: what only the user can know about each camera."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from itertools import pairwise

from crypsis.common.errors import CrypsisError
from crypsis.results.events.cells import DateOrder, date_order, parse_degrees, parse_moment, parse_offset

TIME_COLUMNS = ("start", "end", "clock_showed", "true_time")
PROJECT_COLUMNS = ("project", "contact", "sampling_design", "capture_method")
USER_COLUMNS = ("latitude", "longitude", "utc_offset", *TIME_COLUMNS, "location", *PROJECT_COLUMNS)
HINT_COLUMNS = ("first_photo", "last_photo", "frames")  # the template fills them, and nothing reads them
CAMTRAP_DP_NAMES = {
    "camera": "deploymentID",
    "start": "deploymentStart",
    "end": "deploymentEnd",
    "location": "locationName",
}
SAMPLING_DESIGNS = ("simpleRandom", "systematicRandom", "clusteredRandom", "experimental", "targeted", "opportunistic")
CAPTURE_METHODS = ("activityDetection", "timeLapse")


@dataclass(frozen=True, kw_only=True)
class Deployment:
    """A time during which a camera stood in one place. What the user left empty is None."""

    camera: str
    line: int  # in the file, from 1
    latitude: float | None
    longitude: float | None
    utc_offset: timezone | None  # of all its times
    start: datetime | None
    end: datetime | None
    correction: timedelta  # added to the camera's clock, it gives the true time
    location: str | None
    project: str | None
    contact: str | None
    sampling_design: str | None
    capture_method: str | None

    def distance(self, taken: datetime) -> timedelta:
        """How far a time on the camera's clock lies outside the deployment; 0 if it lies within."""
        early = self.start - taken - self.correction if self.start else timedelta()
        late = taken - self.end + self.correction if self.end else timedelta()
        return max(early, late, timedelta())


@dataclass
class Deployments:
    """The rows of a file."""

    by_camera: dict[str, list[Deployment]] = field(default_factory=dict)  # each in order of time
    unknown_columns: list[str] = field(default_factory=list)


def read_rows(text: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the number of its line. The header shows what parts the cells."""
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def parse_deployments(text: str, file: str) -> Deployments:
    """Reads the text of a CSV file. A fault raises `CrypsisError` with `file`, the line and the column."""
    try:
        (_, header), *rows = read_rows(text) or [(1, [])]
    except csv.Error as error:
        raise CrypsisError(f"{file} is not a CSV file ({error})") from None
    places = _column_places(header, file)
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise CrypsisError(f"{file}, line {line}: it has more cells than the header; is a comma within a value?")
    named = {line: {name: cells[at] for name, at in places.items() if at < len(cells)} for line, cells in rows}
    order = date_order(cells.get(name, "") for cells in named.values() for name in TIME_COLUMNS)

    by_camera = defaultdict(list)
    for line, row in named.items():
        try:
            deployment = _deployment(row, line, order)
        except ValueError as error:
            raise CrypsisError(f"{file}, line {line}: {error}") from None
        by_camera[deployment.camera].append(deployment)
    for deployments in by_camera.values():
        deployments.sort(key=lambda deployment: deployment.start or datetime.min)
        _refuse_overlaps(deployments, file)
    unknown = [name for at, name in enumerate(header) if name and at not in places.values()]
    return Deployments(dict(by_camera), unknown)


def _column_places(header: list[str], file: str) -> dict[str, int]:
    """Where each known column is. Case, spaces and underscores in its name do not matter."""
    plain = [_plain(name) for name in header]
    places = {}
    for column in ("camera", *USER_COLUMNS, *HINT_COLUMNS):
        name = _plain(column) if _plain(column) in plain else _plain(CAMTRAP_DP_NAMES.get(column, column))
        if plain.count(name) > 1:
            raise CrypsisError(f"{file} has the column {column} twice")
        if name in plain:
            places[column] = plain.index(name)
    if "camera" not in places:
        raise CrypsisError(f"{file} has no column named camera; start from the template that --report events writes")
    return places


def _deployment(cells: dict[str, str], line: int, order: DateOrder | None) -> Deployment:
    def read[Value](column: str, parse: Callable[[str], Value]) -> Value | None:
        text = cells.get(column, "").removeprefix("'")
        try:
            return None if text in ("", "NA") else parse(text)
        except ValueError as error:
            raise ValueError(f"{column} is {text!r}; {error}") from None

    if not cells.get("camera"):
        raise ValueError("it names no camera")
    start = read("start", lambda text: parse_moment(text, order, "00:00:00"))
    end = read("end", lambda text: parse_moment(text, order, "23:59:59"))
    showed = read("clock_showed", lambda text: parse_moment(text, order, None))
    true = read("true_time", lambda text: parse_moment(text, order, None))
    stated = [moment.tzinfo for moment in (start, end, true) if moment and isinstance(moment.tzinfo, timezone)]
    zone = read("utc_offset", parse_offset) or next(iter(stated), None)
    start, end, true = (_local(moment, zone) for moment in (start, end, true))
    if start and end and end < start:
        raise ValueError("its end is before its start")
    if bool(showed) != bool(true):
        raise ValueError("a clock is corrected by both clock_showed and true_time, at any one moment")
    return Deployment(
        camera=cells["camera"],
        line=line,
        latitude=read("latitude", lambda text: parse_degrees(text, 90)),
        longitude=read("longitude", lambda text: parse_degrees(text, 180)),
        utc_offset=zone,
        start=start,
        end=end,
        correction=true - showed.replace(tzinfo=None) if true and showed else timedelta(),
        location=read("location", str),
        project=read("project", str),
        contact=read("contact", str),
        sampling_design=read("sampling_design", lambda text: _one_of(SAMPLING_DESIGNS, text)),
        capture_method=read("capture_method", lambda text: _one_of(CAPTURE_METHODS, text)),
    )


def _refuse_overlaps(deployments: list[Deployment], file: str) -> None:
    """One may start on the day on which the other ends."""
    for first, second in pairwise(deployments):
        if not (first.end and second.start and first.end.date() <= second.start.date()):
            raise CrypsisError(
                f"{file}, lines {first.line} and {second.line}: both are for {first.camera}, "
                "so one must have an end that is not after the start of the other"
            )


def _local(moment: datetime | None, zone: timezone | None) -> datetime | None:
    return moment.astimezone(zone).replace(tzinfo=None) if moment and moment.tzinfo else moment


def _one_of(choices: tuple[str, ...], text: str) -> str:
    if choice := next((choice for choice in choices if _plain(choice) == _plain(text)), None):
        return choice
    raise ValueError(f"give one of {', '.join(choices)}")


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
