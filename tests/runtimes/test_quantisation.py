from dataclasses import replace

import numpy as np
import onnx.parser
import pytest
import torch

from crypsis.models import modelfile
from crypsis.models.card import read_card
from crypsis.models.graphs import Graph, read_ranges
from crypsis.models.ranges import measuring_ranges
from crypsis.models.registry import locate
from crypsis.runtimes import on_onnxruntime
from crypsis.runtimes.faithfulness import probe
from crypsis.runtimes.model import Model
from crypsis.runtimes.quantisation import quantise
from crypsis.runtimes.runtime import Choice
from tests.helpers import small_card


def features(model, precision, image):
    choice = Choice("onnxruntime", precision)
    return on_onnxruntime.start(model, choice, on_onnxruntime.prepare(model, choice), False)(image)["features"]


def test_all_but_the_wildest_products_are_quantised():
    path = locate("lynx-small")
    graph = Model(path, read_card(path)).graph(batch=1, int8=True).model.graph
    rounded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    products = [node.name for node in graph.node if node.op_type == "MatMul" and node.input[0] in rounded]
    assert sum(name.endswith(".attn") for name in products) >= 10
    assert sum(name.removeprefix("encoder/") in read_ranges(path) for name in products) == 47


def quantised_layer(weight, tokens, rows):
    """The output of a linear layer in int8, quantised with the first `rows` of least, greatest and mean input."""
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 20]> layer (float[1, 64, 256] image) => (float[1, 64, 32] sums) {
            products = MatMul(image, weight)
            sums = Add(products, bias)
        }""")
    model.graph.node[0].name = "layer"
    graph = Graph(model, {"weight": weight, "bias": np.zeros(32, np.float32)})
    quantise(graph, {"layer": np.stack([tokens.min(axis=0), tokens.max(axis=0), tokens.mean(axis=0)])[:rows]})
    return graph, on_onnxruntime.OnnxRuntime(Choice("onnxruntime", "int8"), graph.to_bytes(), False)(tokens)["sums"]


def test_the_means_take_back_the_drift_of_rounded_weights_and_no_two_neighbours_can_overflow():
    random = np.random.default_rng(0)
    weight, tokens = (
        random.normal(0, 1, (256, 32)).astype(np.float32),
        random.normal(3, 0.5, (64, 256)).astype(np.float32),
    )
    (graph, corrected), (_, plain) = (quantised_layer(weight, tokens, rows) for rows in (3, 2))
    drifts = [np.abs((sums - tokens @ weight).mean(axis=0)).mean() for sums in (corrected, plain)]
    assert drifts[0] < 0.2 * drifts[1]
    (levels,) = (value for value in graph.constants.values() if value.shape == weight.shape)
    assert levels.dtype == np.int8 and 120 < np.abs(levels.reshape(-1, 2, 32).sum(axis=1, dtype=int)).max() <= 128


@pytest.mark.parametrize("encoder", ["vit_tiny_patch16_224", "vit_small_patch16_dinov3"])
def test_other_encoders_stay_alike_in_int8(encoder, tmp_path):
    """The first has a position for its class token; the second has rotary positions, and no bias for its keys."""
    torch.manual_seed(0)
    card = small_card("lynx-small", adapted_blocks=0)
    card = replace(card, encoder=encoder, preprocessing=replace(card.preprocessing, size=64))
    network, card = modelfile.build(card, pretrained=False)
    with torch.no_grad(), measuring_ranges(network.eval()) as ranges:
        for name, parameter in network.named_parameters():
            if "gamma" in name:
                parameter.fill_(0.5)  # untrained blocks would add nothing
        expected = network(torch.from_numpy(probe(card))[None]).features[0].numpy()
    modelfile.save(tmp_path / "m", network, card, ranges)
    model = Model(tmp_path / "m", read_card(tmp_path / "m"))
    np.testing.assert_allclose(features(model, "fp32", probe(card)), expected, atol=1e-3)
    assert 1e-3 < np.linalg.norm(features(model, "int8", probe(card)) - expected) / np.linalg.norm(expected) < 0.06
