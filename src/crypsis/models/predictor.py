"""Prediction in PyTorch: a network with its calibration, in the stages that become a model file's graphs."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from crypsis.models.card import IMAGE, Card
from crypsis.models.graphs import calibration
from crypsis.models.network import IteratingNetwork, Network, Outputs, State, resize

ENCODED = "encoded_"  # before its number, the name of each of the encoder's maps


@dataclass(frozen=True)
class Stage:
    """A step of prediction. It reads from the named tensors so far, and returns those that it adds or replaces."""

    name: str
    run: Callable[[State], State]
    iterates: bool = False  # whether it runs once for each iteration after the first


class Predictor(nn.Module):
    """A network with the calibration of its card. It computes what the graphs of its model file compute."""

    def __init__(self, network: Network, card: Card) -> None:
        super().__init__()
        self.network, self.calibration = network, nn.Buffer(torch.from_numpy(calibration(card)))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> State:
        """The float32 outputs by the names in `card.OUTPUTS`, for N×3×H×W normalised images."""
        return self._calibrated(self.network(images), images)

    def stages(self) -> list[Stage]:
        """The same computation as `forward`, in steps that each become a graph."""
        network = self.network

        def encode(state: State) -> State:
            return {f"{ENCODED}{place}": maps for place, maps in enumerate(network.encode(state[IMAGE]))}

        def features(state: State) -> list[Tensor]:
            return [maps for name, maps in state.items() if name.startswith(ENCODED)]

        def decode(state: State) -> State:
            if isinstance(network, IteratingNetwork):
                return self._calibrated(network.conclude(features(state), state), state[IMAGE])
            return self._calibrated(network.decode(features(state), state[IMAGE]), state[IMAGE])

        loop = []
        if isinstance(network, IteratingNetwork):
            first = Stage("first_iteration", lambda state: network.begin(features(state)))
            loop = [first, Stage("iteration", network.iterate, iterates=True)]
        return [Stage("encoder", encode), *loop, Stage("decoder", decode)]

    def _calibrated(self, outputs: Outputs, images: Tensor) -> State:
        gain, bias, shift, head_is_trained = self.calibration
        logits = outputs.logits.float() * gain + bias
        presence = logits.flatten(1).amax(dim=1)
        if outputs.presence is not None:
            presence = torch.where(head_is_trained > 0, outputs.presence.float() + shift, presence)
        if self.network.upsamples_to_input:
            logits = resize(logits, images.shape[2:])
        results = {"logits": logits, "presence": presence, "features": outputs.features.float()}
        return results if outputs.iterations is None else results | {"iterations": outputs.iterations.float()}
