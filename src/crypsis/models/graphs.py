"""From a model file to one ONNX graph that a runtime can run: join its graphs, and fill in the weights."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors import safe_open

from crypsis.common.errors import CrypsisError
from crypsis.models import hub
from crypsis.models.card import GRAPHS, IMAGE, OUTPUTS, RANGES, Card

CALIBRATION = "calibration"  # the graphs take the card's gain, bias and presence shift as this weight


def read_tensors(path: Path, prefix: str) -> dict[str, np.ndarray]:
    """The tensors of a model file whose names begin with `prefix`, by the rest of their names."""
    with safe_open(path, "numpy") as file:
        names = [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
        return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


def read_whole(path: Path, card: Card) -> dict[str, np.ndarray]:
    """All tensors of a model file, with those that it leaves to the hub."""
    tensors = read_tensors(path, "")
    if card.hub:
        with safe_open(hub.fetch(card.hub), "numpy") as file:
            tensors |= {f"encoder.{name}": file.get_tensor(name) for name in card.hub.tensors}
    return tensors


def read_ranges(path: Path) -> dict[str, np.ndarray]:
    """The least, the greatest and the mean value (3×C float32) that each channel of an activation took in training."""
    return {name: bounds.astype(np.float32) for name, bounds in read_tensors(path, RANGES).items()}


def calibration(card: Card) -> np.ndarray:
    """The card's gain, bias and presence shift, and 1 if its presence head is trained, as 4 float32."""
    return np.array([card.gain, card.bias, card.presence_shift or 0, card.presence_shift is not None], np.float32)


@dataclass
class Graph:
    """An ONNX model whose constants are kept beside it, as protobuf never frees what is taken out of a message."""

    model: onnx.ModelProto  # without initialisers
    constants: dict[str, np.ndarray]

    def set_nodes(self, nodes: list[onnx.NodeProto]) -> None:
        """Gives the graph these nodes, less those that no output needs, and drops the constants that none reads."""
        needed, kept = {output.name for output in self.model.graph.output}, []
        for node in reversed(nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        del self.model.graph.node[:]
        self.model.graph.node.extend(reversed(kept))
        self.constants = {name: value for name, value in self.constants.items() if name in needed}

    def to_bytes(self) -> bytes:
        """The content of an ONNX file that holds the model with its constants."""
        whole = copy.deepcopy(self.model)
        for name, value in self.constants.items():
            whole.graph.initializer.append(numpy_helper.from_array(value, name))
        return whole.SerializeToString()


def assemble(path: Path, card: Card) -> Graph:
    """The model as one graph with its weights, from `IMAGE` to `OUTPUTS`, for any batch and size.

    The card's option `iterations` says how often a graph that iterates is joined in.
    """
    model = _joined(read_tensors(path, GRAPHS), card)
    weights = read_whole(path, card) | {CALIBRATION: calibration(card)}
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for wanted in model.graph.input[1:]:
        if wanted.name not in weights:
            raise CrypsisError(f"{path} is damaged: it lacks the tensor {wanted.name}")
        dtype = helper.tensor_dtype_to_np_dtype(wanted.type.tensor_type.elem_type)
        constants[wanted.name] = weights.pop(wanted.name).astype(dtype, copy=False)
    del model.graph.input[1:], model.graph.initializer[:]
    return Graph(model, constants)


def _joined(stored: Mapping[str, np.ndarray], card: Card) -> onnx.ModelProto:
    """A model file's graphs as one. Each takes the latest tensors of the names it asks for; weights stay inputs."""
    image = helper.make_tensor_value_info(IMAGE, onnx.TensorProto.FLOAT, ["batch", 3, "height", "width"])
    graph = helper.make_graph([], card.network, [image], [])
    weights: dict[str, onnx.ValueInfoProto] = {}
    latest = {IMAGE: IMAGE}
    for spec in card.graphs:
        part = onnx.load_from_string(stored[spec.name].tobytes())
        weights |= {value.name: value for value in part.graph.input if value.name not in spec.takes}
        for number in range(card.options["iterations"] - 1 if spec.iterates else 1):
            taken = {name: name for name in weights} | {name: latest[name] for name in spec.takes}
            given = _append(graph, part.graph, f"{spec.name}{number if spec.iterates else ''}/", taken)
            latest |= dict(zip(spec.gives, given, strict=True))
    outputs = {latest[name]: name for name in OUTPUTS if name in latest}
    for node in graph.node:
        node.input[:] = [outputs.get(name, name) for name in node.input]
        node.output[:] = [outputs.get(name, name) for name in node.output]
    graph.input.extend(weights.values())
    graph.output.extend(float_outputs(outputs.values()))
    return helper.make_model(graph, opset_imports=part.opset_import, ir_version=part.ir_version)


def _append(graph: onnx.GraphProto, part: onnx.GraphProto, prefix: str, inputs: dict[str, str]) -> list[str]:
    """Copies a part into the graph, with `prefix` before its own names, and returns the names of its outputs."""
    known = inputs | {"": ""}

    def renamed(names: Iterable[str]) -> list[str]:
        return [known.get(name, prefix + name) for name in names]

    for node in part.node:
        if node.op_type == "Identity":  # left out, so that an output is the very tensor that other nodes read
            known[node.output[0]] = renamed(node.input)[0]
            continue
        graph.node.append(node)
        added = graph.node[-1]
        added.name, added.input[:], added.output[:] = prefix + node.name, renamed(node.input), renamed(node.output)
    for constant in part.initializer:
        graph.initializer.append(constant)
        graph.initializer[-1].name = prefix + constant.name
    return renamed(value.name for value in part.output)


def float_outputs(names: Iterable[str]) -> list[onnx.ValueInfoProto]:
    """Declarations of float32 outputs, whose shapes are left to the runtime."""
    return [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in names]
