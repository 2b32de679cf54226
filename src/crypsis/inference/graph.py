"""The computation that every backend runs: a network with its calibration applied."""

from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.network import Network, resize
from crypsis.models.quantisation import quantise

FEATURE_GRID = 40  # at most; editing solves a system of this size squared


class Graph(nn.Module):
    """Gives the fields of `Pass`, batched. It takes the network over."""

    def __init__(self, network: Network, card: Card) -> None:
        super().__init__()
        network.prepare_for_inference(card.preprocessing.size)
        self.network, self.card = network, card
        self.eval()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        outputs = self.network(images)
        logits = outputs.logits.float() * self.card.gain + self.card.bias
        if outputs.presence is None or self.card.presence_shift is None:
            presence = logits.flatten(1).amax(dim=1)
        else:
            presence = outputs.presence.float() + self.card.presence_shift
        features = outputs.features.float()
        if (surplus := int(features.shape[2]) // FEATURE_GRID) > 1:
            features = F.avg_pool2d(features, surplus)
        iterations = torch.cat(outputs.iterations, dim=1).float() if outputs.iterations else logits[:, :, :1, :1]
        if self.network.upsamples_to_input:
            logits = resize(logits, images.shape[2:])
        return logits, presence, features, iterations


def load_graph(path: Path, options: dict[str, Any], weight_bits: int | None = None) -> Graph:
    """With `weight_bits`, the encoder's linear layers are quantised."""
    network, card, ranges = modelfile.load(path, options)
    graph = Graph(network, card)
    if weight_bits:
        quantise(network, ranges, weight_bits)
    return graph
