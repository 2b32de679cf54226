"""Resampling a transformer's position embeddings to each view's grid, by two plain products.

The graph does it with an antialiased bicubic Resize, which OpenVINO does not smooth and other runtimes refuse.
"""

import numpy as np
import onnx
from PIL import Image

from crypsis.models.graphs import Graph
from crypsis.runtimes.rewriting import Rewriter


def resample_by_products(graph: Graph, longest: int) -> None:
    """Rewrites each such Resize of a constant, in a folded graph. Grids then have sides of at most `longest`."""
    rewriter = Rewriter(graph, "positions")
    for node in graph.model.graph.node:
        smooths = any(attribute.name == "antialias" and attribute.i for attribute in node.attribute)
        if node.op_type == "Resize" and smooths and node.input[0] in graph.constants:
            _add_products(rewriter, node, longest)
        else:
            rewriter.nodes.append(node)
    graph.set_nodes(rewriter.nodes)


def _add_products(rewriter: Rewriter, resize: onnx.NodeProto, longest: int) -> None:
    (embeddings,), sizes = rewriter.constants[resize.input[0]], resize.input[3]
    channels, old_rows, old_columns = embeddings.shape
    tables = {length: rewriter.constant(_weights(length, longest)) for length in {old_rows, old_columns}}

    def weights_along(axis: int, old_length: int) -> str:
        length = rewriter.add("Gather", sizes, np.array([axis]))
        end = rewriter.add("Gather", np.arange(longest + 1).cumsum(), length)
        return rewriter.add("Slice", tables[old_length], rewriter.add("Sub", end, length), end)

    by_row = rewriter.add("MatMul", weights_along(2, old_rows), embeddings.transpose(1, 2, 0).reshape(old_rows, -1))
    by_row = rewriter.add("Reshape", by_row, np.array([1, -1, old_columns, channels]))
    by_cell = rewriter.add("MatMul", weights_along(3, old_columns), by_row)
    rewriter.add("Transpose", by_cell, perm=[0, 3, 1, 2])
    rewriter.nodes[-1].output[0] = resize.output[0]


def _weights(old_length: int, longest: int) -> np.ndarray:
    """For each new length from 1 in turn, a row for each new place with its share of each old one, as float32."""
    identity = Image.fromarray(np.eye(old_length, dtype=np.float32))
    lengths = range(1, longest + 1)
    return np.vstack([np.asarray(identity.resize((old_length, new), Image.Resampling.BICUBIC)) for new in lengths])
