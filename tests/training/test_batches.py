import numpy as np
import pytest

from crypsis.models.preprocessing import Shape
from crypsis.models.registry import NAMED
from crypsis.training.augment import Others, augment
from crypsis.training.batches import epoch_share, plan
from crypsis.training.crops import close_up
from crypsis.training.scene import Scene
from crypsis.training.settings import Augment, read_choices, resolve_settings
from crypsis.training.sizing import with_final_size
from tests.helpers import scene


def test_each_epoch_takes_every_labelled_photo_and_a_new_share_of_the_others():
    kinds = dict(enumerate(["mask", "scribble", "empty", "present"] * 100))
    settings = resolve_settings(None, {"presence_share": 0.4, "frozen.epochs": 0, "tuned.epochs": 2})
    steps = plan(settings, {index: epoch_share(settings, "photo", kind) for index, kind in kinds.items()}, 448, 1)
    first, second = ({i for step in steps if step.epoch == epoch for i in step.indices} for epoch in (1, 2))
    labelled = {index for index in kinds if index % 4 < 2}
    assert labelled < first and labelled < second and first != second
    assert 60 < len(first - labelled) < 100


def test_favoured_photos_are_in_every_epoch():
    settings = resolve_settings(None, {"favour": "mine/*", "other_share": 0.5})
    photos = [("mine/a", "mask"), ("theirs/a", "scribble"), ("theirs/b", "empty")]
    assert [epoch_share(settings, *photo) for photo in photos] == [1, 0.5, 1]


@pytest.mark.parametrize("processes", [1, 2])
def test_no_epoch_is_empty(processes):
    settings = resolve_settings(None, {"frozen.epochs": 0, "tuned.epochs": 20})
    steps = plan(settings, dict.fromkeys(range(3), 0.05), 448, processes)
    assert [step.epoch for step in steps] == list(range(1, 21)) and min(len(s.indices) for s in steps) == processes


@pytest.mark.parametrize(
    ("overrides", "size", "expected"),
    [
        ({}, None, [224, 336]),
        ({}, 448, [224, 336, 448]),
        ({}, 280, [224, 280]),
        ({"tuned.epochs": 1}, 504, [224, 504]),
        ({"tuned.epochs": 0}, 672, [224, 672]),
        ({"tuned.sizes": [280]}, 672, [224, 280]),
        ({"model": "crnet"}, 672, [672]),
    ],
)
def test_training_ends_at_a_chosen_size_unless_it_is_given_sizes(overrides, size, expected):
    overrides = overrides | {"size": size}
    settings = with_final_size(resolve_settings(None, overrides), read_choices(None, overrides))
    sizes = [step.size for step in plan(settings, dict.fromkeys(range(40), 1), size or 448, 1)]
    assert list(dict.fromkeys(sizes)) == expected


def test_a_turned_photo_keeps_its_label():
    _, mask = scene(0)
    label, preprocessing = mask * np.uint8(255), NAMED["lynx-small"].preprocessing
    upright = Scene(np.dstack([label] * 3), label, "mask").resized(preprocessing, Shape(56, 56))
    turned = augment(upright, Augment(turn=1), preprocessing, Shape(56, 56), np.random.default_rng(0), Others())
    assert (turned.rgb[..., 0] == turned.label).all() and (turned.label != upright.label).any()


def test_close_ups_often_cut_the_object_and_never_lose_it():
    rgb, mask = scene(0)
    crops = [close_up(Scene(rgb, mask * np.uint8(255), "mask"), np.random.default_rng(seed)) for seed in range(50)]
    shares = np.array([crop.object_pixels.sum() / mask.sum() for crop in crops])
    assert shares.min() > 0.3 and (shares < 0.9).mean() > 0.5
