"""Which photos are held out to validate on."""

import hashlib
import os
from collections import Counter

from crypsis.data.datasets import Example

MAX_VALIDATION = 400  # photos of each kind of label, or of all cameras
MIN_TO_SPLIT = 20  # with fewer photos, none can be spared
MOST_IN_ONE_CAMERA = 0.4  # of the photos, for it to be spared


def _rank(name: str) -> bytes:
    """Names decide, so runs with other seeds share their validation photos."""
    return hashlib.sha256(os.fsencode(name)).digest()


def held_out(examples: list[Example], share: float) -> list[Example]:
    """This share of some photos."""
    ranked = sorted(examples, key=lambda example: _rank(example.name))
    return ranked[: min(int(share * len(ranked)), MAX_VALIDATION)] if len(ranked) >= MIN_TO_SPLIT else []


def held_out_cameras(examples: list[Example], share: float) -> set[str]:
    """Whole cameras with about this share of their photos, as frames of one camera are too alike to test each other.

    There are none if no camera can be spared.
    """
    counts = Counter(example.camera for example in examples if example.camera)
    wanted = min(int(share * counts.total()), MAX_VALIDATION)
    if counts.total() < MIN_TO_SPLIT or not wanted:
        return set()
    held, photos = set(), 0
    for camera in sorted(counts, key=_rank):
        if photos < wanted and photos + counts[camera] <= min(2 * wanted, counts.total() - 1):
            held.add(camera)
            photos += counts[camera]
    smallest = min(counts, key=counts.__getitem__)
    return held or ({smallest} if counts[smallest] <= MOST_IN_ONE_CAMERA * counts.total() else set())
