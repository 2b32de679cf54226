"""What training shows the network, and how the scores are fitted afterwards."""

from dataclasses import fields

import numpy as np
import pytest

from crypsis.inference.objects import Evidence
from crypsis.models.preprocessing import Preprocessing, Shape
from crypsis.models.search_rules import ObjectRules, Term
from crypsis.training.augment import Others, augment
from crypsis.training.batches import plan
from crypsis.training.calibration import Trial, fitted, try_scene, with_recall
from crypsis.training.scene import Scene
from crypsis.training.settings import Augment, resolve_settings
from crypsis.training.teaching import mask_from_boxes
from tests.helpers import iou, scene
from tests.inference.test_search import discs, toy


def white_object(random):
    label = scene(int(random.integers(99)))[1] * np.uint8(255)
    return Scene(np.dstack([label] * 3), label, "mask")


def test_a_patchwork_keeps_each_label_on_its_object():
    others, shares = Others(None, white_object), []
    for seed in range(20):
        random = np.random.default_rng(seed)
        view = augment(
            white_object(random),
            Augment(patchwork=1, turn=0.5),
            Preprocessing(56, "area"),
            Shape(84, 126),
            random,
            others,
        )
        assert view.label.shape == (84, 126) and (view.rgb[..., 0] == view.label).all()
        shares.append(view.object_pixels.mean())
    assert 0 < shares.count(0) < 10 and np.median(shares) < 0.7 * white_object(random).object_pixels.mean()


@pytest.mark.parametrize("chances", [Augment(tilt=1), Augment(second_object=1)])
def test_a_tilt_or_a_second_object_keeps_the_label_on_the_objects(chances):
    changed = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        before = white_object(random)
        view = augment(before, chances, Preprocessing(56, "area"), Shape(96, 120), random, Others(None, white_object))
        assert view.rgb[view.label == 0].max() < 128 and not (view.label[view.rgb[..., 0] == 255] < 128).any()
        changed += iou(view.object_pixels, before.object_pixels) < 0.97
    assert changed >= 5


def test_batches_hold_photos_of_like_shape_and_each_photo_once():
    settings = resolve_settings(None, {"keep_aspect": True, "frozen.epochs": 0, "tuned.epochs": 1})
    aspects = {index: (0.66, 1.5)[index % 2] for index in range(80)}
    steps = plan(settings, dict.fromkeys(range(90), 1), 448, 1, aspects)
    assert sorted(index for step in steps for index in step.indices) == list(range(90))
    assert sum(len({aspects[i] for i in step.indices if i in aspects}) > 1 for step in steps) <= 1


def test_a_box_becomes_a_mask_even_where_the_teacher_sees_nothing():
    rgb = discs(300, 200, (80, 100, 40))
    mask = mask_from_boxes(toy(), rgb, [(38, 58, 122, 142), (200, 50, 260, 110)])
    assert iou(mask[:, :150], rgb[:, :150, 0] > 0) > 0.9
    assert mask[80, 230] and 0.3 * 3600 < mask[:, 150:].sum() == mask[50:110, 200:260].sum() < 0.5 * 3600


def test_a_region_is_right_only_on_an_object():
    rgb = discs(900, 600, (200, 380, 130), (760, 120, 40))
    label = rgb[..., 0].copy()
    label[:, 500:] = 0
    trial = try_scene(toy(), Scene(rgb, label, "mask"))
    assert trial.occupied and trial.right == [True, False]


def trials(count):
    """The true logit is half the peak, less 1."""
    random, blank = np.random.default_rng(0), dict.fromkeys((field.name for field in fields(Evidence)), 0.0)
    peaks = random.normal(2, 4, count)
    rights = random.random(count) < 1 / (1 + np.exp(1 - peaks / 2))
    return [
        Trial(bool(right), [Evidence(**blank | {"peak": peak})], [bool(right)])
        for peak, right in zip(peaks, rights, strict=True)
    ]


def test_many_photos_calibrate_the_score_and_few_hardly_move_it():
    start = ObjectRules({"peak": Term(1)})
    many, few = fitted(start, trials(3000)), fitted(start, trials(4))
    assert (many.terms["peak"].weight, many.constant) == pytest.approx((0.5, -1), abs=0.12)
    assert few.terms["peak"].weight == pytest.approx(1, abs=0.2)


def test_recall_raises_the_scores_and_never_lowers_them():
    start, tried = ObjectRules({"peak": Term(1)}, constant=-5), trials(400)
    raised = with_recall(start, tried, 0.9)
    assert np.mean([trial.logit(raised) >= 0 for trial in tried if trial.occupied]) == pytest.approx(0.9, abs=0.01)
    assert with_recall(start, tried, 0.01) == start
