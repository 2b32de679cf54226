import math

import numpy as np
import pytest
import torch

from crypsis.losses.affinity import context_affinity, feature_affinity
from crypsis.losses.cross_view import cross_view, draw_transform
from crypsis.losses.masks import outline_weights, weighted_bce, weighted_iou
from crypsis.losses.scribbles import background_prior, inside_view, partial_cross_entropy, ramp
from crypsis.losses.significance import contributions, semantic_significance
from tests.losses import literal


def smooth(channels=1, scale=1.0, size=(48, 64)):
    return scale * literal.resize(torch.randn(2, channels, 4, 5, dtype=torch.float64), size)


def strokes():
    return torch.randint(40, (2, 1, 48, 64)).clamp(max=3).remainder(3).byte()


def assert_same(fast, slow, *inputs):
    inputs = [tensor.requires_grad_() for tensor in inputs]
    ours, theirs = fast(*inputs), slow(*inputs)
    assert theirs > 1e-6
    torch.testing.assert_close(ours, theirs, rtol=1e-5, atol=1e-10)
    torch.testing.assert_close(
        torch.autograd.grad(ours, inputs), torch.autograd.grad(theirs, inputs), rtol=1e-4, atol=1e-9
    )


@pytest.fixture(autouse=True, params=[0, 1])
def seeded(request):
    torch.manual_seed(request.param)


def test_mask_loss():
    masks = smooth(scale=20).sigmoid()
    weights = outline_weights(masks)
    assert_same(
        lambda z: weighted_bce(z, masks, weights).value + weighted_iou(z, masks, weights).value,
        lambda z: literal.mask_loss(z, masks),
        smooth(scale=4),
    )


@pytest.mark.parametrize("classes", [1, 2])
def test_partial_cross_entropy_also_with_one_class(classes):
    scribbles = strokes().clamp(max=classes)
    assert_same(
        lambda z: partial_cross_entropy(z, scribbles).value,
        lambda z: literal.partial_cross_entropy(z, scribbles),
        smooth(scale=4),
    )


@pytest.mark.parametrize(
    ("radius", "form", "size"), [(5, "code", (20, 24)), (2, "paper", (20, 24)), (5, "code", (4, 5))]
)
def test_context_affinity(radius, form, size):
    images = smooth(3, 0.1, size)
    assert_same(
        lambda p: context_affinity(p, images, radius, form).value,
        lambda p: literal.context_affinity(p, images, radius, form),
        torch.rand(2, 1, *size, dtype=torch.float64),
    )


@pytest.mark.parametrize("channels", ["code", "paper"])
def test_semantic_significance(channels):
    scribbles, evidence, kernel = strokes(), smooth(24, 0.3, (12, 16)), torch.randn(1, 24, 3, 3, dtype=torch.float64)
    assert_same(
        lambda z: semantic_significance(z.sigmoid(), scribbles, contributions(evidence, kernel), channels).value,
        lambda z: literal.semantic_significance(z.sigmoid(), scribbles, evidence, kernel, channels),
        smooth(scale=30),
    )


@pytest.mark.parametrize("settings", [(0.3, 0.85), (0, 0.15)])
def test_cross_view(settings):
    assert_same(
        lambda a, b: cross_view(a, b, *settings).value,
        lambda a, b: literal.cross_view(a, b, *settings),
        smooth(scale=3).sigmoid(),
        smooth(scale=3).sigmoid(),
    )


def test_inside_view():
    assert_same(lambda z: inside_view(z).value, literal.inside_view, smooth(scale=4))


def test_losses_with_nothing_to_count_are_zero():
    unsure, blank = torch.zeros(1, 1, 32, 32), torch.zeros(1, 1, 32, 32, dtype=torch.uint8)
    assert inside_view(unsure).value == partial_cross_entropy(unsure, blank).value == 0
    assert semantic_significance(unsure.sigmoid(), blank, torch.ones(1, 20, 8, 8)).value == 0


def test_feature_affinity_prefers_a_cut_between_unlike_places():
    left = (torch.arange(8) < 4).float().expand(1, 1, 8, 8)
    features = torch.cat([left, 1 - left], dim=1)
    assert feature_affinity(left, features).value < 0.01 < 0.4 < feature_affinity(left.transpose(2, 3), features).value


def test_the_background_prior_presses_harder_on_a_small_mask_and_spares_object_strokes():
    logits = torch.full((2, 1, 20, 20), -9.0)
    logits[0, :, :10], logits[1, :, :1] = 2, 2
    scribbles = torch.zeros(2, 1, 20, 20, dtype=torch.uint8)
    scribbles[..., 0, 0] = 1
    (slope,) = torch.autograd.grad(background_prior(logits.requires_grad_(), scribbles).value, logits)
    assert slope[1, 0, 0, 1] > slope[0, 0, 0, 1] > 0 and not slope[..., 0, 0].any()


def test_ramp():
    assert [ramp(epoch, 150, 60 / 150) for epoch in (59, 60, 105, 150)] == [0, math.exp(-5), math.exp(-1.25), 1]


def test_transforms():
    maps, random = torch.rand(1, 1, 320, 320) + 1, np.random.default_rng(0)
    assert any(
        draw_transform(["flip"], False, random)(maps).equal(maps.flip(axis)) for axis in (2, 3) for _ in range(9)
    )
    assert draw_transform(["translation"], False, random)(maps).count_nonzero() == (320 - 48) ** 2
    crop = draw_transform(["crop"], False, random)
    columns = crop(torch.arange(320.0).expand(1, 1, 320, 320))
    assert columns.max() - columns.min() == 223 and crop(maps).equal(crop(maps))
