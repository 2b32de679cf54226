"""The fixed cameras among the shots of one folder, and their bursts.

Shots that show one scene form a view. A camera is a view, with those that are the same place in another light or
after a bump. Where the pictures cannot tell, as between day and infrared, the numbering of the files decides.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from math import inf
from typing import NamedTuple

from crypsis.inference.cameras.neighbours import SAME_LIGHT, Neighbours, name_order, spread
from crypsis.inference.cameras.numbering import in_order, mostly, predecessors
from crypsis.inference.cameras.shots import Format, Shot
from crypsis.inference.cameras.sketches import Sketch

SAME_PLACE = 8.0  # the prominence of an alignment from which two views show one place
BUMPS = (-6, -3, 3, 6)  # degrees by which a camera may have been turned
SAMPLES = 3  # of each light, by which a view is recognised
LARGEST = 12  # how many cameras a view is compared with, beside those next to it
BURST_GAP = 10  # seconds
MOST_A_SECOND = 12  # more shots with one time than this show a clock that stands still
INTERLUDE, LONGEST_INTERLUDE = 0.1, 20  # of a camera's shots, and in all: so few amid them are fog or a close animal


class Light(NamedTuple):
    """What two shots must share for their pictures to tell whether they show one place."""

    format: Format
    is_infrared: bool


@dataclass(eq=False)
class View:
    """Shots of one place."""

    shots: list[Shot]
    samples: dict[Light, list[Shot]]


def find_cameras(neighbours: Neighbours, links: Iterable[tuple[Shot, Shot]]) -> list[list[Shot]]:
    """The shots of each fixed camera, the earliest camera first. `links` are the pairs that show one scene."""
    scenes = _connected(neighbours.by_time, links)
    if len(scenes) == len(neighbours.by_time):
        return []
    folder = _Folder(neighbours, scenes)
    folder.join_same_places()
    folder.join_other_lights()
    folder.join_interludes()
    cameras = [sorted(view.shots, key=_moment) for view in folder.views() if len(view.shots) > 1]
    return sorted(cameras, key=lambda shots: _moment(shots[0]))


def split_bursts(shots: Iterable[Shot], neighbours: Neighbours) -> list[list[Shot]]:
    """The shots of one camera by trigger, in order of time. Without a working clock, a change of light ends a burst."""
    shots = sorted(shots, key=_moment)
    at_time = Counter(shot.header.taken for shot in shots)

    def go_together(first: Shot, second: Shot) -> bool:
        if first.header.is_clip or second.header.is_clip:
            return False
        gap = _seconds_between(first, second)
        if gap < inf and (gap or at_time[first.header.taken] <= MOST_A_SECOND):
            return gap <= BURST_GAP
        return _sketch(neighbours, first).likeness(_sketch(neighbours, second)) >= SAME_LIGHT

    bursts: list[list[Shot]] = []
    for shot in shots:
        if not (bursts and go_together(bursts[-1][-1], shot)):
            bursts.append([])
        bursts[-1].append(shot)
    return bursts


class _Folder:
    """The views of a folder while they are being joined."""

    def __init__(self, neighbours: Neighbours, scenes: list[list[Shot]]) -> None:
        self.neighbours = neighbours
        self.view_of: dict[Shot, View] = {}
        for shots in scenes:
            by_light = defaultdict(list)
            for shot in shots:
                by_light[Light(shot.header.format, _sketch(neighbours, shot).is_infrared)].append(shot)
            view = View(shots, {light: spread(lit, SAMPLES) for light, lit in by_light.items()})
            self.view_of |= dict.fromkeys(shots, view)
        self.is_mostly_fixed = 2 * sum(len(shots) for shots in scenes if len(shots) > 1) >= len(self.view_of)
        self.predecessors = predecessors(neighbours.by_name)

    def views(self) -> list[View]:
        """The largest first."""
        return sorted(dict.fromkeys(self.view_of.values()), key=lambda view: -len(view.shots))

    def join_same_places(self) -> None:
        """Joins the views whose pictures match once they are shifted, or turned if one follows the other."""
        views = self.views()
        largest = [view.shots[0] for view in views[:LARGEST] if len(view.shots) > 1]
        for view in reversed(views):
            if len(view.shots) == 1 and not self.is_mostly_fixed:
                continue
            others = [other for other in dict.fromkeys(map(self.view_of.__getitem__, largest)) if other is not view]
            evidence = {other: self._prominence(view, other) for other in others}
            if evidence and max(evidence.values()) >= SAME_PLACE:
                self._join(view, max(evidence, key=evidence.__getitem__))
        for before, after in pairwise(self.neighbours.by_time):
            first, second = self.view_of[before], self.view_of[after]
            if first is not second and min(len(first.shots), len(second.shots)) > 1:
                turned = (_sketch(self.neighbours, before).turned(degrees) for degrees in (0, *BUMPS))
                target = _sketch(self.neighbours, after)
                if any(sketch.aligned_to(target).prominence >= SAME_PLACE for sketch in turned):
                    self._join(second, first)

    def join_other_lights(self) -> None:
        """Joins day to infrared and clips to photos, where the pictures cannot match and the files run on."""
        ties: Counter[tuple[View, View]] = Counter()
        cameras = [view for view in self.views() if len(view.shots) > 1]
        by_name = list(pairwise(self.neighbours.by_name))
        names_tell = len(cameras) == 2 or mostly([in_order(*pair) for pair in by_name])
        for before, after in by_name:
            first, second = self.view_of[self.predecessors.get(after, before)], self.view_of[after]
            if first is not second and (after in self.predecessors or (names_tell and in_order(before, after))):
                pair = (second, first) if (second, first) in ties else (first, second)
                ties[pair] += 2 if after in self.predecessors else 1  # without a counter, they have to take turns
        tied = [pair for pair, strength in ties.items() if strength >= 2 and min(len(v.shots) for v in pair) > 1]
        for first, second in sorted(tied, key=lambda pair: -self._prominence(*pair)):
            self._join_unless_told_apart(first, second)
        cameras = list(dict.fromkeys(self.view_of[view.shots[0]] for view in cameras))
        with_photos = [view for view in cameras if not all(light.format.is_clip for light in view.samples)]
        if len(with_photos) == 1:  # clips have a numbering and often a clock of their own
            for view in cameras:
                self._join_unless_told_apart(with_photos[0], view)

    def join_interludes(self) -> None:
        """Gives a camera the odd shots within its numbering, if most of the folder is from fixed cameras."""
        if not self.is_mostly_fixed:
            return
        steps = [(self.predecessors[shot], shot) for shot in self.neighbours.by_name if shot in self.predecessors]
        steps += [pair for pair in pairwise(self.neighbours.by_time) if _seconds_between(*pair) <= BURST_GAP]
        for known, odd in [*steps, *(pair[::-1] for pair in reversed(steps))]:
            camera, view = self.view_of[known], self.view_of[odd]
            is_brief = len(view.shots) <= min(max(INTERLUDE * len(camera.shots), 1), LONGEST_INTERLUDE)
            if is_brief and len(camera.shots) > 1 and not _rule_each_other_out(known.header.format, odd.header.format):
                self._join(view, camera)

    def _join_unless_told_apart(self, first: View, second: View) -> None:
        first, second = self.view_of[first.shots[0]], self.view_of[second.shots[0]]
        for one, other in product(first.samples, second.samples):
            if one == other or _rule_each_other_out(one.format, other.format):
                return
        self._join(second, first)

    def _join(self, view: View, into: View) -> None:
        if view is not into:
            if len(view.shots) > len(into.shots):
                view, into = into, view
            into.shots += view.shots
            into.samples = view.samples | into.samples
            self.view_of |= dict.fromkeys(view.shots, into)

    def _prominence(self, first: View, second: View) -> float:
        ours, theirs = (
            [_sketch(self.neighbours, shot) for shots in view.samples.values() for shot in shots]
            for view in (first, second)
        )
        return max(one.aligned_to(other).prominence for one, other in product(ours, theirs))


def _connected(shots: list[Shot], links: Iterable[tuple[Shot, Shot]]) -> list[list[Shot]]:
    """The sets that the links make, each in the order of `shots`."""
    parents = {shot: shot for shot in shots}

    def root(shot: Shot) -> Shot:
        while parents[shot] is not shot:
            parents[shot] = shot = parents[parents[shot]]
        return shot

    for first, second in links:
        parents[root(first)] = root(second)
    sets = defaultdict(list)
    for shot in shots:
        sets[root(shot)].append(shot)
    return list(sets.values())


def _sketch(neighbours: Neighbours, shot: Shot) -> Sketch:
    sketch = neighbours.sketch(shot)
    assert sketch
    return sketch


def _rule_each_other_out(first: Format, second: Format) -> bool:
    """A camera has one size for its photos, and another for its clips."""
    return first.is_clip == second.is_clip and first != second


def _seconds_between(first: Shot, second: Shot) -> float:
    start, end = first.header.seconds, second.header.seconds
    return inf if start is None or end is None else abs(end - start)


def _moment(shot: Shot) -> tuple[float, list[str]]:
    return shot.header.seconds or 0, name_order(shot)
