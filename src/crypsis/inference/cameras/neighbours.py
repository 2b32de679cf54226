"""Which other shots show a shot's scene, and with which of them it is compared.

Only a few dozen shots around it are looked at. So time and memory per shot are the same on any card, and frames that
come later change the choice only for their neighbours.
"""

import hashlib
import json
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from crypsis.inference.cameras.shots import Format, Shot
from crypsis.inference.cameras.sketches import SAME_SCENE, Sketch

BY_TIME, BY_NAME, BY_DAY = 24, 8, 3  # how many shots are looked at on each side
DAY = 86_400
OTHER_DAYS = (-3 * DAY, -DAY, DAY, 3 * DAY)  # at the same hour, the light is most alike
SAME_MOMENT = 60  # seconds in which the light stays as it is
ANOTHER_DAY = 20 * 3600  # seconds for which no living animal that is passing by keeps its pose
SAME_LIGHT = 0.75  # the likeness that stands in for a missing clock
MOST_NEAR, MOST_FAR, LEAST_IN_ALL = 6, 3, 6  # references
SKETCHES_IN_MEMORY = 160  # more than lie around one shot


class Match(NamedTuple):
    """Another shot of the same scene."""

    shot: Shot
    likeness: float
    seconds_apart: float | None  # None without a clock

    @property
    def is_near(self) -> bool:
        """Whether it is from the same moment."""
        return self.likeness >= SAME_LIGHT if self.seconds_apart is None else self.seconds_apart <= SAME_MOMENT

    @property
    def is_of_another_day(self) -> bool:
        """Whether what it shares with the shot has stayed in place overnight."""
        return (self.seconds_apart or 0) >= ANOTHER_DAY


class Reference(NamedTuple):
    """A shot with which a frame is compared."""

    key: str  # of its sketch
    is_near: bool
    is_of_another_day: bool


def references_digest(references: Sequence[Reference]) -> str | None:
    """A short name for a choice of references; None for none."""
    return hashlib.sha256(json.dumps(references).encode()).hexdigest()[:16] if references else None


def name_order(shot: Shot) -> list[str]:
    """Sorts IMG_9 before IMG_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), shot.file), shot.file, shot.key]


def spread[Item](items: Sequence[Item], most: int) -> list[Item]:
    """At most so many items, at even steps from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(step * (len(items) - 1) / (most - 1))] for step in range(most)]


class Neighbours:
    """The shots of one folder, in the order of their times and of their names."""

    def __init__(self, shots: Iterable[Shot], read: Callable[[Shot], Sketch | None]) -> None:
        """`read` gives a shot's sketch, or None if its file is damaged. It should remember the latest ones."""
        self.sketch = read
        self.by_name = sorted(shots, key=name_order)
        self.by_time = sorted(self.by_name, key=_time_order)
        self._name_rank = {shot: rank for rank, shot in enumerate(self.by_name)}
        self._time_rank = {shot: rank for rank, shot in enumerate(self.by_time)}

    def matches(self, shot: Shot) -> list[Match]:
        """The shots around this one that show its scene, in order of time. There are none if all are its copies."""
        sketch, seconds = self.sketch(shot), shot.header.seconds
        if not sketch:
            return []
        matches, only_copies = [], True
        for other in self._around(shot):
            if (other_sketch := self.sketch(other)) and (likeness := sketch.likeness(other_sketch)) >= SAME_SCENE:
                other_seconds = other.header.seconds
                apart = None if seconds is None or other_seconds is None else abs(seconds - other_seconds)
                if apart or not np.array_equal(sketch.rgb, other_sketch.rgb):  # else one photo in two files
                    matches.append(Match(other, likeness, apart))
                only_copies = only_copies and not apart and sketch.is_copy_of(other_sketch)
        if only_copies:
            return []
        return matches[:1] if seconds is None and self._are_one_photo(matches) else matches

    def _are_one_photo(self, matches: list[Match]) -> bool:
        first, *others = (self.sketch(match.shot) for match in matches)
        return all(first and other and first.is_copy_of(other) for other in others)

    def _around(self, shot: Shot) -> list[Shot]:
        others = {
            *_window(self.by_time, self._time_rank[shot], BY_TIME),
            *_window(self.by_name, self._name_rank[shot], BY_NAME),
        }
        if (seconds := shot.header.seconds) is not None:
            for offset in OTHER_DAYS:
                rank = bisect_left(self.by_time, (shot.header.format, seconds + offset), key=_time_order)
                others.update(_window(self.by_time, rank, BY_DAY))
        comparable = (other for other in others if other.header.format == shot.header.format)
        distinct = (other for other in comparable if other.file != shot.file)
        return sorted(distinct, key=self._time_rank.__getitem__)


def choose_references(matches: Sequence[Match]) -> tuple[Reference, ...]:
    """Frames from all over the same moment, the most alike of other moments, and one of another day if there is one."""
    near = spread([match for match in matches if match.is_near], MOST_NEAR)
    others = sorted((match for match in matches if not match.is_near), key=lambda match: -match.likeness)
    far: list[Match] = []
    for match in others:
        if len(far) < max(MOST_FAR, LEAST_IN_ALL - len(near)) and not any(_together(match, taken) for taken in far):
            far.append(match)
    if not any(match.is_of_another_day for match in far):
        far += [match for match in others if match.is_of_another_day][:1]
    return tuple(Reference(match.shot.key, match.is_near, match.is_of_another_day) for match in near + far)


def _together(first: Match, second: Match) -> bool:
    one, other = first.shot.header.seconds, second.shot.header.seconds
    return one is not None and other is not None and abs(one - other) <= SAME_MOMENT


def _time_order(shot: Shot) -> tuple[Format, float]:
    return shot.header.format, shot.header.seconds or 0


def _window(shots: list[Shot], rank: int, reach: int) -> list[Shot]:
    return shots[max(rank - reach, 0) : rank + reach + 1]
