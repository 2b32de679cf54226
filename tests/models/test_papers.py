"""HitNet and CRNet against the outputs of their authors' code, and their switches."""

import csv
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image

import crypsis
from crypsis.common.errors import CrypsisError
from crypsis.models import modelfile
from crypsis.models.importers import import_checkpoint
from tests.helpers import cat, small_card

REFERENCE = Path(__file__).parent / "reference"


def synthetic(name, key, shape):
    u, crnet = 2 * np.random.default_rng(zlib.crc32(key.encode())).random(shape) - 1, name == "crnet"
    if key.endswith("running_var"):
        return 1 + 0.25 * u
    if key.endswith(("running_mean", "bias")):
        return 0.1 * u + 0.25 * (crnet and key.endswith("bias") and not key.startswith(("bkbone.", "head.")))
    if len(shape) >= 2:
        return (1.25 if crnet else -2 if key.startswith("SAM.") else 1) * np.sqrt(3 / np.prod(shape[1:])) * u
    if key.endswith(".body.1.weight"):
        return np.full(shape, 0.2)
    return (1 + 0.1 * u) * (0.25 if key.endswith(".bn3.weight") else 1)


@pytest.fixture(scope="module", params=["hitnet", "crnet"])
def imported(request, tmp_path_factory):
    name, folder, state = request.param, tmp_path_factory.mktemp("import"), {}
    for key, shape, *_ in list(csv.reader((REFERENCE / f"{name}_keys.tsv").open(), delimiter="\t"))[1:]:
        value = 0 if shape == "scalar" else synthetic(name, key, list(map(int, shape.split("x")))).astype(np.float32)
        state[key] = torch.tensor(value)
    torch.save(state, folder / "authors.pth")
    import_checkpoint(folder / "authors.pth", folder / "model.safetensors")
    return name, folder / "model.safetensors"


@torch.no_grad()
def test_parity_with_the_authors_code(imported):
    name, path = imported
    network, arrays = modelfile.load(path)[0], np.load(REFERENCE / f"{name}_parity.npz")
    assert sum(p.numel() for p in network.parameters()) == {"hitnet": 25_726_085, "crnet": 32_277_445}[name]
    first, rest = ("fused", "iter") if name == "hitnet" else ("main", "aux")
    maps = network(torch.from_numpy(arrays["input"])).maps
    for key, logits in zip([first, *(f"{rest}{n}" for n in range(1, 5))], maps, strict=True):
        np.testing.assert_allclose(F.interpolate(logits, 128, mode="bilinear"), arrays[key], atol=1e-4, rtol=0)


@torch.no_grad()
def test_predict_follows_the_papers_processing(imported):
    name, path = imported
    mean, std = (torch.tensor(v)[:, None, None] for v in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)))
    network = modelfile.load(path)[0]
    if name == "hitnet":
        image = torch.tensor(np.array(Image.fromarray(cat()).resize((704, 704), Image.Resampling.BILINEAR)))
        maps = network((image.permute(2, 0, 1)[None] / 255 - mean) / std).maps
        logits = F.interpolate(maps[0] + maps[4], 704, mode="bilinear")
    else:
        image = (torch.tensor(cat()).permute(2, 0, 1)[None] - 256 * mean) / (256 * std)
        logits = network(F.interpolate(image, 320, mode="bilinear")).maps[0]
    expected = F.interpolate(logits, (300, 451), mode="bilinear").sigmoid()[0, 0]
    found = crypsis.load(path, backend="onnxruntime", precision="fp32").predict(cat())
    np.testing.assert_allclose(found.prob, expected, atol=1e-4)


@pytest.mark.parametrize("iterations", [1, 2, 6])
def test_the_graphs_iterate_as_often_as_asked(tmp_path, iterations):
    modelfile.save(tmp_path / "m", *modelfile.build(small_card("hitnet"), False))
    expected, found = (
        crypsis.load(tmp_path / "m", backend=backend, precision="fp32", iterations=iterations).predict(cat())
        for backend in ("torch", "openvino")
    )
    assert len(found.iterations) == iterations
    np.testing.assert_allclose(found.iterations, expected.iterations, atol=1e-4)
    np.testing.assert_allclose(found.logits, expected.logits, atol=1e-4)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_other_checkpoints_are_refused_and_nothing_in_them_runs(tmp_path):
    foreign = [
        ({"fc.weight": torch.ones(1)}, "(?s)neither.*fc.weight"),
        ({"out_CFM.weight": torch.ones(1), "extra": torch.ones(1)}, "(?s)looks like hitnet.*extra is unknown"),
        ({"x": Payload(tmp_path / "ran")}, "nothing in it was run"),
    ]
    for content, message in foreign:
        torch.save(content, tmp_path / "a.pth")
        with pytest.raises(CrypsisError, match=message):
            import_checkpoint(tmp_path / "a.pth", tmp_path / "m.safetensors")
    assert [path.name for path in tmp_path.iterdir()] == ["a.pth"]


SWITCHES = {
    "hitnet": {"iterations": 2, "block": "paper", "feedback_input": "encoder", "first_feedback": "zero"}
    | {"final_map": "fused", "stages": "plain", "fusion": "sum", "feedback_block": False, "multi_fusion": False},
    "crnet": {"lcc": False, "lsr": False, "age": False},
}


@pytest.mark.parametrize("name", SWITCHES)
@torch.no_grad()
def test_each_switch_changes_the_result(name):
    base, images = modelfile.build(small_card(name), False)[0].eval(), torch.randn(1, 3, 64, 64)
    for key, value in SWITCHES[name].items():
        other = modelfile.build(small_card(name, **{key: value}), False)[0].eval()
        shapes = {key: tensor.shape for key, tensor in other.state_dict().items()}
        other.load_state_dict({k: v for k, v in base.state_dict().items() if shapes.get(k) == v.shape}, strict=False)
        assert not other(images).logits.equal(base(images).logits), key


def test_iteration_weights():
    tied, untied = (modelfile.build(small_card("hitnet", tie=tie), False)[0].map_weights for tie in (True, False))
    assert tied == pytest.approx([1, 0.2, 0.4, 0.6, 0.8]) and untied == [1, 0, 0, 0, 0.8]


@pytest.mark.parametrize("name", ["hitnet", "crnet"])
def test_any_encoder_with_four_scales_fits(name):
    for encoder in ("res2net50_26w_4s", "mobilenetv3_small_050", "convnext_atto"):
        network = modelfile.build(replace(small_card(name), encoder=encoder), False)[0]
        assert network(torch.randn(2, 3, 64, 64)).logits.isfinite().all()
    for encoder, message in (("vit_tiny_patch16_224", "four scales"), ("nonesuch", "no encoder named")):
        with pytest.raises(CrypsisError, match=message):
            modelfile.build(replace(small_card(name), encoder=encoder), False)
