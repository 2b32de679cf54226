"""Building new nodes into a graph."""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper

from crypsis.models.graphs import Graph


class Rewriter:
    """Collects the new nodes of a graph. Their names begin with `prefix`."""

    def __init__(self, graph: Graph, prefix: str) -> None:
        self.constants, self.names = graph.constants, (f"{prefix}/{number}" for number in count())
        self.makers = {name: node for node in graph.model.graph.node for name in node.output}
        self.readers = {name: node for node in graph.model.graph.node for name in node.input}
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operation: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """Adds a node whose inputs are names or constants, and returns the name of its output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operation, names, [output := next(self.names)], **attributes))
        return output

    def constant(self, value: np.ndarray | np.generic) -> str:
        """Adds a constant, and returns its name."""
        name = next(self.names)
        self.constants[name] = np.asarray(value)
        return name
