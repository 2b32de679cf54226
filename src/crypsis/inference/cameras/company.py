"""Finding a frame's company: by its references, among the frames of its video, or among those that a program fed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

from crypsis.data.frames import Frame, LostFramesError
from crypsis.inference.cameras.change import Company, Compared
from crypsis.inference.cameras.neighbours import MOST_NEAR, Reference, spread
from crypsis.inference.cameras.sketches import SAME_SCENE, Sketch

STEP = 0.4  # seconds: frames that are closer show an animal at the same place
EARLIER = 24  # how many sketches are remembered, at least a step apart
SECONDS_AHEAD, FRAMES_AHEAD, BYTES_AHEAD = 3.0, 3, 200_000_000  # reading stops at the first two together, or the last


def referred_to(key: str, references: Sequence[Reference], read: Callable[[str], Sketch]) -> Company | None:
    """The company that was chosen for a shot; None if it has none. `read` gives the sketch of a key."""
    others = [Compared(read(other.key), other.is_near, other.is_of_another_day) for other in references]
    return Company(read(key), others) if others else None


def among(sketch: Sketch, near: Iterable[Sketch], far: Sequence[Compared] = ()) -> Company | None:
    """A frame with some of those around it that show its scene; None if there is none to compare it with."""
    alike = [other for other in near if sketch.likeness(other) >= SAME_SCENE]
    others = [*(Compared(other, is_near=True) for other in spread(alike, MOST_NEAR)), *far]
    return Company(sketch, others) if others else None


def in_company(frames: Iterable[Frame], of_clip: Company | None) -> Iterator[tuple[Frame, Company | None]]:
    """Each frame of a video with earlier and later ones, and with the company that the whole clip has in other clips.

    The video is decoded once, and a few seconds of it wait in memory.
    """
    far = [other._replace(is_near=False) for other in of_clip.others] if of_clip else []
    waiting: deque[tuple[Frame, Sketch]] = deque()
    steps: deque[tuple[float, Sketch]] = deque()  # of frames that are gone, and of some that wait

    def release() -> tuple[Frame, Company | None]:
        frame, sketch = waiting.popleft()
        while len(steps) > EARLIER and steps[EARLIER][0] < frame.time:
            steps.popleft()
        return frame, among(sketch, (other for time, other in steps if abs(time - frame.time) >= STEP / 2), far)

    def is_far_enough_ahead() -> bool:
        (first, _), (last, _) = waiting[0], waiting[-1]
        enough = last.time - first.time >= SECONDS_AHEAD and len(waiting) > FRAMES_AHEAD
        return enough or (len(waiting) > 1 and len(waiting) * last.rgb.nbytes > BYTES_AHEAD)

    damage = None
    try:
        for frame in frames:
            sketch = Sketch.of(frame.rgb)
            waiting.append((frame, sketch))
            if not steps or frame.time - steps[-1][0] >= STEP:
                steps.append((frame.time, sketch))
            while is_far_enough_ahead():
                yield release()
    except LostFramesError as error:
        damage = error
    while waiting:
        yield release()
    if damage:
        raise damage
