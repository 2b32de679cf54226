"""CRNet from partial cross-entropy alone, with two bugs of its released code put back.

python benchmarks/released_pce.py RUN [FLAGS FOR crypsis train]
"""

import sys

import cv2
import numpy as np
from timing import data
from torch import Tensor

from crypsis.cli.commands import app
from crypsis.losses.mean import Mean
from crypsis.losses.scribbles import partial_cross_entropy
from crypsis.training import corpus, objective


def interpolated(scribbles: np.ndarray, width: int, height: int) -> np.ndarray:
    """Values between 0 and 2 are cut to 1, so the rims of background strokes become object."""
    return cv2.resize(scribbles.astype(np.float32), (width, height)).astype(np.uint8)


def second_softmax(logits: Tensor, scribbles: Tensor) -> Mean:
    """The two classes' means are added, and taken of a softmax on (1 − P, P)."""
    mean = partial_cross_entropy(2 * logits.sigmoid() - 1, scribbles)
    return Mean(2 * mean.total, mean.size)


corpus.resize_scribbles, objective.partial_cross_entropy = interpolated, second_softmax
others = [f"--set=loss.{term}=0" for term in ("affinity", "significance", "cross_view", "inside_view")]
app(["train", str(data() / "cod/train"), "-o", *sys.argv[1:], *others])
