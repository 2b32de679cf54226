"""A model as ONNX, as OpenVINO or as a self-contained model file; each is checked before it is kept."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import onnx
from onnx import helper

from crypsis.common.errors import CrypsisError
from crypsis.common.extras import require
from crypsis.models.card import EXPORT_INSIDES, HEADER_KEY, IMAGE, Card, model_identity, read_card, write_model_file
from crypsis.models.graphs import Graph, float_outputs, read_whole
from crypsis.models.migration import current
from crypsis.runtimes.faithfulness import is_faithful, probe
from crypsis.runtimes.libraries import onnxruntime, openvino
from crypsis.runtimes.model import Model

ExportPrecision = Literal["fp32", "fp16", "int8"]
OUTPUTS = ["logits", "score"]
SHAPES: dict[str, list[str | int]] = {"logits": ["batch", 1, "rows", "columns"], "score": ["batch"]}
CHANNEL_AXES = {"Conv": 0, "MatMul": -1}  # of an operation's weight
FP32_TOLERANCE = 2e-3  # in probability
SMALL_WEIGHT = 4096  # values; such a tensor is not worth rounding
Runner = Callable[[np.ndarray], list[np.ndarray]]  # from a batch of images to `OUTPUTS`


def export(source: Path, target: Path, precision: ExportPrecision = "fp32") -> None:
    """Writes a model file as `target`, whose suffix says in which format. The result needs no hub."""
    if target.suffix not in (".onnx", ".xml", ".safetensors"):
        raise CrypsisError(f"{target} must end in one of .onnx, .xml, .safetensors")
    if target.suffix == ".safetensors" and precision != "fp32":
        raise CrypsisError("a model file holds every precision; --precision is for .onnx and .xml")
    if target.suffix == ".xml":
        require("openvino", "Exporting to OpenVINO")
    if Model(source, read_card(source)).is_export:
        raise CrypsisError(f"{source} is an export; give the model file that it was made from")
    target.parent.mkdir(parents=True, exist_ok=True)
    with current(source) as path, tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        model, draft = Model(path, read_card(path)), Path(scratch, target.name)
        if target.suffix == ".safetensors":
            card = replace(model.card, hub=None, origin=model_identity(path))
            write_model_file(draft, read_whole(path, model.card), card)
            run = _onnx_runner(_onnx_file(Model(draft, card), precision))
        elif target.suffix == ".onnx":
            draft.write_bytes(_onnx_file(model, precision))
            run = _onnx_runner(draft.read_bytes())
        else:
            run = _write_openvino(model, precision, draft)
        check(run, _onnx_runner(_onnx_file(model, "fp32")), model.card, precision)
        del run  # Windows cannot move a file that is open
        for file in sorted(Path(scratch).iterdir()):  # the .bin before its .xml
            file.replace(target.with_name(file.name))


def _card(model: Model, precision: ExportPrecision) -> Card:
    """The card of an export. It has the options of no network, as none can be changed any more."""
    quantised = precision == "int8" and model.card.int8
    return replace(model.card, options={}, hub=None, graphs=(), origin=None, int8=quantised)


def _onnx_file(model: Model, precision: ExportPrecision, insides: bool = False) -> bytes:
    """A graph from a batch of images to `OUTPUTS`. With `insides`, `EXPORT_INSIDES` are outputs too."""
    card = _card(model, precision)
    graph = model.graph(batch=None, int8=card.int8)
    rounding = _round_weights(graph, precision) if precision != "fp32" and not card.int8 else []
    outputs = graph.model.graph.output
    del outputs[:]
    outputs.extend(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, SHAPES[name]) for name in OUTPUTS)
    outputs.extend(float_outputs(EXPORT_INSIDES))
    graph.set_nodes([*rounding, *graph.model.graph.node, helper.make_node("Sigmoid", ["presence"], ["score"])])
    if not insides:
        del outputs[len(OUTPUTS) :]
    helper.set_model_props(graph.model, {HEADER_KEY: card.to_json()})
    return graph.to_bytes()


def _round_weights(graph: Graph, precision: ExportPrecision) -> list[onnx.NodeProto]:
    """Stores the large weights in fewer bits, and returns the nodes that widen them again as a runtime loads them."""
    widening = []
    axes = {
        node.input[1]: CHANNEL_AXES[node.op_type] for node in graph.model.graph.node if node.op_type in CHANNEL_AXES
    }
    for name, axis in axes.items():
        if name not in graph.constants or graph.constants[name].size < SMALL_WEIGHT:
            continue
        weight, stored = graph.constants.pop(name), f"{name}/stored"
        if precision == "fp16":
            graph.constants[stored] = weight.astype(np.float16)
            widening.append(helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT))
        else:
            other_axes = tuple(np.delete(range(weight.ndim), axis))
            steps = np.abs(weight).max(axis=other_axes, keepdims=True).clip(1e-8) / 127
            graph.constants |= {stored: np.rint(weight / steps).astype(np.int8), f"{name}/steps": steps}
            widening.append(helper.make_node("Cast", [stored], [f"{name}/levels"], to=onnx.TensorProto.FLOAT))
            widening.append(helper.make_node("Mul", [f"{name}/levels", f"{name}/steps"], [name]))
    return widening


def _onnx_runner(graph: bytes) -> Runner:
    options = onnxruntime().SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime().InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda images: session.run(OUTPUTS, {IMAGE: images})


def _write_openvino(model: Model, precision: ExportPrecision, path: Path) -> Runner:
    core = openvino().Core()
    converted = core.read_model(_onnx_file(model, precision, insides=True))
    for result in converted.get_results()[len(OUTPUTS) :]:
        converted.remove_result(result)
    converted.set_rt_info(_card(model, precision).to_json(), HEADER_KEY)
    try:
        openvino().save_model(converted, path, compress_to_fp16=False)
    except RuntimeError:
        raise CrypsisError(f"{path.name} could not be written; is the disk full?") from None
    compiled = core.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda images: list(compiled(images).to_tuple())


def check(run: Runner, reference: Runner, card: Card, precision: ExportPrecision) -> None:
    """Refuses an export whose results, alone or in a batch, are not those of the model in fp32."""
    image = probe(card)
    images = np.stack([image, image[:, ::-1], image[:, :, ::-1]])
    alone = [reference(one[None]) for one in images]
    expected_logits, expected_scores = (np.concatenate(outputs) for outputs in zip(*alone, strict=True))
    for batch in (1, 3):
        logits, scores = run(images[:batch])
        if precision == "fp32":
            map_gap = np.abs(np.tanh(logits / 2) - np.tanh(expected_logits[:batch] / 2)).max() / 2
            agrees = map_gap <= FP32_TOLERANCE and np.abs(scores - expected_scores[:batch]).max() <= FP32_TOLERANCE
        else:
            agrees = is_faithful({"logits": logits}, {"logits": expected_logits[:batch]})
        if not agrees:
            raise CrypsisError(f"the {precision} export differs from the model at batch {batch}, and was not kept")
