"""COCO's run-length encoding. pycocotools decodes only whole pictures, and trusts the runs to fit."""

import numpy as np

from crypsis.data.labels.objects import LabelledObject


def unpacked(text: str) -> np.ndarray:
    """The runs in COCO's text form: five bits a character, and from the fourth on as the change from two before."""
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(codes & 32 == 0)
    if not len(ends) or ends[-1] != len(codes) - 1 or codes.min() < 0 or codes.max() > 63:
        raise ValueError("its counts are not COCO's run-length text")
    starts = np.concatenate([[0], ends[:-1] + 1])
    lengths = ends - starts + 1
    places = np.arange(len(codes)) - starts.repeat(lengths)
    runs = np.add.reduceat((codes & 31) << (5 * places), starts)
    runs -= (codes[ends] >> 4 & 1) << (5 * lengths)  # the last character's top bit is the sign
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def object_in_runs(runs: np.ndarray, width: int, height: int) -> LabelledObject | None:
    """The object that alternating runs of background and object mark, down each column; None if there is none."""
    if (runs < 0).any() or (runs > width * height).any() or runs.sum() != width * height:
        raise ValueError(f"its counts do not add up to {width}×{height} pixels")
    ends = runs.cumsum()
    marked = np.flatnonzero(runs[1::2]) * 2 + 1
    if not len(marked):
        return None
    left, right = int(ends[marked[0] - 1]) // height, (int(ends[marked[-1]]) - 1) // height + 1
    within = np.diff(ends.clip(left * height, right * height), prepend=left * height)
    columns = (np.arange(len(runs)) % 2 == 1).repeat(within).reshape(right - left, height)
    return LabelledObject.within(columns.T, left, 0)
