"""Which file a camera made before which, as far as names and clocks tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from crypsis.inference.cameras.shots import Shot

# IMG_0007, 07020007 after a date, and IMG_0007 (2), which a file manager makes of a second card's.
NUMBERED = re.compile(r"(?P<before>.*?)(?P<digits>\d+)(?P<after>\D*| ?\(\d+\))")
COUNTER_DIGITS = 4
MOST_SKIPPED = 20  # numbers, as when blanks were deleted


def predecessors(shots: Sequence[Shot]) -> dict[Shot, Shot]:
    """For each shot that has one, the latest earlier shot with the same name and the next lower number.

    There are none if the clocks show that the numbers are no camera's counter.
    """
    by_number = defaultdict(list)
    for shot in shots:
        if name := NUMBERED.fullmatch(PurePath(shot.file).stem):
            by_number[name["before"], name["after"], int(name["digits"][-COUNTER_DIGITS:])].append(shot)
    found, agreements = {}, []
    for (before, after, number), namesakes in by_number.items():
        keys = ((before, after, number - step) for step in range(1, MOST_SKIPPED + 1))
        lower = [by_number[key] for key in keys if key in by_number]
        for shot in namesakes if lower else ():
            agreements.append(any(in_order(other, shot) for other in lower[0]))
            for others in lower:
                if earlier := [other for other in others if in_order(other, shot)]:
                    found[shot] = max(earlier, key=lambda other: other.header.seconds or 0)
                    break
    return found if mostly(agreements) else {}


def mostly(agreements: Sequence[bool]) -> bool:
    """Whether names and clocks agree far more often than by chance."""
    return sum(agreements) >= 0.75 * len(agreements)


def in_order(before: Shot, after: Shot) -> bool:
    """Whether the clocks allow that one camera made the two in this order. Its clips may keep another time."""
    start, end = before.header.seconds, after.header.seconds
    if before.header.is_clip != after.header.is_clip:
        return True
    return start is end if start is None or end is None else start <= end
