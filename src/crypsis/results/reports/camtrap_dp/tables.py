"""The rows of Camtrap DP's three tables."""

import hashlib
import mimetypes
import os
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from crypsis.data.videos import VIDEO_SUFFIXES
from crypsis.inference.found import FoundObject
from crypsis.results.events.deployments import Deployment
from crypsis.results.events.timeline import Camera, Shot, ShotKey
from crypsis.results.events.visits import Event, find_events
from crypsis.results.records import Result, Source, Whereabouts
from crypsis.results.reports.by_path import corner_and_size, model_names
from crypsis.results.store import Store

Row = dict[str, object]
MISSING_VALUES = ("NA", "NaN", "nan")  # the standard reads these as an empty cell
MEDIA_TYPES = mimetypes.MimeTypes()  # Python's own list, the same on every system


class Medium(NamedTuple):
    """A photo or a video."""

    first: Shot
    last: Shot
    best: Result  # the photo, or the frame of the video with the most objects and then the highest score


class Tables:
    """Makes the rows for some cameras, whose deployments are complete."""

    def __init__(self, store: Store, cameras: Sequence[Camera]) -> None:
        self.store, self.cameras = store, cameras
        self.shots = {shot.key: shot for camera in cameras for shot in camera.shots if shot.time}
        gap = store.settings.report_options.event_gap
        self.events = [event for one in cameras for event in find_events(one, gap) if event.start and not event.outside]
        self.event_of = {shot.key: event for event in self.events for shot in event.shots}
        self.deployment_ids = _deployment_ids(cameras)

    def deployments(self) -> Iterator[Row]:
        """A row for each deployment."""
        doubtful = {shot.deployment for shot in self.shots.values() if shot.outside}
        for deployment, identifier in self.deployment_ids.items():
            yield {
                "deploymentID": identifier,
                "locationName": deployment.location,
                "latitude": deployment.latitude,
                "longitude": deployment.longitude,
                "deploymentStart": _timestamp(deployment.start, deployment),
                "deploymentEnd": _timestamp(deployment.end, deployment),
                "timestampIssues": "true" if deployment in doubtful else None,
            }

    def media(self) -> Iterator[Row]:
        """A row for each photo and each video."""
        for first, _, result in self._media():
            source, deployment = result.source, first.deployment
            assert deployment
            comments = {
                "Its time is outside the deployment.": first.outside,
                "Another file is now at this path.": source.whereabouts is Whereabouts.REPLACED,
            }
            yield {
                "mediaID": _media_id(source),
                "deploymentID": self.deployment_ids[deployment],
                "captureMethod": deployment.capture_method,
                "timestamp": _timestamp(first.time, deployment),
                "filePath": _file_path(source),
                "filePublic": "false",
                "fileName": Path(source.path).name,
                "fileMediatype": _media_type(Path(source.path).suffix.lower()),
                "mediaComments": " ".join(text for text, holds in comments.items() if holds),
            }

    def observations(self) -> Iterator[Row]:
        """A row for each event, and for each object in a file, or for the file if it is blank."""
        models = model_names(self.store.entries.values(), self.store)
        for event in self.events:
            counted_by_a_person = any(shot.reviewed and shot.objects == event.count for shot in event.shots)
            yield (
                self._span(event.shots[0], event.shots[-1])
                | {"observationID": _event_id(event), "eventID": _event_id(event), "observationLevel": "event"}
                | {"observationType": "animal", "count": event.count}
                | _classification(counted_by_a_person, models, event.best.score)
                | {"observationTags": _tags(event.kinds, all(shot.static for shot in event.shots))}
            )
        for medium in self._media():
            yield from self._media_observations(medium)

    def _media_observations(self, medium: Medium) -> Iterator[Row]:
        result, media_id = medium.best, _media_id(medium.best.source)
        event, by_a_person = self.event_of.get(ShotKey.of(result)), result.verdict is not None
        reviewed = datetime.fromisoformat(result.reviewed) if result.reviewed else None
        shared = self._span(medium.first, medium.last) | {
            "mediaID": media_id,
            "eventID": event and _event_id(event),
            "observationLevel": "media",
            "classificationTimestamp": reviewed and reviewed.isoformat(timespec="seconds"),
        }
        if not result.objects:
            yield (
                shared
                | {"observationID": f"{media_id}-0", "observationType": "blank"}
                | _classification(by_a_person, result.method.model, 1 - result.score)
            )
        for number, part in enumerate(result.objects, 1):
            yield (
                shared
                | {"observationID": f"{media_id}-{number}", "observationType": "animal", "count": 1}
                | _box(part, result)
                | _classification(by_a_person, result.method.model, part.score)
                | {"observationTags": _tags([part.kind] if part.kind else [], part.static)}
                | {"observationComments": None if result.frame is None else f"In frame {result.frame}."}
            )

    def _media(self) -> Iterator[Medium]:
        results = (one for one in self.store if isinstance(one, Result) and ShotKey.of(one) in self.shots)
        for _, frames in groupby(results, lambda result: result.source.name):
            first = last = best = next(frames)
            for last in frames:  # noqa: B031  # it goes on where `next` stopped
                best = max(best, last, key=lambda result: (len(result.objects), result.score))
            yield Medium(self.shots[ShotKey.of(first)], self.shots[ShotKey.of(last)], best)

    def _span(self, first: Shot, last: Shot) -> Row:
        assert first.deployment
        return {
            "deploymentID": self.deployment_ids[first.deployment],
            "eventStart": _timestamp(first.time, first.deployment),
            "eventEnd": _timestamp(last.time, first.deployment),
        }


def _deployment_ids(cameras: Sequence[Camera]) -> dict[Deployment, str]:
    """The camera's name, with a number if it was put out several times."""
    identifiers = {}
    for camera in cameras:
        numbered = len(camera.deployments) > 1 or camera.name in MISSING_VALUES
        for number, deployment in enumerate(camera.deployments, 1):
            identifiers[deployment] = f"{camera.name}:{number}" if numbered else camera.name
    return identifiers


def _event_id(event: Event) -> str:
    return f"{event.camera}:event-{event.number}"


def _media_id(source: Source) -> str:
    return "m" + hashlib.sha256(os.fsencode(source.name)).hexdigest()[:15]


def _timestamp(time: datetime | None, deployment: Deployment) -> str:
    assert time
    return time.replace(tzinfo=deployment.utc_offset).isoformat(timespec="seconds")


def _file_path(source: Source) -> str:
    """The standard wants a relative path that has no two dots in a row, and does not start with a dot or a tilde."""
    path = Path(source.path)
    if path.anchor or ".." in path.parts:
        path = Path(*Path(source.file).parts[1:])
    escapes = {".": "%2E", "~": "%7E"}
    return re.sub(r"^[.~]|\.(?=\.)|[\r\n]", lambda found: escapes.get(found[0], quote(found[0])), path.as_posix())


def _media_type(suffix: str) -> str:
    family = "video/" if suffix in VIDEO_SUFFIXES else "image/"
    known = MEDIA_TYPES.guess_type(f"file{suffix}", strict=False)[0] or ""
    return known if known.startswith(family) else family + (suffix[1:] or "unknown")


def _box(part: FoundObject, result: Result) -> Row:
    sides = [result.width, result.height] * 2
    shares = (round(value / side, 6) for value, side in zip(corner_and_size(part.box), sides, strict=True))
    return dict(zip(("bboxX", "bboxY", "bboxWidth", "bboxHeight"), shares, strict=True))


def _classification(by_a_person: bool, model: str, probability: float) -> Row:
    if by_a_person:
        return {"classificationMethod": "human"}
    return {
        "classificationMethod": "machine",
        "classifiedBy": f"Crypsis {model}",
        "classificationProbability": round(probability, 6),
    }


def _tags(kinds: list[str], static: bool) -> str:
    """A kind is the user's own word, and so no `scientificName`."""
    return " | ".join([f"kind:{kind.replace('|', '/')}" for kind in kinds] + ["static"] * static)
