import cv2
import numpy as np
import py_sod_metrics as oracle
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from crypsis.evaluation.metrics import score_map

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


@pytest.mark.parametrize("place", [np.s_[-1, 2:6], np.s_[2:6, -1], np.s_[-1, -1]])
def test_an_object_in_the_last_row_or_column_has_an_s_measure(place):
    mask = np.zeros((9, 9), bool)
    mask[place] = True
    assert score_map(mask.astype(np.uint8) * 255, mask).single["s_measure"] == pytest.approx(1)
