"""Events: the frames with objects that a camera took close together in time are one visit."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from crypsis.results.events.timeline import Camera, Shot


@dataclass(frozen=True)
class Event:
    """One visit to a camera."""

    camera: str
    number: int  # among its camera's events, from 1
    shots: list[Shot]  # those with objects, in order

    @property
    def start(self) -> datetime | None:
        """The time of its first frame; None if the camera recorded none."""
        return self.shots[0].time

    @property
    def end(self) -> datetime | None:
        """The time of its last frame."""
        return self.shots[-1].time

    @property
    def count(self) -> int:
        """The most objects in one frame."""
        return max(shot.objects for shot in self.shots)

    @property
    def best(self) -> Shot:
        """The frame to look at: one that a person has checked, else the highest score, then the largest objects."""
        return max(self.shots, key=lambda shot: (shot.reviewed, shot.score, shot.area))

    @property
    def kinds(self) -> list[str]:
        """The kinds of its objects, the most frequent first. If a person has named any, only those count."""
        named = [shot for shot in self.shots if shot.kinds]
        trusted = [shot for shot in named if shot.reviewed] or named
        return [kind for kind, _ in Counter(kind for shot in trusted for kind in shot.kinds).most_common()]

    @property
    def outside(self) -> bool:
        """Whether it lies before or after all the deployments of its camera."""
        return self.shots[0].outside


def find_events(camera: Camera, gap_minutes: float) -> list[Event]:
    """The camera's events, in order. One ends when no frame has an object for more than the gap."""
    groups: list[list[Shot]] = []
    for shot in camera.shots:
        if shot.objects:
            if not (groups and _goes_on(groups[-1][-1], shot, gap_minutes)):
                groups.append([])
            groups[-1].append(shot)
    return [Event(camera.name, number, shots) for number, shots in enumerate(groups, 1)]


def _goes_on(last: Shot, shot: Shot, gap_minutes: float) -> bool:
    """Without times, nothing but a burst or a video shows that two frames belong together."""
    if last.time and shot.time:
        same_deployment = last.deployment is shot.deployment and last.outside == shot.outside
        return same_deployment and (shot.time - last.time).total_seconds() <= 60 * gap_minutes
    same_trigger = last.key.name == shot.key.name or (shot.burst is not None and last.burst == shot.burst)
    return same_trigger and not last.time
