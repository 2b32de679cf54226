"""The parts of Lynx's decoder."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, MIDDLE, FINE = 128, 64, 32  # channels at 1, 2 and 4 times the token grid


def conv_relu(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """A 3×3 convolution from `inputs` to `outputs` channels, and a ReLU."""
    layer = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layer, nn.ReLU())


def upsampler(inputs: int, outputs: int) -> nn.Sequential:
    """A sub-pixel convolution, which doubles the height and the width."""
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Tracer(nn.Module):
    """A refinement head for thin parts.

    It sees the map beside the photo and the encoder's early tokens, which still hold legs and antennae.
    """

    def __init__(self, early_channels: int) -> None:
        super().__init__()
        self.shapes = nn.Conv2d(early_channels, 16 * FINE // 2, 1)
        self.compare = conv_relu(4, FINE // 2, stride=2)
        self.mix = nn.Sequential(conv_relu(2 * FINE, FINE), conv_relu(FINE, FINE))
        self.correct = nn.Conv2d(FINE, 4, 3, padding=1)
        for parameter in self.correct.parameters():
            nn.init.zeros_(parameter)

    def forward(self, early: Tensor, fine: Tensor, images: Tensor, logits: Tensor) -> Tensor:
        """A correction to add to the logits, in their shape. Before training it is zero.

        Args:
            early: N×C×h×w early tokens, h×w being the token grid.
            fine: N×`FINE`×4h×4w, the decoder's finest maps.
            images: N×3×8h×8w normalised images.
            logits: N×1×8h×8w.
        """
        shapes = F.pixel_shuffle(self.shapes(early), 4)
        compared = self.compare(torch.cat([images, logits.tanh()], dim=1))
        mixed = self.mix(torch.cat([fine, shapes, compared], dim=1))
        return F.pixel_shuffle(self.correct(mixed), 2)
