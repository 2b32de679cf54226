import numpy as np

from crypsis.training.augment import close_up
from crypsis.training.batches import plan
from crypsis.training.corpus import Scene
from crypsis.training.settings import resolve_settings
from tests.helpers import scene


def test_each_epoch_takes_every_labelled_photo_and_a_new_share_of_the_others():
    kinds = dict(enumerate(["mask", "scribble", "empty", "present"] * 100))
    steps = plan(resolve_settings(None, {"presence_share": 0.4, "frozen.epochs": 0, "tuned.epochs": 2}), kinds, 448, 1)
    first, second = ({i for step in steps if step.epoch == epoch for i in step.indices} for epoch in (1, 2))
    labelled = {index for index in kinds if index % 4 < 2}
    assert labelled < first and labelled < second and first != second
    assert 60 < len(first - labelled) < 100


def test_close_ups_often_cut_the_object_and_never_lose_it():
    rgb, mask = scene(0)
    crops = [close_up(Scene(rgb, mask * np.uint8(255), "mask"), np.random.default_rng(seed)) for seed in range(50)]
    shares = np.array([crop.object_pixels.sum() / mask.sum() for crop in crops])
    assert shares.min() > 0.3 and (shares < 0.9).mean() > 0.5
