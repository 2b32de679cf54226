"""What every network has to do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import crypsis
from crypsis.inference.export import export
from crypsis.models import modelfile
from crypsis.models.card import read_card
from crypsis.models.graphs import assemble
from crypsis.models.predictor import Predictor
from crypsis.models.registry import ARCHITECTURES
from crypsis.runtimes.libraries import onnxruntime
from tests.helpers import cat, small_card


@pytest.fixture(scope="module", params=[next(iter(entry.models)) for entry in ARCHITECTURES.values()])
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
    modelfile.save(path, network, replace(card, gain=1.25, bias=0.05))
    return network, path, torch.randn(2, 3, size, size)


@pytest.mark.parametrize("batch", [1, 2])
def test_shapes_and_gradients(built, batch):
    network = modelfile.load(built[1])[0].train()
    outputs = network(torch.randn(batch, 3, 4 * network.stride, 6 * network.stride))
    assert len(outputs.maps) == len(network.map_weights)
    assert all(maps.shape[:2] == (batch, 1) for maps in outputs.maps)
    assert outputs.logits.shape[3] / outputs.logits.shape[2] == 1.5
    assert outputs.head_input.shape[1] == network.head.in_channels
    sum(part.square().mean() for part in [*outputs.maps, outputs.presence] if part is not None).backward()
    fixed = modelfile.hub_keys(network)
    assert all(p.grad is not None and p.grad.isfinite().all() for k, p in network.named_parameters() if k not in fixed)


def test_save_and_load(built):
    network, path, images = built
    assert modelfile.load(path)[0](images).logits.equal(network.eval()(images).logits)
    assert (read_card(path).hub is not None) == (read_card(path).network == "lynx")


@pytest.mark.smoke
def test_the_graphs_are_the_network_for_any_batch_and_grid(built):
    network, card, _ = modelfile.load(built[1])
    assert (card.graphs[0].name, card.graphs[-1].name) == ("encoder", "decoder")
    assert card.graphs[0].takes == {"image": [None, 3, None, None]}
    session = onnxruntime().InferenceSession(assemble(built[1], card).to_bytes())
    for batch, rows, columns in ((1, 4, 6), (3, 10, 4)):
        images = torch.randn(batch, 3, rows * network.stride, columns * network.stride)
        expected = Predictor(network, card)(images)
        for name, output in zip(expected, session.run(list(expected), {"image": images.numpy()}), strict=True):
            np.testing.assert_allclose(output, expected[name], atol=1e-3 * expected[name].abs().max(), err_msg=name)


@pytest.mark.parametrize("backend", ["openvino", "onnxruntime"])
def test_runtimes_agree(built, backend):
    reference, compiled = (
        crypsis.load(built[1], backend=name, precision="fp32").predict(cat()) for name in ("torch", backend)
    )
    assert reference.prob.std() > 1e-3
    np.testing.assert_allclose(compiled.prob, reference.prob, atol=1e-3)
    assert compiled.score == pytest.approx(reference.score, abs=1e-3)


def test_exports_work_in_crypsis_and_without_it(built, tmp_path):
    rgb = cat()[::2, ::2].copy()
    found = crypsis.load(built[1], backend="torch", precision="fp32").predict(rgb)
    for name, backend in (("m.onnx", "onnxruntime"), ("m.xml", "openvino"), ("m.safetensors", "torch")):
        export(built[1], tmp_path / name)
        assert read_card(tmp_path / name).hub is None
        editor = crypsis.load(tmp_path / name, backend=backend, precision="fp32").edit(rgb)
        np.testing.assert_allclose(editor.prediction.prob, found.prob, atol=1e-3)
    assert {path.name for path in tmp_path.iterdir()} == {"m.onnx", "m.xml", "m.bin", "m.safetensors"}
    network, card, _ = modelfile.load(built[1])
    images = built[2]
    expected = Predictor(network, card)(images)
    session = onnxruntime().InferenceSession(tmp_path / "m.onnx")
    logits, scores = session.run(["logits", "score"], {"image": images.numpy()})
    np.testing.assert_allclose(logits, expected["logits"], atol=1e-3 * expected["logits"].abs().max())
    np.testing.assert_allclose(scores, expected["presence"].sigmoid(), atol=1e-3)
