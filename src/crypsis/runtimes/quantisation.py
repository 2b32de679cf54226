"""int8 for a transformer's linear layers and attention scores, from the ranges that training measured.

The runtimes' own quantisers need calibration photos, or round a whole batch by one range, and lose too much where a
few channels carry huge values. Here each activation has a fixed range, so no photo affects another. The result is
standard ONNX, whose pairs of QuantizeLinear and DequantizeLinear the runtimes turn into integer kernels.
"""

from collections.abc import Mapping

import numpy as np
import onnx

from crypsis.models.card import KEYS, QUERIES
from crypsis.models.graphs import Graph
from crypsis.runtimes.rewriting import Rewriter

# Scaling the huge channels down, and their weights up, shares the rounding error between the two (SmoothQuant).
SMOOTHING = 0.7  # the activations' part
MAX_OUTLIER = 30  # times the usual channel; a layer whose input has a larger one stays in floating point
MAX_SCORE_PEAK = 16  # larger queries and keys, as in DINOv2's first block, would round too coarsely


class _Rewriter(Rewriter):
    """A rewriter that can round tensors."""

    def rounded(self, name: str, step: float, zero: np.generic, factor: float = 1) -> str:
        """A tensor rounded to the type of `zero`, times `factor`."""
        levels = self.add("QuantizeLinear", name, np.float32(step), zero)
        return self.add("DequantizeLinear", levels, np.float32(step * factor), zero)


def quantise(graph: Graph, ranges: Mapping[str, np.ndarray]) -> None:
    """Rewrites the products whose nodes are named like a range, in a graph whose constants are folded."""
    rewriter = _Rewriter(graph, "int8")
    for node in graph.model.graph.node:
        name = node.name.removeprefix("encoder/")
        if name in ranges:
            node.input[:] = _linear_inputs(rewriter, node, ranges[name])
        elif name + QUERIES in ranges:
            node.input[:] = _score_inputs(rewriter, node, ranges[name + QUERIES][:2], ranges[name + KEYS][:2])
        rewriter.nodes.append(node)
    graph.set_nodes(rewriter.nodes)


def _linear_inputs(rewriter: _Rewriter, product: onnx.NodeProto, measured: np.ndarray) -> list[str]:
    lows, highs, *means = measured  # files before format 3 hold no means
    peaks = np.maximum(-lows, highs)
    usual_peak = max(np.median(peaks), 1e-2)
    if peaks.max() > MAX_OUTLIER * usual_peak:
        return list(product.input)
    weight = rewriter.constants[product.input[1]]  # inputs × outputs
    peaks = peaks.clip(usual_peak)  # a channel that was quiet in training may fire for another animal
    smoothing = peaks**SMOOTHING / np.linalg.norm(weight, axis=1).clip(1e-4) ** (1 - SMOOTHING)
    low, high = min((lows / smoothing).min(), 0), max((highs / smoothing).max(), 1e-6)
    step = (high - low) / 255
    tokens = rewriter.rounded(rewriter.add("Mul", product.input[0], 1 / smoothing), step, np.uint8(round(-low / step)))

    smoothed = weight * smoothing[:, None]
    steps = _weight_steps(smoothed)
    levels = np.rint(smoothed / steps).astype(np.int8)
    reader = rewriter.readers[product.output[0]]
    if means and reader.op_type == "Add" and reader.input[1] in rewriter.constants:
        # Rounded weights move every token the same way, which adds up over the layers; the bias takes that back.
        drift = (means[0] / smoothing) @ (levels * steps - smoothed)
        reader.input[1] = rewriter.constant(rewriter.constants[reader.input[1]] - drift)
    return [tokens, rewriter.add("DequantizeLinear", levels, steps, np.zeros(len(steps), np.int8), axis=1)]


def _weight_steps(weight: np.ndarray) -> np.ndarray:
    """The int8 step of each column, such that no processor overflows.

    Those without VNNI add each two neighbouring products in 16 bits, so two neighbouring weights of one sign may sum
    to 128 levels at most. That costs a fraction of a bit, where the usual 7-bit weights cost a whole one.
    """
    pairs = np.pad(weight, ((0, len(weight) % 2), (0, 0))).reshape(-1, 2, weight.shape[1])
    worst_sums = np.maximum(np.abs(pairs).max(axis=1), np.abs(pairs.sum(axis=1)))
    return worst_sums.max(axis=0).clip(1e-8) / 127


def _score_inputs(rewriter: _Rewriter, product: onnx.NodeProto, queries: np.ndarray, keys: np.ndarray) -> list[str]:
    """Centres the keys, and evens out each channel between queries and keys. Neither changes the attention."""
    scaling, transposing = (rewriter.makers[name] for name in product.input)
    centre = keys.mean(axis=0)
    query_peaks, key_peaks = (np.abs(bounds).max(axis=0).clip(1e-2) for bounds in (queries, keys - centre))
    balance = np.sqrt(key_peaks / query_peaks)
    peak = (query_peaks * balance).max()
    if peak > MAX_SCORE_PEAK or (scaling.op_type, transposing.op_type) != ("Mul", "Transpose"):
        return list(product.input)
    scale = rewriter.constants[scaling.input[1]].item()  # 1 / √(channels of a head)
    by_head = (1, -1, 1, round(scale**-2))
    balanced_queries = rewriter.add("Mul", scaling.input[0], balance.reshape(by_head))
    centred_keys = rewriter.add("Sub", transposing.input[0], centre.reshape(by_head))
    balanced_keys = rewriter.add("Mul", centred_keys, 1 / balance.reshape(by_head))
    rounded_keys = rewriter.rounded(balanced_keys, peak / 127, np.int8(0))
    rounded_queries = rewriter.rounded(balanced_queries, peak / 127, np.int8(0), scale)
    return [rounded_queries, rewriter.add("Transpose", rounded_keys, perm=[0, 1, 3, 2])]
