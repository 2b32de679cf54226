from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco

from crypsis.inference.detector import Detector
from crypsis.inference.found import Found, decode_masks
from crypsis.models.search_rules import EFFORTS, ObjectRules
from tests.helpers import cat, cat_in_grass, grass, iou, save


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_small_animal_is_found_at_every_effort(detector, effort):
    rgb, mask = cat_in_grass()
    found = detector.with_effort(effort).predict(rgb)
    assert len(found.objects) == 1
    assert (found.prob.dtype, found.mask.dtype) == (np.float32, bool)
    assert found.score > 0.5 and iou(found.mask, mask) > 0.8


def test_an_empty_scene_is_blank(detector):
    found = detector.predict(grass())
    assert found.score < 0.5 and not found.mask.any() and not found.objects


def test_a_path_an_image_and_an_array_agree(detector, tmp_path):
    results = [
        detector.predict(source).prob for source in (save(tmp_path / "a.png", cat()), Image.fromarray(cat()), cat())
    ]
    assert (results[0] == results[1]).all() and (results[0] == results[2]).all()


@pytest.mark.parametrize("size", [(1, 1), (4000, 200), (2, 900)])
def test_odd_shapes(detector, size):
    assert detector.predict(grass(*size)).mask.shape == size[::-1]


@pytest.mark.parametrize(
    "change",
    [{"threshold": 1.0}, {"objects": ObjectRules(constant=-99)}, {"search": None}, {"margin": 1}, {"share": 0.1}],
)
def test_the_card_holds_the_constants_of_the_search_and_the_score(detector, change):
    rgb, card = cat_in_grass()[0], detector.card
    card = replace(card, **change if hasattr(card, *change) else {"search": replace(card.search, **change)})
    usual, changed = detector.predict(rgb), Detector(detector.runtime, card).predict(rgb)
    assert usual.score != changed.score or (usual.mask != changed.mask).any()


def test_camera_trap_frames(detector, research_data):
    for path in (research_data / "camera-trap").iterdir():
        assert bool(detector.predict(path).objects) != path.name.startswith("blank"), path.name


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_objects_are_the_mask_in_coco_rle(mask):
    found = Found.from_logits(np.where(mask, 3, -3).astype(np.float32), 0.9, 0.5)
    assert (decode_masks([part.mask for part in found.objects], *mask.shape[::-1]) == mask).all()
    for part in found.objects:
        assert coco.encode(coco.decode(part.mask))["counts"].decode() == part.mask["counts"]
        x, y, width, height = coco.toBbox(part.mask)
        assert (part.box, part.area) == ((x, y, x + width, y + height), coco.area(part.mask))


def test_the_threshold_blanks_the_mask_but_not_the_map():
    found = Found.from_logits(np.ones((2, 2), np.float32), 0.4, 0.5)
    assert not found.mask.any() and not found.objects and len(found.candidates) == 1 and found.prob.min() > 0.7
