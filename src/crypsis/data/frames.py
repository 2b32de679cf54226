"""The terms in which every sequence of pictures is read, be it a video or the pages of a TIFF."""

from dataclasses import dataclass

import numpy as np

from crypsis.common.errors import CrypsisError


@dataclass(frozen=True)
class Frame:
    """One picture of a sequence."""

    number: int  # from 0, counting the frames that were skipped or lost
    time: float  # seconds from frame 0; it rises from frame to frame
    rgb: np.ndarray  # height×width×3 uint8, upright and with square pixels
    taken: str | None = None  # when this frame was captured, as YYYY-MM-DD HH:MM:SS


@dataclass(frozen=True)
class SequenceInfo:
    """What the header of a sequence says."""

    frame_count: int  # at least 1; an estimate, good for a progress bar
    frame_rate: float  # frames a second, above 0


class LostFramesError(CrypsisError):
    """A sequence has unreadable frames or is cut short. It is raised after every readable frame was given."""


def describe_frames(numbers: list[int], most: int = 5) -> str:
    """Such as "frame 3" or "frames 3, 4 and 9", cut after `most`."""
    shown = [str(number) for number in numbers[:most]] + [f"{len(numbers) - most:,} more"] * (len(numbers) > most)
    return f"frame {shown[0]}" if len(shown) == 1 else f"frames {', '.join(shown[:-1])} and {shown[-1]}"
