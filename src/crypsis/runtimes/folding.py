"""Working out, once, all parts of a graph that do not depend on the photo."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

from crypsis.models.card import IMAGE
from crypsis.runtimes.libraries import onnxruntime


def fix_size(model: onnx.ModelProto, height: int, width: int, batch: int | None) -> None:
    """Narrows the graph to images of one size, and folds its constants. A batch of None stays open."""
    graph = model.graph
    for axis, length in zip(graph.input[0].type.tensor_type.shape.dim, (batch, 3, height, width), strict=True):
        if length:
            axis.dim_value = length
    for node in [node for node in graph.node if node.op_type == "Shape" and node.input[0] == IMAGE]:
        span = {attribute.name: attribute.i for attribute in node.attribute}
        lengths = [batch, 3, height, width][span.get("start") : span.get("end")]
        if None not in lengths:
            graph.initializer.append(numpy_helper.from_array(np.array(lengths, np.int64), node.output[0]))
            graph.node.remove(node)
    _fold(model)


def _fold(model: onnx.ModelProto) -> None:
    """It sums adapters into weights, and resamples position embeddings, which not every runtime does alike."""
    graph = model.graph
    constant, folded, kept = {"", *(tensor.name for tensor in graph.initializer)}, [], []
    for node in graph.node:
        if constant.issuperset(node.input):
            constant.update(node.output)
            folded.append(node)
        else:
            kept.append(node)
    needed = {name for node in kept for name in node.input}
    results = [name for node in folded for name in node.output if name in needed]
    if results:
        values = _evaluated(model, folded, results)
        graph.initializer.extend(numpy_helper.from_array(values.pop(name), name) for name in results)
    replace_nodes(graph, kept)


def _evaluated(model: onnx.ModelProto, nodes: list[onnx.NodeProto], results: list[str]) -> dict[str, np.ndarray]:
    read = {name for node in nodes for name in node.input}
    constants = [tensor for tensor in model.graph.initializer if tensor.name in read]
    # Weights are fed as inputs, which spares two copies of them.
    weights = [tensor for tensor in constants if len(tensor.dims) > 1]
    inputs = [helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims) for tensor in weights]
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph(nodes, "constants", inputs, outputs, [t for t in constants if len(t.dims) <= 1])
    part = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    options = onnxruntime().SessionOptions()
    options.enable_cpu_mem_arena, options.log_severity_level = False, 3
    session = onnxruntime().InferenceSession(part.SerializeToString(), options, ["CPUExecutionProvider"])
    values = session.run(results, {tensor.name: numpy_helper.to_array(tensor) for tensor in weights})
    return dict(zip(results, values, strict=True))


def replace_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    """Gives the graph these nodes, less those that no output needs, and drops the constants that none reads."""
    needed, kept = {output.name for output in graph.output}, []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    del graph.node[:]
    graph.node.extend(reversed(kept))
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in needed:
            del graph.initializer[place]
