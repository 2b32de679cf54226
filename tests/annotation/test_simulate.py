import numpy as np
import pytest

from crypsis.annotation.simulate import simulate_scribbles
from crypsis.data.datasets import read_dataset
from tests.helpers import crypsis_run, make_dataset, scene


@pytest.mark.parametrize("mask", [scene(0)[1], np.eye(30, dtype=bool), np.ones((4, 4), bool), np.zeros((9, 9), bool)])
def test_simulated_strokes_lie_on_their_class(mask):
    scribbles = simulate_scribbles(mask, np.random.default_rng(0))
    assert mask[scribbles == 1].all() and not mask[scribbles == 2].any()
    assert ((scribbles == 1).any(), (scribbles == 2).any()) == (mask.any(), not mask.all())


def test_a_large_mask_gets_strokes_like_a_small_one():
    shares = []
    for scale in (1, 6):
        mask = scene(0, 500, 400)[1].repeat(scale, 0).repeat(scale, 1)
        scribbles = simulate_scribbles(mask, np.random.default_rng(0))
        assert mask[scribbles == 1].all() and not mask[scribbles == 2].any()
        shares.append([(scribbles == label).mean() for label in (1, 2)])
    np.testing.assert_allclose(*shares, rtol=0.5)


def test_the_scribble_command_never_replaces_files(tmp_path):
    make_dataset(tmp_path, 2)
    crypsis_run("scribble", tmp_path / "masks", "-o", tmp_path / "scribbles")
    assert len(read_dataset(tmp_path, "scribbles").examples) == 2
    crypsis_run("scribble", tmp_path / "masks", "-o", tmp_path / "masks", status=2)
