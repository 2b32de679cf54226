"""HitNet's loss for masks: cross-entropy and IoU, both weighted towards the outline."""

import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

BOX = 31  # the side of the box filter that finds the outline, in pixels
PER_IMAGE = (1, 2, 3)  # the axes to sum over


def outline_weights(masks: Tensor) -> Tensor:
    """A weight for each pixel of N×1×H×W masks in 0..1: 1 far from the outline, and up to 6 beside it.

    It is 1 + 5·|blurred − mask|, the blur being a zero-padded 31×31 mean.
    """
    blurred = masks
    for _ in range(2):  # running sums along each axis cost the same for any box size
        sums = F.pad(blurred, (BOX // 2 + 1, BOX // 2)).cumsum(dim=3)
        blurred = ((sums[..., BOX:] - sums[..., :-BOX]) / BOX).transpose(2, 3)
    return (1 + 5 * (blurred - masks).abs()).contiguous()


def weighted_bce(logits: Tensor, masks: Tensor, weights: Tensor) -> Mean:
    """Each image's binary cross-entropy, as a weighted mean of its pixels. All are N×1×H×W, the masks in 0..1."""
    errors = F.binary_cross_entropy_with_logits(logits, masks, weights, reduction="none")
    return Mean.of(errors.sum(dim=PER_IMAGE) / weights.sum(dim=PER_IMAGE))


def weighted_iou(logits: Tensor, masks: Tensor, weights: Tensor) -> Mean:
    """One minus each image's soft IoU, with weighted pixels. All are N×1×H×W, the masks in 0..1."""
    predicted = logits.sigmoid() * weights
    intersection = (predicted * masks).sum(dim=PER_IMAGE)
    union = predicted.sum(dim=PER_IMAGE) + (weights * masks).sum(dim=PER_IMAGE) - intersection
    return Mean.of(1 - (intersection + 1) / (union + 1))
