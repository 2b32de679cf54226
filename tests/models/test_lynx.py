import copy
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import crypsis
from crypsis.models import modelfile
from crypsis.models.card import locate, read_card
from crypsis.models.quantisation import Rounding, measuring_ranges, quantise
from tests.helpers import cat, cat_in_grass, iou, small_card

FORMAT_1 = np.load(Path(__file__).parent / "reference/lynx_format_1.npz")


@pytest.fixture(scope="module")
def format_1_file(tmp_path_factory):
    """The header, keys and shapes that version 0.1.0 wrote, with values drawn from each key."""
    tensors = {}
    for key, shape in json.loads(FORMAT_1["shapes"].item()).items():
        values = np.random.default_rng(zlib.crc32(key.encode())).random(shape) * 2 - 1
        tensors[key] = (values * (2 / np.sqrt(np.prod(shape[1:])) if len(shape) > 1 else 0.2)).astype(np.float16)
    path = tmp_path_factory.mktemp("old") / "model.safetensors"
    save_file(tensors, path, {"crypsis": FORMAT_1["header"].item()})
    return path


def test_a_format_1_file_gives_what_version_0_1_gave(format_1_file):
    found = crypsis.load(format_1_file, precision="fp32").predict(cat()[::5, ::5].copy())
    np.testing.assert_allclose(found.logits, FORMAT_1["logits"], atol=2e-3)
    assert found.score == pytest.approx(FORMAT_1["score"], abs=1e-3)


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
        modelfile.save(tmp_path / "m", network, replace(card, bias=bias, second_look=False))
        maps.append(crypsis.load(tmp_path / "m", backend="torch", precision="fp32").predict(cat()).logits)
    np.testing.assert_allclose(maps[1], maps[0] - 1, atol=1e-4)


def test_int8_attention_stays_close_to_floating_point():
    network, card = modelfile.build(small_card("lynx-small"), pretrained=True)
    network.prepare_for_inference(112)
    images = torch.tensor(card.preprocessing.normalised(cat()[:224:2, 100:324:2]))[None]
    with measuring_ranges(network) as ranges:
        expected = network.encode(images)[-2]
    rounded = copy.deepcopy(network)
    quantise(rounded, {name: bounds for name, bounds in ranges.items() if name.endswith("_norm")}, 8)
    assert sum(isinstance(block.attn.q_norm, Rounding) for block in rounded.encoder.blocks) >= 10
    assert 0 < (rounded.encode(images)[-2] - expected).norm() / expected.norm() < 0.03


@pytest.mark.parametrize("encoder", ["vit_small_patch16_224", "vit_small_patch16_dinov3"])
def test_int8_leaves_the_attention_alike_without_a_bias_and_with_rotary_positions(encoder):
    torch.manual_seed(0)
    network, _ = modelfile.build(replace(small_card("lynx-small"), encoder=encoder), pretrained=False)
    network.prepare_for_inference(64)
    for block in network.encoder.blocks:
        block.attn.qkv.bias = None
        block.attn.qkv.weight *= 3  # untrained attention would be flat
    outputs = []
    network.encoder.blocks[0].attn.register_forward_hook(lambda _, __, output: outputs.append(output))
    images = torch.randn(2, 3, 64, 64)
    with measuring_ranges(network) as ranges:
        network.encode(images)
    quantise(network, ranges, 8)
    network.encode(images)
    assert 0 < (outputs[1] - outputs[0]).norm() / outputs[0].norm() < 0.05


@pytest.mark.parametrize("name", ["lynx-small", "lynx-base"])
def test_shipped_models_are_small_and_non_commercial_and_find_an_animal(name):
    assert locate(name).stat().st_size < 15e6 and "non-commercial" in read_card(locate(name)).licence
    rgb, mask = cat_in_grass()
    assert iou(crypsis.load(name).predict(rgb).mask, mask) > 0.8
