"""The loss of a batch, each photo being supervised by the label that it has."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from crypsis.data.labels import OBJECT
from crypsis.losses.affinity import context_affinity, feature_affinity
from crypsis.losses.cross_view import Transform, cross_view
from crypsis.losses.distillation import likeness_divergence
from crypsis.losses.masks import outline_weights, weighted_bce, weighted_iou
from crypsis.losses.mean import Mean, Terms
from crypsis.losses.scribbles import background_prior, inside_view, partial_cross_entropy, ramp
from crypsis.losses.significance import contributions, semantic_significance
from crypsis.models.network import Network, Outputs, resize, resize_like
from crypsis.training.batches import Batch, Step
from crypsis.training.settings import Loss

MIN_VIEW = 32  # a view must be larger, or an encoder's batch norm is left with a single value


def _at(size: torch.Size, logits: Tensor, rows: list[int]) -> Tensor:
    return resize(logits[rows].float().contiguous(), size)


def _scaled(maps: Tensor, factor: float) -> Tensor:
    return F.interpolate(maps, scale_factor=factor, mode="bilinear", align_corners=True)


def mask_terms(outputs: Outputs, map_weights: list[float], batch: Batch) -> Terms:
    """The terms of photos with a mask, and of empty scenes. Unlabelled pixels weigh nothing."""
    terms: Terms = {}
    rows = batch.rows("mask", "empty")
    if batch.unlabelled is not None:  # shrinking can leave a mask nothing else
        rows = [row for row in rows if batch.unlabelled[row].min() < 255]
    if not rows:
        return terms
    masks = batch.labels[rows] / 255
    if batch.unlabelled is None:
        weights = outline_weights(masks)
    else:  # after resizing, a pixel may be labelled in part; its target is that of the labelled part
        labelled = 1 - batch.unlabelled[rows] / 255
        masks = (masks / labelled.clamp(min=1 / 255)).clamp(max=1)
        weights = outline_weights(masks) * labelled
    # The IoU of an empty mask rewards nothing short of a perfectly blank map.
    marked = [place for place, row in enumerate(rows) if batch.kinds[row] == "mask"]
    for number, (weight, logits) in enumerate(zip(map_weights, outputs.maps, strict=True)):
        if weight:
            logits = _at(masks.shape[2:], logits, rows)
            terms[f"bce {number}"] = weight, weighted_bce(logits, masks, weights)
            terms[f"iou {number}"] = weight, weighted_iou(logits[marked], masks[marked], weights[marked])
    return terms


def scribble_terms(outputs: Outputs, network: Network, loss: Loss, step: Step, batch: Batch) -> Terms:
    """All but cross-view consistency, which needs a second pass."""
    terms: Terms = {}
    if not (rows := batch.rows("scribble")):
        return terms
    scribbles, size, weights = batch.labels[rows], batch.labels.shape[2:], network.map_weights
    maps = [_at(size, logits, rows) for logits in outputs.maps]
    main = maps[0] if outputs.logits is outputs.maps[0] else _at(size, outputs.logits, rows)
    for number, (weight, logits) in enumerate(zip(weights, maps, strict=True)):
        terms[f"pce {number}"] = weight, partial_cross_entropy(logits, scribbles)
    if loss.affinity:
        probs = torch.cat([_scaled(logits.sigmoid(), loss.affinity_scale) for logits in maps], dim=1)
        images = _scaled(batch.images[rows], loss.affinity_scale)
        totals, pixels = context_affinity(probs, images, loss.affinity_radius, loss.affinity_form)
        terms["affinity"] = loss.affinity, Mean(totals @ totals.new_tensor(weights), pixels)
    if weight := loss.inside_view * ramp(step.epoch, step.epochs, loss.inside_view_start):
        for number, (share, logits) in enumerate(
            zip(weights, maps, strict=True) if loss.inside_view_on_all else [(1, main)]
        ):
            terms[f"inside view {number}"] = weight * share, inside_view(logits)
    if weight := loss.significance * ramp(step.epoch, step.epochs, loss.significance_start):
        parts = contributions(outputs.head_input[rows].detach().float(), network.head.weight.detach())
        terms["significance"] = (
            weight,
            semantic_significance(main.sigmoid(), scribbles, parts, loss.significance_channels),
        )
    if loss.background_prior:
        terms["background prior"] = loss.background_prior, background_prior(main, scribbles)
    if loss.feature_affinity:
        probs = F.interpolate(main.sigmoid(), outputs.features.shape[2:], mode="area")
        terms["feature affinity"] = loss.feature_affinity, feature_affinity(probs, outputs.features[rows])
    return terms


def cross_view_terms(
    outputs: Outputs, run: Callable[[Tensor], Outputs], stride: int, loss: Loss, transform: Transform, batch: Batch
) -> Terms:
    """How far the maps of scribbled photos differ from those of a transformed, smaller view."""
    if not (loss.cross_view and (rows := batch.rows("scribble"))):
        return {}
    size = batch.images.shape[2:]
    view_size = [
        max(round(side * (0.6 if loss.transforms else 0.3) / stride), MIN_VIEW // stride + 1) * stride for side in size
    ]
    view = F.interpolate(transform(batch.images[rows]), view_size, mode="bilinear", align_corners=True)
    second = resize(run(view).logits.float(), view_size).sigmoid()
    second = _scaled(second, 0.5) if loss.transforms else second
    reference = resize_like(transform(_at(size, outputs.logits, rows).sigmoid()), second)
    return {"cross view": (loss.cross_view, cross_view(reference, second, loss.reliability_bias, loss.ssim_share))}


def distillation_terms(outputs: Outputs, taught: Outputs, loss: Loss, batch: Batch) -> Terms:
    """How far the outputs are from a teacher's on the same views. The teacher thus labels photos without a mask."""
    logits = outputs.logits.float()
    targets = resize(taught.logits.float(), logits.shape[2:]).sigmoid()
    targets[batch.rows("empty")] = 0  # the label knows better
    return {
        "distillation": (loss.distillation, weighted_bce(logits, targets, outline_weights(targets))),
        "likeness": (loss.likeness, likeness_divergence(outputs.features, taught.features)),
    }


def presence_terms(outputs: Outputs, weight: float, batch: Batch) -> Terms:
    """The presence head's error, on the photos whose label says whether they hold an object."""
    # Strokes on the background alone leave open whether there is an object.
    stroked = [row for row in batch.rows("scribble") if (batch.labels[row] == OBJECT).any()]
    rows = batch.rows("mask", "present", "empty") + stroked
    if outputs.presence is None or not rows:
        return {}
    targets = torch.tensor([0.02 if batch.kinds[row] == "empty" else 0.98 for row in rows])
    logits = outputs.presence[rows].float()
    errors = F.binary_cross_entropy_with_logits(logits, targets.to(logits.device), reduction="none")
    return {"presence": (weight, Mean.of(errors))}
