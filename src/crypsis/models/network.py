"""What the trainer, the model file and the runtimes expect of every network."""

from dataclasses import dataclass
from typing import Any, ClassVar

import torch.nn.functional as F
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn

State = dict[str, Tensor]  # the tensors that one stage of a network hands to the next


class Options(BaseModel):
    """The switches of an architecture: the `network` section of the settings. A model file keeps them."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


@dataclass
class Outputs:
    """What a network gives for a batch of N images. All are floats, and each map has a size h×w of its own."""

    logits: Tensor  # N×1×h×w, the map that prediction resizes to the photo
    maps: list[Tensor]  # N×1×h×w each: the logit maps that the loss supervises
    head_input: Tensor  # N×C×h×w, the decoder's features that `Network.head` reads
    features: Tensor  # N×C×h×w, the encoder's features
    presence: Tensor | None = None  # N logits that the image holds an object, if the network has such a head
    iterations: Tensor | None = None  # N×T×h×w, the logits after each iteration, if the decoder iterates


class Network(nn.Module):
    """The base class of every network that finds objects: an encoder from timm, and a decoder.

    A subclass is built as `Subclass(encoder, weights, options)`, from a timm name, the file of its pretrained weights
    (or None) and an `options_type`. It sets the attributes below and writes `decode`.
    """

    options_type: ClassVar[type[Options]]
    # How the tensor names begin of parts that an option can add to a trained model, or take from it.
    optional_parts: ClassVar[tuple[str, ...]] = ()
    stride: int  # the sides of an input are multiples of it
    encoder: Any  # a timm model
    head: nn.Conv2d  # from `Outputs.head_input` to one logit
    map_weights: list[float]  # of `Outputs.maps` in the loss
    upsamples_to_input = False  # whether prediction takes the logits to the input's size before the photo's

    def encode(self, images: Tensor) -> list[Tensor]:
        """The encoder's feature maps, N×C×h×w each. The trainer caches them while the encoder is frozen."""
        return list(self.encoder(images))

    def decode(self, features: list[Tensor], images: Tensor) -> Outputs:
        """The outputs, from what `encode` made of these images."""
        raise NotImplementedError

    def forward(self, images: Tensor) -> Outputs:
        """The outputs for N×3×H×W normalised float images, H and W being multiples of `stride`."""
        return self.decode(self.encode(images), images)

    def tunable_encoder_parameters(self) -> list[nn.Parameter]:
        """The parameters of the encoder that training may change; by default, all."""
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
        """The outputs after all iterations. Their `maps` end with the map of each iteration."""
        state = self.begin(features)
        for _ in range(self.iterations - 1):
            state |= self.iterate(state)
        outputs = self.conclude(features, state)
        outputs.maps += state["maps"].split(1, dim=1)
        return outputs


def resize(maps: Tensor, size: Any) -> Tensor:
    """N×C×h×w maps at another height and width: bilinear and without antialiasing, as images are resized."""
    return F.interpolate(maps, size=size, mode="bilinear")


def resize_like(maps: Tensor, other: Tensor) -> Tensor:
    """N×C×h×w maps at the size of `other`: bilinear with the corner pixels aligned, as both papers resize."""
    return F.interpolate(maps, size=other.shape[2:], mode="bilinear", align_corners=True)


class BatchNorm(nn.BatchNorm2d):
    """A batch norm that can train on batches of one image."""

    def forward(self, maps: Tensor) -> Tensor:
        """The normalised N×C×h×w maps. Where a channel has a single value, the running statistics serve."""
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
