"""What the trainer, the model file and the runtimes expect of every network."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch.nn.functional as F
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

State = dict[str, Tensor]  # the tensors that one stage of a network hands to the next


class Options(BaseModel):
    """The switches of an architecture."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass
class Outputs:
    logits: Tensor  # N×1×h×w, the map that prediction resizes to the photo
    maps: list[Tensor]  # the supervised logit maps, each at its own size
    evidence: Tensor  # N×C×h×w, what `Network.head` reads
    features: Tensor  # N×C×h×w, the encoder's view of each place
    presence: Tensor | None = None  # N logits
    iterations: Tensor | None = None  # N×T×h×w, the logits after each, if the decoder iterates


class Network(nn.Module):
    """Takes normalised N×3×H×W images, H and W being multiples of `stride`."""

    options_type: ClassVar[type[Options]]
    optional_parts: ClassVar[tuple[str, ...]] = ()  # key prefixes that trained weights can gain or lose
    stride: int
    encoder: Any
    head: nn.Conv2d  # to one logit
    map_weights: list[float]  # of `Outputs.maps` in the loss
    upsamples_to_input = False  # whether prediction takes the logits to the input's size before the photo's

    def encode(self, images: Tensor) -> list[Tensor]:
        """Feature maps, N×C×h×w each. The trainer caches them while the encoder is frozen."""
        return list(self.encoder(images))

    def decode(self, features: list[Tensor], images: Tensor) -> Outputs:
        raise NotImplementedError

    def forward(self, images: Tensor) -> Outputs:
        return self.decode(self.encode(images), images)

    def tunable_encoder_parameters(self) -> list[nn.Parameter]:
        return list(self.encoder.parameters())

    def prepare_for_inference(self) -> None:
        """Drops what only training needs. The outputs stay the same."""
        self.eval().requires_grad_(False)


class IteratingNetwork(Network):
    """A network whose decoder runs several times. Each part is a graph, so prediction can choose how often."""

    iterations: int

    def begin(self, features: list[Tensor]) -> State:
        """The first iteration. Its state holds the maps so far as `maps`, N×1×h×w."""
        raise NotImplementedError

    def iterate(self, state: State) -> State:
        """A further iteration: the tensors of the state that it changes, `maps` with one more channel."""
        raise NotImplementedError

    def conclude(self, features: list[Tensor], state: State) -> Outputs:
        """The outputs after the last iteration. Their `maps` lack those of the iterations."""
        raise NotImplementedError

    def decode(self, features: list[Tensor], images: Tensor) -> Outputs:
        state = self.begin(features)
        for _ in range(self.iterations - 1):
            state |= self.iterate(state)
        outputs = self.conclude(features, state)
        outputs.maps += state["maps"].split(1, dim=1)
        return outputs


def resize(maps: Tensor, size: Any) -> Tensor:
    """Bilinear, without antialiasing, as images are resized."""
    return F.interpolate(maps, size=size, mode="bilinear")


def resize_like(maps: Tensor, other: Tensor) -> Tensor:
    """Bilinear with the corner pixels aligned, as both papers' decoders resize."""
    return F.interpolate(maps, size=other.shape[2:], mode="bilinear", align_corners=True)


class BatchNorm(nn.BatchNorm2d):
    """Uses its running statistics where a batch has one value per channel, so batches of one train."""

    def forward(self, maps: Tensor) -> Tensor:
        if self.training and maps[:, 0].numel() == 1:
            return F.batch_norm(maps, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)
        return super().forward(maps)


def conv_norm(
    inputs: int, outputs: int, kernel: int, activation: nn.Module | None = None, **geometry: Any
) -> nn.Sequential:
    """A convolution without bias and a batch norm. Unless told otherwise, the padding keeps the size."""
    geometry.setdefault("padding", geometry.get("dilation", 1) * (kernel // 2))
    layers = [nn.Conv2d(inputs, outputs, kernel, bias=False, **geometry), BatchNorm(outputs)]
    return nn.Sequential(*layers, *([activation] if activation else []))
