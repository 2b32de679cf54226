"""The parts of Lynx's decoder."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, MIDDLE, FINE = 128, 64, 32  # channels at 1, 2 and 4 times the token grid


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU())


def double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Projection(nn.Conv2d):
    """A 1×1 convolution over several N×h×w×C maps, without the copy that joining them would take."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 1)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:  # type: ignore[override]
        first, *others = zip(maps, self.weight.flatten(1).chunk(len(maps), dim=1), strict=True)
        return sum((F.linear(*pair) for pair in others), F.linear(*first, self.bias))


class Tracer(nn.Module):
    """Feeds the map back beside the photo and the early tokens, which still hold legs and antennae.

    It gives a correction to the logits, which starts at zero.
    """

    def __init__(self, early_channels: int) -> None:
        super().__init__()
        self.shapes = Projection(early_channels, 16 * FINE // 2)
        self.compare = conv(4, FINE // 2, stride=2)
        self.mix = nn.Sequential(conv(2 * FINE, FINE), conv(FINE, FINE))
        self.correct = nn.Conv2d(FINE, 4, 3, padding=1)
        for parameter in self.correct.parameters():
            nn.init.zeros_(parameter)

    def forward(self, early: Sequence[Tensor], fine: Tensor, images: Tensor, logits: Tensor) -> Tensor:
        shapes = F.pixel_shuffle(self.shapes(early).permute(0, 3, 1, 2), 4)
        compared = self.compare(torch.cat([images, logits.tanh()], dim=1))
        return F.pixel_shuffle(self.correct(self.mix(torch.cat([fine, shapes, compared], dim=1))), 2)
