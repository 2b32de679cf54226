"""CRNet's semantic significance: near the boundary, pixels that the network sees alike should agree."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.common.tensors import masked_mean
from crypsis.data.labels import OBJECT, UNLABELLED
from crypsis.losses.affinity import DISTANCE_SIGMA, LEAST_EXPONENT
from crypsis.losses.mean import Mean

BLOCK, STRIDE = 8, 4  # the side of a block and the step between blocks, in pixels at half the input's size
CONFIDENT = 0.8  # a pixel is confident if its probability of either class is higher
BOUNDARY_SHARE = 0.3  # a block is on the boundary if each class has more than this share of it in confident pixels
SIGNIFICANT_CHANNELS = 16


def contributions(head_input: Tensor, kernel: Tensor) -> Tensor:
    """Each channel's part of the logits, N×C×h×w, given the head's N×C×h×w input and its 1×C×k×k kernel."""
    channels, side = kernel.shape[1:3]
    return F.conv2d(head_input, kernel.transpose(0, 1), padding=side // 2, groups=channels).detach()


def _resize(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    return F.interpolate(maps, size, mode="bilinear")


def _resize_twice(maps: Tensor, via: tuple[int, ...], size: tuple[int, ...]) -> Tensor:
    """Two bilinear resizes as one matrix per axis, which spares the large maps in between."""

    def matrix(axis: int) -> Tensor:
        length = maps.shape[2 + axis]
        identity = torch.eye(length, device=maps.device)[None, None]
        return _resize(_resize(identity, (via[axis], length)), (size[axis], length))[0, 0].to(maps)

    return matrix(0) @ maps.contiguous() @ matrix(1).T


def _blocks(maps: Tensor) -> Tensor:
    """N×C×h×w as a view of N×rows×columns×C×8×8."""
    return maps.unfold(2, BLOCK, STRIDE).unfold(3, BLOCK, STRIDE).permute(0, 2, 3, 1, 4, 5)


def _similarities(features: Tensor) -> Tensor:
    """A Gaussian kernel of features and distance between the pixels of each block: B×C×64 to B×64×64 in 0..1."""
    steps = torch.arange(BLOCK).to(features)
    coordinates = torch.cartesian_prod(steps, steps).T / DISTANCE_SIGMA
    points = torch.cat([features, coordinates.expand(len(features), -1, -1)], dim=1)
    points = (points - points.mean(dim=2, keepdim=True)).transpose(1, 2)  # centred, or cdist would lose precision
    kernel = torch.cdist(points, points).square_().mul_(-0.5).clamp_(min=LEAST_EXPONENT).exp_()
    kernel.diagonal(dim1=1, dim2=2).zero_()
    return kernel


def semantic_significance(
    probs: Tensor, scribbles: Tensor, features: Tensor, channels: Literal["code", "paper"] = "code"
) -> Mean:
    """How much the pixels of a boundary block disagree, weighted by their likeness in the most significant channels.

    Args:
        probs: N×1×H×W probabilities.
        scribbles: N×1×H×W. Under a stroke, its class takes the place of the probability.
        features: N×C×h×w, from `contributions`.
        channels: `code` ranks the channels in each block, by their absolute covariance with the prediction.
            `paper` ranks them once for each image, by their covariance with it on the confident pixels.
    """
    half_size = (probs.shape[2] // 2, probs.shape[3] // 2)
    with_strokes = torch.where(scribbles == UNLABELLED, probs, (scribbles == OBJECT).to(probs.dtype))
    prediction = _resize(with_strokes, half_size)
    with torch.no_grad():
        confident_by_class = torch.cat([prediction > CONFIDENT, prediction < 1 - CONFIDENT], dim=1)
        on_boundary = (F.avg_pool2d(confident_by_class.float(), BLOCK, STRIDE) > BOUNDARY_SHARE).all(dim=1)
    block_probs = _blocks(prediction)[on_boundary].flatten(1)  # B×64
    if not len(block_probs):
        return Mean.of(block_probs)

    with torch.no_grad():
        features = _resize_twice(features, probs.shape[2:], half_size)
        block_features = _blocks(features)[on_boundary].flatten(2)  # B×C×64
        if channels == "code":
            deviations = block_probs - block_probs.mean(dim=1, keepdim=True)
            significance = (block_features @ deviations[..., None])[..., 0].abs()
        else:
            confident = confident_by_class.any(dim=1, keepdim=True)
            deviations = prediction - masked_mean(prediction, confident)
            image_of_block = on_boundary.nonzero()[:, 0]
            significance = (features * deviations * confident).sum((2, 3))[image_of_block]
        best = significance.topk(min(SIGNIFICANT_CHANNELS, significance.shape[1]), dim=1).indices
        kernel = _similarities(block_features.take_along_dim(best[..., None], dim=1))
    disagreement = 2 * block_probs[:, None] @ kernel @ (1 - block_probs)[..., None]
    return Mean.of(disagreement / BLOCK**4)
