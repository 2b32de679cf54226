import json
import zlib
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import crypsis
from crypsis.common.files import file_hash
from crypsis.inference.export import export
from crypsis.models import modelfile
from crypsis.models.card import model_identity, read_card
from crypsis.models.registry import locate
from tests.helpers import cat, cat_in_grass, iou


def old_file(version, folder):
    """The header, keys and shapes that a release wrote, with values drawn from each key; and what it predicted."""
    stored, tensors = np.load(Path(__file__).parent / f"reference/lynx_format_{version}.npz"), {}
    for key, shape in json.loads(stored["shapes"].item()).items():
        values = np.random.default_rng(zlib.crc32(key.encode())).random(shape) * 2 - 1
        tensors[key] = (values * (2 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.2)).astype(np.float16)
    save_file(tensors, folder / "model.safetensors", {"crypsis": stored["header"].item()})
    return folder / "model.safetensors", stored


@pytest.fixture(scope="module")
def format_1_file(tmp_path_factory):
    return old_file(1, tmp_path_factory.mktemp("old"))[0]


def two_looks(detector, rgb):
    """The search of those releases, on a photo in which their mask reaches every edge."""
    first, mirrored = detector.glance(rgb).logits, detector.glance(rgb[:, ::-1].copy()).logits
    return cv2.resize(0.3 * first + 0.7 * mirrored[:, ::-1], rgb.shape[1::-1])


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_an_earlier_format_gives_what_its_release_gave_and_is_left_alone(version, tmp_path):
    path, expected = old_file(version, tmp_path)
    before, rgb = file_hash(path), cat()[::5, ::5].copy()
    export(path, converted := tmp_path / "new/model.safetensors")
    for model in (path, converted):
        detector = crypsis.load(model, backend="onnxruntime", precision="fp32")
        np.testing.assert_allclose(two_looks(detector, rgb), expected["logits"], atol=5e-3)
        assert detector.predict(rgb).mask.shape == expected["logits"].shape
    assert file_hash(path) == model_identity(path) == model_identity(converted) == before
    assert read_card(converted).graphs and {file.name for file in tmp_path.iterdir()} == {path.name, "new"}


def test_a_tracer_added_to_trained_weights_changes_nothing_until_it_is_trained(format_1_file):
    images = torch.randn(1, 3, 56, 56)
    plain, grown = (modelfile.load(format_1_file, options)[0] for options in ({}, {"tracer": True}))
    assert grown.tracer and not plain.tracer
    assert grown(images).logits.equal(plain(images).logits)


@pytest.mark.parametrize("options", [{"rank": 8}, {"adapted_blocks": 4}, {"adapted_blocks": 12}])
def test_options_that_do_not_fit_the_weights_are_refused(format_1_file, options):
    with pytest.raises(crypsis.CrypsisError, match="--scratch"):
        modelfile.load(format_1_file, options)


def test_the_bias_shifts_the_logits(format_1_file, tmp_path):
    network, card, _ = modelfile.load(format_1_file)
    maps = []
    for bias in (0, -1):
        modelfile.save(tmp_path / "m", network, replace(card, bias=bias, search=None))
        maps.append(crypsis.load(tmp_path / "m", backend="onnxruntime", precision="fp32").predict(cat()).logits)
    np.testing.assert_allclose(maps[1], maps[0] - 1, atol=1e-4)


def test_the_large_model_ships_with_its_graphs_and_without_its_encoder():
    """It is not run, as its encoder takes 1.2 GB."""
    card = read_card(locate("lynx-large"))
    assert locate("lynx-large").stat().st_size < 25e6 and "non-commercial" in card.licence
    assert card.graphs and card.int8 and card.hub.sha256 and card.search.efforts["standard"].close == 504


@pytest.mark.parametrize("name", ["lynx-small", "lynx-base"])
def test_shipped_models_are_small_and_non_commercial_and_find_an_animal(name):
    assert locate(name).stat().st_size < 15e6 and "non-commercial" in read_card(locate(name)).licence
    rgb, mask = cat_in_grass()
    found, expected = (
        crypsis.load(name, backend=backend, precision="fp32").predict(rgb) for backend in ("onnxruntime", "torch")
    )
    assert iou(found.mask, mask) > 0.8
    np.testing.assert_allclose(found.prob, expected.prob, atol=1e-3, err_msg="the shipped graphs are outdated")
