"""CRNet's semantic significance: near the boundary, pixels that the network sees alike should agree."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.data.labels import OBJECT, UNLABELLED
from crypsis.losses.affinity import DISTANCE_SIGMA
from crypsis.losses.mean import Mean

BLOCK, STRIDE = 8, 4
SURE, SURE_SHARE = 0.8, 0.3
CHANNELS = 16


def contributions(evidence: Tensor, kernel: Tensor) -> Tensor:
    """Each channel's part of the logit that the 1×C×k×k `kernel` makes of N×C×h×w evidence."""
    return F.conv2d(evidence, kernel.transpose(0, 1), padding=kernel.shape[2] // 2, groups=kernel.shape[1]).detach()


def _resize(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear")


def _resize_twice(maps: Tensor, via: tuple[int, ...], size: tuple[int, ...]) -> Tensor:
    """Two bilinear resizes as one matrix per axis, which spares the large maps in between."""
    rows, columns = (
        _resize(_resize(torch.eye(start, device=maps.device)[None, None], (middle, start)), (end, start))[0, 0].to(maps)
        for start, middle, end in zip(maps.shape[2:], via, size, strict=True)
    )
    return rows @ maps.contiguous() @ columns.T


def _blocks(maps: Tensor) -> Tensor:
    """N×C×h×w as a view of N×rows×columns×C×8×8."""
    return maps.unfold(2, BLOCK, STRIDE).unfold(3, BLOCK, STRIDE).permute(0, 2, 3, 1, 4, 5)


def semantic_significance(
    probs: Tensor, scribbles: Tensor, features: Tensor, channels: Literal["code", "paper"] = "code"
) -> Mean:
    """For N×1×H×W probabilities and scribbles, and N×C×h×w `contributions`.

    `code` ranks the channels in each block, by absolute covariance with the prediction. `paper` ranks
    them once per image, by covariance on its confident pixels.
    """
    half = (probs.shape[2] // 2, probs.shape[3] // 2)
    belief = _resize(torch.where(scribbles == UNLABELLED, probs, (scribbles == OBJECT).to(probs.dtype)), half)
    with torch.no_grad():
        sure = torch.cat([belief > SURE, belief < 1 - SURE], dim=1)
        on_boundary = (F.avg_pool2d(sure.float(), BLOCK, STRIDE) > SURE_SHARE).all(dim=1)
    blocks = _blocks(belief)[on_boundary].flatten(1)  # B×64
    if not len(blocks):
        return Mean.of(blocks)

    with torch.no_grad():
        features = _resize_twice(features, probs.shape[2:], half)
        vectors = _blocks(features)[on_boundary].flatten(2)  # B×C×64
        if channels == "code":
            rank = (vectors @ (blocks - blocks.mean(dim=1, keepdim=True))[..., None])[..., 0].abs()
        else:
            counted = sure.any(dim=1, keepdim=True)
            mean = (belief * counted).sum((2, 3), keepdim=True) / counted.sum((2, 3), keepdim=True).clamp(min=1)
            rank = (features * (belief - mean) * counted).sum((2, 3))[on_boundary.nonzero()[:, 0]]
        chosen = rank.topk(min(CHANNELS, rank.shape[1]), dim=1).indices
        places = torch.cartesian_prod(*[torch.arange(BLOCK).to(probs)] * 2).T / DISTANCE_SIGMA
        points = torch.cat([vectors.take_along_dim(chosen[..., None], dim=1), places.expand(len(blocks), -1, -1)], 1)
        points = (points - points.mean(dim=2, keepdim=True)).transpose(1, 2)
        kernel = torch.cdist(points, points).square_().mul_(-0.5).clamp_(min=-40).exp_()
        kernel.diagonal(dim1=1, dim2=2).zero_()
    disagreement = 2 * blocks[:, None] @ kernel @ (1 - blocks)[..., None]
    return Mean.of(disagreement / BLOCK**4)
