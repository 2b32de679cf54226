import numpy as np
import pytest

import crypsis
from crypsis.annotation.simulate import simulate_scribbles
from tests.helpers import cat_in_grass, grass, iou


def test_without_strokes_it_is_the_prediction(detector):
    rgb, mask = cat_in_grass()
    assert (detector.edit(rgb).update(np.zeros(mask.shape, np.uint8)).prob == detector.predict(rgb).prob).all()


def test_strokes_are_obeyed_whatever_they_say(detector):
    rgb, mask = cat_in_grass()
    scribbles = np.random.default_rng(0).integers(0, 3, mask.shape, np.uint8)
    found = detector.edit(rgb).update(scribbles)
    assert found.mask[scribbles == 1].all() and not found.mask[scribbles == 2].any()


def test_a_stroke_removes_a_whole_object(detector):
    rgb, mask = cat_in_grass()
    strokes = 2 * (simulate_scribbles(mask, np.random.default_rng(0)) == 1).astype(np.uint8)
    assert detector.edit(rgb).update(strokes).mask.sum() < 0.3 * mask.sum()


def test_it_works_where_the_model_saw_nothing(detector):
    rgb, mask = grass(), np.zeros((384, 512), bool)
    mask[:, :200] = True
    rgb[mask] = rgb[mask][:, ::-1] // 2
    assert not detector.predict(rgb).mask.any()
    assert iou(detector.edit(rgb).update(simulate_scribbles(mask, np.random.default_rng(0))).mask, mask) > 0.6


@pytest.mark.parametrize("scribbles", [np.zeros((5, 5), np.uint8), np.full((384, 512), 255, np.uint8)])
def test_bad_scribbles_are_refused(detector, scribbles):
    with pytest.raises(crypsis.CrypsisError, match="scribbles"):
        detector.edit(grass()).update(scribbles)
