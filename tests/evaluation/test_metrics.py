import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from crypsis.evaluation.metrics import score_map

oracle = pytest.importorskip("py_sod_metrics", reason="see tests/oracles.txt")

pytestmark = pytest.mark.filterwarnings("ignore")


def expected(levels, mask, stretch):
    overlaps = {"iou": oracle.IOUHandler, "dice": oracle.DICEHandler}
    binary = oracle.FmeasureV2({key: kind(False, False, with_binary=True) for key, kind in overlaps.items()})
    results = {}
    for metric in (
        oracle.Smeasure(),
        oracle.WeightedFmeasure(),
        oracle.MAE(),
        oracle.Emeasure(),
        oracle.Fmeasure(),
        binary,
    ):
        metric.step(*((levels, mask.astype(np.uint8) * 255) if stretch else (levels / 255, mask)), normalize=stretch)
        results |= metric.get_results()
    single = {"s_measure": results["sm"], "weighted_f": results["wfm"], "mae": results["mae"]}
    single |= {"e_adaptive": results["em"]["adp"], "f_adaptive": results["fm"]["adp"]}
    curves = {"e": results["em"]["curve"], "f": results["fm"]["curve"], "precision": results["pr"]["p"]}
    return single | {key: results[key]["binary"] for key in overlaps}, curves | {"recall": results["pr"]["r"]}


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width = draw(st.integers(2, 60)), draw(st.sampled_from([2, 3, 17, 64, 400]))

    def field():
        cells = draw(st.sampled_from([2, 5, 60]))
        return cv2.resize(random.random((cells, cells)), (width, height))

    mask = field() > draw(st.sampled_from([-1, 0.3, 0.6, 0.85, 2]))
    if draw(st.booleans()):
        mask[:, width // 5 + 1 :] = False
    low, high = sorted(draw(st.tuples(*[st.sampled_from([0, 1, 77, 128, 255])] * 2)))
    shape = draw(st.sampled_from([field(), mask, field() > 0.5, (mask + field()) / 2, np.clip(4 * field() - 2, 0, 1)]))
    return (low + (high - low) * shape.astype(float)).astype(np.uint8), mask


@settings(max_examples=400)
@given(cases(), st.booleans())
def test_every_metric_equals_pysodmetrics(case, stretch):
    single, curves = expected(*case, stretch)
    assume(np.isfinite(single["s_measure"]))
    scores = score_map(*case, stretch)
    assert scores.single == pytest.approx(single, abs=1e-6)
    for key, curve in curves.items():
        np.testing.assert_allclose(scores.curves[key], curve, atol=1e-6)


@settings(max_examples=40, suppress_health_check=[HealthCheck.filter_too_much])
@given(cases(), st.booleans(), st.integers(0, 255))
def test_unlabelled_pixels_count_for_nothing(case, stretch, filling):
    """A strip of them changes no score, whatever the map says there."""
    levels, mask = case
    mask[:, -4:] = False  # weighted F blurs errors over 3 pixels, and pads the picture's edge with zeros
    assume(mask.any() and len(np.unique(levels)) > 8)
    wider = [np.pad(array, ((0, 0), (0, 5)), constant_values=value) for array, value in ((levels, filling), (mask, 0))]
    unlabelled = np.pad(np.zeros_like(mask), ((0, 0), (0, 5)), constant_values=True)
    without, with_strip = score_map(levels, mask, stretch), score_map(*wider, stretch, unlabelled)
    assert with_strip.single == pytest.approx(without.single, abs=1e-9)
    np.testing.assert_allclose(with_strip.curves["e"], without.curves["e"], atol=1e-9)


@pytest.mark.parametrize("place", [np.s_[-1, 2:6], np.s_[2:6, -1], np.s_[-1, -1]])
def test_an_object_in_the_last_row_or_column_has_an_s_measure(place):
    mask = np.zeros((9, 9), bool)
    mask[place] = True
    assert score_map(mask.astype(np.uint8) * 255, mask).single["s_measure"] == pytest.approx(1)
