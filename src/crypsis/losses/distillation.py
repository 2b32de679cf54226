"""Distilling an encoder into one of another width, by which places each sees as alike."""

import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

SHARPNESS = 8.0  # on cosines, before the softmax
STEP = 3  # every so many places is compared with all


def likeness_divergence(features: Tensor, taught: Tensor) -> Mean:
    """The KL divergence between the teacher's and the student's likeness of each place to the others of its image.

    Both are N×C×h×w, each with a C of its own.
    """
    student, teacher = (_log_likeness(maps) for maps in (features, taught))
    return Mean.of(F.kl_div(student, teacher, reduction="none", log_target=True).sum(dim=2).mean(dim=1))


def _log_likeness(features: Tensor) -> Tensor:
    places = features.flatten(2).mT.float()
    places = F.normalize(places - places.mean(dim=1, keepdim=True), dim=2)
    return (SHARPNESS * places[:, ::STEP] @ places.mT).log_softmax(dim=2)
