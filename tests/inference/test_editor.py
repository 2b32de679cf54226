import cv2
import numpy as np
import pytest

import crypsis
from crypsis.annotation.simulate import simulate_scribbles
from crypsis.inference.regions import Box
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


def test_a_click_beside_all_objects_gets_a_close_look(detector):
    rgb, mask = cat_in_grass()
    click = cv2.circle(np.zeros(mask.shape, np.uint8), np.argwhere(mask).mean(axis=0)[::-1].astype(int), 2, 1, -1)
    assert iou(detector.edit(rgb).update(click, start=np.zeros_like(mask)).mask, mask) > 0.8


def test_a_box_outlines_its_object_anew_and_leaves_the_others(detector):
    rgb, mask = cat_in_grass()
    box, other, start = Box.around(mask), np.s_[:10, :10], np.zeros_like(mask)
    start[box.grown(12, 12).window] = start[other] = True
    found = detector.edit(rgb).update(start=start, boxes=[box])
    assert found.mask[other].all() and len(found.objects) == 2 and iou(found.mask, mask) > 0.85


@pytest.mark.parametrize("box", [(600, 0, 700, 50), (9, 9, 3, 3), (1, 2, 3), (0, 0, np.nan, 5), 7])
def test_a_bad_box_is_refused(detector, box):
    with pytest.raises(crypsis.CrypsisError, match="a box is"):
        detector.edit(grass()).update(boxes=[box])


@pytest.mark.parametrize("scribbles", [np.zeros((5, 5), np.uint8), np.full((384, 512), 255, np.uint8)])
def test_bad_scribbles_are_refused(detector, scribbles):
    with pytest.raises(crypsis.CrypsisError, match="scribbles"):
        detector.edit(grass()).update(scribbles)
