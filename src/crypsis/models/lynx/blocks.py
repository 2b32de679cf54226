"""The parts of Lynx's decoder."""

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


class Tracer(nn.Module):
    """Feeds the map back beside the photo and the early tokens, which still hold legs and antennae.

    It gives a correction to the logits, which starts at zero.
    """

    def __init__(self, early_channels: int) -> None:
        super().__init__()
        self.shapes = nn.Conv2d(early_channels, 16 * FINE // 2, 1)
        self.compare = conv(4, FINE // 2, stride=2)
        self.mix = nn.Sequential(conv(2 * FINE, FINE), conv(FINE, FINE))
        self.correct = nn.Conv2d(FINE, 4, 3, padding=1)
        for parameter in self.correct.parameters():
            nn.init.zeros_(parameter)

    def forward(self, early: Tensor, fine: Tensor, images: Tensor, logits: Tensor) -> Tensor:
        shapes = F.pixel_shuffle(self.shapes(early), 4)
        compared = self.compare(torch.cat([images, logits.tanh()], dim=1))
        return F.pixel_shuffle(self.correct(self.mix(torch.cat([fine, shapes, compared], dim=1))), 2)
