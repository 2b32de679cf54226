"""From PyTorch to the graphs of a model file. They hold no weights, so all models of one architecture share them."""

import ast
import copy
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx_ir
import torch
from timm.layers import Attention
from torch import Tensor, nn

from crypsis.common.errors import CrypsisError
from crypsis.models.card import GRAPHS, IMAGE, Card, GraphSpec, read_card
from crypsis.models.graphs import CALIBRATION, read_tensors
from crypsis.models.network import Network, State
from crypsis.models.predictor import Predictor, Stage
from crypsis.models.registry import NAMED, shipped_file

OPSET = 20
SCOPES = "pkg.torch.onnx.name_scopes"  # a node's modules, outermost first, and then its operation


@dataclass(frozen=True)
class Graphs:
    """What a model file holds of its graphs."""

    specs: tuple[GraphSpec, ...]
    stored: dict[str, np.ndarray]  # by name: the bytes of an ONNX file, as uint8


_traced: dict[str, Graphs] = {}  # by architecture and size, as tracing takes seconds


def graphs_of(network: Network, card: Card) -> Graphs:
    """The graphs of a shipped model with the same architecture, or else newly traced ones."""
    for path in filter(None, map(shipped_file, NAMED)):
        shipped = read_card(path)
        if shipped.graphs and _architecture(shipped) == _architecture(card):
            return Graphs(shipped.graphs, read_tensors(path, GRAPHS))
    key = repr((_architecture(card), card.preprocessing.size))
    if key not in _traced:
        _traced[key] = trace(network, card)
    return _traced[key]


def _architecture(card: Card) -> tuple[str, str, dict[str, Any]]:
    return card.network, card.encoder, card.options


@torch.no_grad()
def trace(network: Network, card: Card) -> Graphs:
    """An ONNX graph for each stage of prediction, for any batch and for any size that the encoder takes."""
    predictor = Predictor(copy.deepcopy(network).cpu().to(memory_format=torch.contiguous_format), card)
    for layer in predictor.modules():
        if isinstance(layer, Attention):
            layer.fused_attn = False  # type: ignore[misc]  # int8 needs the product of queries and keys as a node
    size = card.preprocessing.size
    state: State = {IMAGE: torch.zeros(2, 3, size, size)}  # a batch of 1 would be taken as fixed
    specs, stored = [], {}
    for stage in predictor.stages():
        state = {name: tensor.contiguous().clone() for name, tensor in state.items()}
        given = stage.run(state)
        if stage.iterates:  # traced at its second run, when no list of maps has the length 1 any more
            state = {name: tensor.clone() for name, tensor in (state | given).items()}
        model = _exported(_StageModule(predictor, stage, list(state)), tuple(state.values()), card)
        specs.append(_described(model, stage, list(state), list(given)))
        stored[stage.name] = np.frombuffer(onnx_ir.to_proto(model).SerializeToString(), np.uint8)
        state |= given
    return Graphs(tuple(specs), stored)


class _StageModule(nn.Module):
    """A stage as the exporter wants it: a module from tensors to tensors."""

    def __init__(self, predictor: Predictor, stage: Stage, names: list[str]) -> None:
        super().__init__()
        self.predictor, self.run, self.names = predictor, stage.run, names
        self.eval()

    def forward(self, tensors: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        return tuple(self.run(dict(zip(self.names, tensors, strict=True))).values())


def _exported(module: _StageModule, example: tuple[Tensor, ...], card: Card) -> onnx_ir.Model:
    shapes = tuple(
        {axis: torch.export.Dim.AUTO for axis in range(tensor.dim()) if axis != 1 or name == "maps"}
        for name, tensor in zip(module.names, example, strict=True)
    )  # all is free but the channels, and `maps` gains one of those with each iteration
    try:
        with _quietly():
            program = torch.onnx.export(
                module, (example,), dynamic_shapes=(shapes,), opset_version=OPSET, optimize=False, verbose=False
            )
            assert program
            _make_weights_inputs(program.model.graph, set(module.predictor.network.state_dict()))
            _mend_antialiasing(program.model.graph)
            program.optimize()
    except torch.onnx.OnnxExporterError as error:
        raise CrypsisError(f"PyTorch cannot write the encoder {card.encoder} as a graph; choose another") from error
    _name_nodes(program.model.graph)
    return program.model


@contextmanager
def _quietly() -> Iterator[None]:
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _make_weights_inputs(graph: onnx_ir.Graph, weights: set[str]) -> None:
    """Before the optimiser runs, which would fold the weights into constants with made-up names."""
    for name in list(graph.initializers):
        own_name = name.removeprefix("predictor.").removeprefix("network.")
        if own_name in weights or own_name == CALIBRATION:
            value = graph.initializers.pop(name)
            value.name, value.const_value = own_name, None
            graph.inputs.append(value)


def _mend_antialiasing(graph: onnx_ir.Graph) -> None:
    """Older exporters write PyTorch's antialiased bicubic resize, as of position embeddings, as a plain one."""
    for node in graph:
        if node.op_type == "Resize" and "bicubic2d_aa" in node.metadata_props.get(SCOPES, ""):
            node.attributes["antialias"] = onnx_ir.AttrInt64("antialias", 1)
            node.attributes["exclude_outside"] = onnx_ir.AttrInt64("exclude_outside", 1)
            node.attributes["cubic_coeff_a"] = onnx_ir.AttrFloat32("cubic_coeff_a", -0.5)


def _name_nodes(graph: onnx_ir.Graph) -> None:
    """The first product of activations in each module gets the module's name, by which activation ranges find it."""
    taken = set()
    for node in graph:
        scopes = ast.literal_eval(node.metadata_props.get(SCOPES, "[]"))
        module = scopes[-2].removeprefix("predictor.network.encoder.") if len(scopes) > 1 else ""
        on_activations = node.op_type == "MatMul" and node.inputs[0] not in graph.inputs
        if on_activations and module and module not in taken:
            taken.add(module)
            node.name = module
        node.metadata_props.clear()  # stack traces, with this machine's paths
    graph.metadata_props.clear()
    for value in [*graph.inputs, *graph.initializers.values(), *(output for node in graph for output in node.outputs)]:
        value.metadata_props.clear()


def _described(model: onnx_ir.Model, stage: Stage, offered: list[str], given: list[str]) -> GraphSpec:
    """Names the graph's inputs, and drops those that it does not use."""
    graph = model.graph
    for value, name in zip(graph.inputs, offered, strict=False):
        value.name = name
    for value in [value for value in graph.inputs if not value.uses() and value not in graph.outputs]:
        graph.inputs.remove(value)
    for value, name in zip(graph.outputs, given, strict=True):
        if value not in graph.inputs:  # a stage may hand a tensor on as it is
            value.name = f"new_{name}" if name in offered else name
    takes = {value.name: _shape(value) for value in graph.inputs if value.name in offered}
    gives = {name: _shape(value) for value, name in zip(graph.outputs, given, strict=True)}
    return GraphSpec(stage.name, takes, gives, stage.iterates)


def _shape(value: onnx_ir.Value) -> list[int | None]:
    return [length if isinstance(length, int) else None for length in value.shape or ()]
