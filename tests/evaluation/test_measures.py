"""The measures, on made-up targets whose values are known."""

from dataclasses import astuple

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.color import deltaE_cie76, rgb2lab

from crypsis.evaluation.measures.camouflage import Camouflage, measure_camouflage
from crypsis.evaluation.measures.pattern import SIZES, pattern_energies
from crypsis.evaluation.measures.shape import measure_shape

Y, X = np.mgrid[:240, :240]
DISC = np.hypot(X - 120, Y - 120) <= 35


def bar(length, width, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, y = X - 119.5, Y - 119.5
    return (abs(x * cos + y * sin) < length / 2) & (abs(y * cos - x * sin) < width / 2)


def photo(mask, inside, outside):
    """Each of the two is a grey level, a colour or a grey picture."""
    layers = (np.asarray(layer)[..., None] if np.ndim(layer) == 2 else layer for layer in (inside, outside))
    return np.broadcast_to(np.where(mask[..., None], *layers), (*mask.shape, 3)).astype(np.uint8, "C")


def measure(rgb, mask, occupied=None):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    inside = mask[top : top + height, left : left + width]
    return measure_camouflage(rgb, left, top, inside, mask if occupied is None else occupied)


def stripes(period, along=X):
    return 128 + 60 * np.sin(2 * np.pi * along / period)


@pytest.mark.parametrize("degrees", [0, 17, 45, 90])
def test_a_bar_has_its_size_at_any_angle(degrees):
    assert astuple(measure_shape(bar(200, 80, degrees))) == pytest.approx((16000, 200, 80, 560), rel=0.02)


def test_exact_sizes_and_millimetres():
    assert astuple(measure_shape(bar(200, 80, 0))) == (16000, 200, 80, 560)
    assert astuple(measure_shape(bar(200, 80, 0)).scaled(10)) == (160, 20, 8, 56)
    assert astuple(measure_shape(np.ones((1, 1), bool))) == (1, 1, 1, 4)
    assert measure_shape(np.hypot(X - 120, Y - 120) <= 100).perimeter == pytest.approx(200 * np.pi, rel=0.01)


@pytest.mark.parametrize("zoom", [1, 7])
@pytest.mark.parametrize("colours", [((200, 30, 30), (90, 200, 40)), ((3, 5, 9), (250, 250, 245)), ((90,) * 3,) * 2])
def test_flat_colours_have_their_cie_distance_and_no_pattern(colours, zoom):
    mask = DISC.repeat(zoom, axis=0).repeat(zoom, axis=1)
    found, (inside, outside) = measure(photo(mask, *colours), mask), rgb2lab(np.array(colours, np.uint8))
    assert found.colour_distance == pytest.approx(deltaE_cie76(inside, outside), abs=0.05)
    assert found.luminance_distance == pytest.approx(abs(inside[0] - outside[0]), abs=0.05)
    assert found.contrast_index == pytest.approx(abs(np.subtract(*colours) @ (0.299, 0.587, 0.114)), abs=0.01)
    assert found.pattern_distance < 0.01 and found.edge_disruption < 0.06


def test_neither_other_objects_nor_the_far_background_are_surroundings():
    rgb, other = photo(DISC, 100, 100), (X > 160) & (X < 180)
    rgb[other | (Y < 15)] = 255
    assert measure(rgb, DISC, DISC | other).colour_distance < 1e-6 < 1 < measure(rgb, DISC).colour_distance


@pytest.mark.parametrize("period", [6, 12, 30])
def test_a_gratings_energy_is_that_of_imagejs_bandpass_filter(period):
    grating = np.cos(2 * np.pi * (X + 0.5) / period).astype(np.float32)
    lowpass = np.exp(-((2 * np.array(SIZES) / period) ** 2))
    assert pattern_energies(grating, X >= 0) == pytest.approx(lowpass * (1 - lowpass) / np.sqrt(2), abs=0.002)


def test_pattern_distance_sees_the_size_of_markings_and_not_their_direction():
    same, turned, finer = (
        measure(photo(DISC, inside, stripes(16)), DISC).pattern_distance
        for inside in (stripes(16), stripes(16, Y), stripes(5))
    )
    assert max(same, turned) < 0.1 * finer


def test_gabrat_is_high_where_markings_cross_the_outline():
    spokes = stripes(2 * np.pi / 22, np.arctan2(Y - 120, X - 120))
    rings = stripes(10, np.hypot(X - 120, Y - 120) - 35)
    noise = np.random.default_rng(0).uniform(0, 255, X.shape)
    values = [measure(photo(DISC, layer, layer), DISC).edge_disruption for layer in (rings, noise, spokes)]
    assert values == pytest.approx([0, 0.5, 1], abs=0.15)


def test_the_photos_border_is_no_outline():
    cut = X < 20
    assert measure(photo(cut, 200, 50), cut).edge_disruption < 0.01
    assert measure(photo(cut, 200, 50), X >= 0) == Camouflage()


def test_the_resolution_hardly_matters():
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 30, 3), np.uint8), (240, 240))
    mask = bar(130, 90, 20)
    rgb = np.where(mask[..., None], texture // 2, texture)
    large = [layer.repeat(5, axis=0).repeat(5, axis=1) for layer in (rgb, mask)]
    assert astuple(measure(*large)) == pytest.approx(astuple(measure(rgb, mask)), rel=0.05)


@settings(max_examples=60)
@given(arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 6))).filter(np.any), st.sampled_from([1, 3, 70]))
def test_any_mask_gives_finite_values(mask, zoom):
    mask = mask.repeat(zoom, axis=0).repeat(zoom, axis=1)
    rgb = np.random.default_rng(0).integers(0, 255, (*mask.shape, 3), np.uint8)
    shape = measure_shape(mask)
    assert shape.area <= shape.length * shape.width + 0.1 and shape.width <= shape.length
    assert all(value is None or 0 <= value < 300 for value in astuple(measure(rgb, mask)))
