"""A model as ONNX, as OpenVINO or as a self-contained model file; each is checked before it is kept."""

import json
import logging
import os
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from crypsis.common.errors import CrypsisError
from crypsis.inference import second_look
from crypsis.inference.detector import THRESHOLD
from crypsis.inference.graph import Graph, load_graph
from crypsis.models import modelfile
from crypsis.models.card import HEADER_KEY, Card

INPUT, OUTPUTS = "image", ["logits", "score"]
TOLERANCE = 2e-3  # in probability
Runner = Callable[[np.ndarray], list[np.ndarray]]


class Exported(nn.Module):
    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.core = graph  # not "graph": the ONNX exporter takes that name
        self.eval()

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, presence, _, _ = self.core(image)
        return logits, presence.sigmoid()

    @torch.no_grad()
    def run(self, images: np.ndarray) -> list[np.ndarray]:
        return [output.numpy() for output in self(torch.from_numpy(images))]


def metadata(card: Card) -> str:
    """All that a program needs around the graph."""
    look = {
        "margin": second_look.MARGIN,
        "min_side": second_look.MIN_SIDE,
        "min_peak": second_look.MIN_PEAK,
        "share": second_look.SECOND_SHARE,
    }
    peaks = {"neutral_peak": second_look.NEUTRAL_PEAK, "peak_range": second_look.PEAK_RANGE}
    described: dict[str, Any] = {
        "network": card.network,
        "licence": card.licence,
        "preprocessing": asdict(card.preprocessing),
    }
    described["map_support"] = None if card.presence_shift is None else peaks
    return json.dumps(described | {"threshold": THRESHOLD, "second_look": look if card.second_look else None})


def export(source: Path, target: Path) -> None:
    writers = {".onnx": _write_onnx, ".xml": _write_openvino, ".safetensors": _write_whole}
    if target.suffix not in writers:
        raise CrypsisError(f"{target} must end in one of {', '.join(writers)}")
    model = Exported(load_graph(source, {}))
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        run = writers[target.suffix](source, model, Path(scratch, target.name))
        check(model, run)
        del run  # Windows cannot move a file that is open
        for file in sorted(Path(scratch).iterdir()):  # the .bin before its .xml
            file.replace(target.with_name(file.name))


def check(model: Exported, run: Runner) -> None:
    size = model.core.card.preprocessing.size
    coarse = torch.randn(3, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    images = nn.functional.interpolate(coarse, (size, size), mode="bicubic").numpy()
    expected = model.run(images)
    for batch in (1, 3):
        logits, score = run(images[:batch])
        map_gap = np.abs(np.tanh(logits / 2) - np.tanh(expected[0][:batch] / 2)).max() / 2
        gap = np.max([map_gap, np.abs(score - expected[1][:batch]).max()])
        if not gap <= TOLERANCE:
            raise CrypsisError(f"the export differs from PyTorch by {gap:.2g} at batch {batch}, and was not kept")


def _write_onnx(_: Path, model: Exported, path: Path) -> Runner:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    size = model.core.card.preprocessing.size
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            model,
            (torch.zeros(2, 3, size, size),),
            input_names=[INPUT],
            output_names=OUTPUTS,
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            verbose=False,
        )
    assert program
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props[HEADER_KEY] = metadata(model.core.card)
    program.save(path, external_data=False)
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda images: session.run(OUTPUTS, {INPUT: images})


def _write_openvino(_: Path, model: Exported, path: Path) -> Runner:
    from crypsis.inference.openvino_compiler import convert
    from crypsis.inference.openvino_runtime import openvino

    converted = convert(model, model.core.card.preprocessing.size, batch=-1)
    for port, name in zip([*converted.inputs, *converted.outputs], [INPUT, *OUTPUTS], strict=True):
        port.get_tensor().set_names({name})
    converted.set_rt_info(metadata(model.core.card), HEADER_KEY)
    openvino.save_model(converted, path, compress_to_fp16=False)
    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda images: list(compiled(images).to_tuple())


def _write_whole(source: Path, _: Exported, path: Path) -> Runner:
    network, card, ranges = modelfile.load(source)
    modelfile.save(path, network, replace(card, revision=None), ranges)
    return Exported(load_graph(path, {})).run
