"""HitNet's loss for masks: cross-entropy and IoU, both weighted towards the outline."""

import torch.nn.functional as F
from torch import Tensor

from crypsis.losses.mean import Mean

BOX = 31


def outline_weights(masks: Tensor) -> Tensor:
    """1 + 5·|box(mask) − mask| for N×1×H×W masks in 0..1, box being a zero-padded 31×31 mean."""
    box = masks
    for _ in range(2):  # running sums along each axis cost the same for any box size
        sums = F.pad(box, (BOX // 2 + 1, BOX // 2)).cumsum(dim=3)
        box = ((sums[..., BOX:] - sums[..., :-BOX]) / BOX).transpose(2, 3)
    return (1 + 5 * (box - masks).abs()).contiguous()


def weighted_bce(logits: Tensor, masks: Tensor, weights: Tensor) -> Mean:
    errors = F.binary_cross_entropy_with_logits(logits, masks, weights, reduction="none")
    return Mean.of(errors.sum(dim=(1, 2, 3)) / weights.sum(dim=(1, 2, 3)))


def weighted_iou(logits: Tensor, masks: Tensor, weights: Tensor) -> Mean:
    weighted = logits.sigmoid() * weights
    overlap = (weighted * masks).sum(dim=(1, 2, 3))
    both = weighted.sum(dim=(1, 2, 3)) + (weights * masks).sum(dim=(1, 2, 3))
    return Mean.of(1 - (overlap + 1) / (both - overlap + 1))
