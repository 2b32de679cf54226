"""What the trainer, the model file and the backends expect of every network."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch.nn.functional as F
from pydantic import BaseModel, ConfigDict
from torch import Tensor, nn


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
    iterations: list[Tensor] = field(default_factory=list)  # a logit map for each, if the decoder loops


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

    def prepare_for_inference(self, size: int) -> None:
        """Drops what only training needs. The outputs at size×size stay the same."""
        self.eval().requires_grad_(False)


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
