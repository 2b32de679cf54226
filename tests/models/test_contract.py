"""What every network has to do."""

import numpy as np
import pytest
import torch

import crypsis
from crypsis.inference.export import export
from crypsis.models import modelfile
from crypsis.models.card import read_card
from examples.onnx_predict import predict as plain_predict
from tests.helpers import cat, small_card


@pytest.fixture(scope="module", params=["lynx-small", "hitnet", "crnet"])
def built(request, tmp_path_factory):
    torch.manual_seed(0)
    options = {"tracer": True} if request.param == "lynx-small" else {}
    network, card = modelfile.build(small_card(request.param, **options), pretrained=True)
    size = card.preprocessing.size
    with torch.no_grad():
        for parameter in network.tunable_encoder_parameters():
            parameter += 0.003 * torch.randn_like(parameter)
        for _ in range(20 * (card.network != "lynx")):  # batch norm needs statistics
            network(torch.randn(4, 3, size, size))
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    modelfile.save(path, network, card)
    return network, path, torch.randn(2, 3, size, size)


@pytest.mark.parametrize("batch", [1, 2])
def test_shapes_and_gradients(built, batch):
    network = modelfile.load(built[1])[0].train()
    outputs = network(torch.randn(batch, 3, 4 * network.stride, 6 * network.stride))
    assert len(outputs.maps) == len(network.map_weights)
    assert all(maps.shape[:2] == (batch, 1) for maps in outputs.maps)
    assert outputs.logits.shape[3] / outputs.logits.shape[2] == 1.5
    assert outputs.evidence.shape[1] == network.head.in_channels
    sum(part.square().mean() for part in [*outputs.maps, outputs.presence] if part is not None).backward()
    fixed = modelfile.hub_keys(network)
    assert all(p.grad is not None and p.grad.isfinite().all() for k, p in network.named_parameters() if k not in fixed)


def test_save_and_load(built):
    network, path, images = built
    assert modelfile.load(path)[0](images).logits.equal(network.eval()(images).logits)
    assert (read_card(path).revision is not None) == (read_card(path).network == "lynx")


def test_backends_agree(built):
    reference, compiled = (
        crypsis.load(built[1], backend=name, precision="fp32").predict(cat()) for name in ("torch", "openvino")
    )
    assert reference.prob.std() > 1e-3
    np.testing.assert_allclose(compiled.prob, reference.prob, atol=1e-3)
    assert compiled.score == pytest.approx(reference.score, abs=1e-3)


def test_export_works_in_plain_runtimes(built, tmp_path):
    for name in ("m.onnx", "m.xml", "m.safetensors"):
        export(built[1], tmp_path / name)
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", "m.xml", "m.bin", "m.safetensors"}
    assert read_card(tmp_path / "m.safetensors").revision is None
    rgb = cat()[::2, ::2].copy()
    found = crypsis.load(built[1], backend="torch", precision="fp32").predict(rgb)
    mask, score = plain_predict(tmp_path / "m.onnx", rgb)
    assert score == pytest.approx(found.score, abs=1e-3) and (mask == found.mask).mean() > 0.999
