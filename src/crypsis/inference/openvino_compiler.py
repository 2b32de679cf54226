"""From PyTorch to OpenVINO. As a program, it writes a compiled model for the backend's cache."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import nn

from crypsis.common.errors import CrypsisError, describe
from crypsis.common.files import write_file
from crypsis.inference.graph import load_graph
from crypsis.inference.openvino_runtime import openvino


def convert(graph: nn.Module, size: int, batch: int) -> Any:
    """A batch of -1 is left open."""
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer warns of every shape that it fixes
        example = torch.zeros(1 if batch == 1 else 2, 3, size, size)
        traced = torch.jit.trace(graph, example, check_trace=False)
        return openvino.convert_model(traced, example_input=example, input=[batch, 3, size, size])


def compile_to(blob: Path, path: Path, options: dict[str, Any], floats: str, weight_bits: int | None) -> None:
    graph = load_graph(path, options, weight_bits)
    model = convert(graph, graph.card.preprocessing.size, batch=1)
    compiled = openvino.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": floats})
    write_file(blob, compiled.export_model().getvalue())


if __name__ == "__main__":
    try:
        compile_to(Path(sys.argv[2]), Path(sys.argv[1]), **json.loads(sys.argv[3]))
    except (CrypsisError, OSError) as error:
        sys.exit(describe(error))
