"""Working out, once, all parts of a graph that do not depend on the photo."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from crypsis.models.card import IMAGE
from crypsis.models.graphs import Graph
from crypsis.runtimes.libraries import onnxruntime


def fold(graph: Graph, batch: int | None, side: int | None) -> None:
    """Narrows the graph to a batch and to square images, and folds its constants. What is None stays open.

    That sums adapters into weights, among other things.
    """
    shape = [batch, 3, side, side]
    for axis, length in zip(graph.model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        if length:
            axis.dim_value = length
    known, folded, kept = {"", *graph.constants}, [], []
    for node in graph.model.graph.node:
        if (lengths := _image_lengths(node, shape)) is not None:
            graph.constants[node.output[0]] = lengths
            known.update(node.output)
        elif known.issuperset(node.input):
            folded.append(node)
            known.update(node.output)
        else:
            kept.append(node)
    needed = {name for node in kept for name in node.input}
    graph.constants |= _evaluated(graph, folded, [name for node in folded for name in node.output if name in needed])
    graph.set_nodes(kept)


def _image_lengths(node: onnx.NodeProto, shape: list[int | None]) -> np.ndarray | None:
    """The output of a node that asks for fixed lengths of the image."""
    if node.op_type != "Shape" or node.input[0] != IMAGE:
        return None
    span = {attribute.name: attribute.i for attribute in node.attribute}
    lengths = shape[span.get("start") : span.get("end")]
    return None if None in lengths else np.array(lengths, np.int64)


def _evaluated(graph: Graph, nodes: list[onnx.NodeProto], results: list[str]) -> dict[str, np.ndarray]:
    read = {name: graph.constants[name] for node in nodes for name in node.input if name in graph.constants}
    # Weights are fed as inputs, which spares two copies of them. Lengths must be constants, to infer shapes from.
    weights = {name: value for name, value in read.items() if value.ndim > 1}
    lengths = [numpy_helper.from_array(value, name) for name, value in read.items() if name not in weights]
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
        for name, value in weights.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    part = helper.make_graph(nodes, "constants", inputs, outputs, lengths)
    model = helper.make_model(part, opset_imports=graph.model.opset_import, ir_version=graph.model.ir_version)
    options = onnxruntime().SessionOptions()
    options.enable_cpu_mem_arena, options.log_severity_level = False, 4
    session = onnxruntime().InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return dict(zip(results, session.run(results, weights), strict=True))
