"""CycleGAN's networks (Zhu et al., 2017), which translate salient photos into camouflaged ones."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from crypsis.common.tensors import masked_mean
from crypsis.models.network import Options

HEADROOM = 0.9  # scales a photo before its atanh, so that black and white can still be changed


class CycleGanOptions(Options):
    """The size and the form of the translator's networks."""

    width: PositiveInt = 16
    """The channels of each network's first layer."""
    blocks: PositiveInt = 3
    """The residual blocks in each generator."""
    residual: bool = True
    """Whether a generator adds a change to the full-size photo, and so need not learn to redraw it."""
    sees_mask: bool = True
    """Whether the camouflaging generator gets the mask, and shifts the object towards the background's mean colour."""


def _norm(channels: int) -> nn.Module:
    return nn.GroupNorm(channels, channels, affine=False)  # instance norm, by its faster kernel


def _reflected(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _unit(conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, _norm(conv.out_channels), nn.ReLU())


class Generator(nn.Module):
    """A ResNet generator. Images are N×3×H×W in -1..1, at any size, and masks N×1×H×W in 0..1."""

    def __init__(self, options: CycleGanOptions, sees_mask: bool) -> None:
        super().__init__()
        self.residual, self.sees_mask = options.residual, sees_mask
        width, deep = options.width, 4 * options.width
        self.down = nn.Sequential(
            _unit(_reflected(3 + sees_mask, width, 7)),
            *(_unit(nn.Conv2d(narrow, 2 * narrow, 3, 2, 1)) for narrow in (width, 2 * width)),
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(_unit(_reflected(deep, deep, 3)), _reflected(deep, deep, 3), _norm(deep))
            for _ in range(options.blocks)
        )
        self.up = nn.Sequential(
            *(_unit(nn.ConvTranspose2d(2 * narrow, narrow, 3, 2, 1, 1)) for narrow in (2 * width, width)),
            _reflected(width, 3 + sees_mask, 7),
        )

    def raw_output(self, images: Tensor, masks: Tensor | None = None) -> Tensor:
        """The last layer's output, N×3×H×W or, if it sees the mask, N×4×H×W.

        Three channels are the picture before its tanh or, for a residual generator, the change to it.
        The fourth is the logit of the tint's strength.
        """
        height, width = images.shape[2:]
        maps = torch.cat([images, 2 * masks - 1], dim=1) if self.sees_mask and masks is not None else images
        right, bottom = (max(-side % 4, 8 - side) for side in (width, height))  # to a multiple of 4, at least 8
        maps = self.down(F.pad(maps, (0, right, 0, bottom), "replicate"))
        for block in self.blocks:
            maps = maps + block(maps)
        return self.up(maps)[..., :height, :width].float()

    def compose(self, images: Tensor, raw: Tensor, masks: Tensor | None = None) -> Tensor:
        """The translated images, from the originals and a `raw_output` of their size."""
        change, strength = raw[:, :3], raw[:, 3:].sigmoid()
        if self.residual:
            result = ((HEADROOM * images.clamp(-1, 1)).atanh() + change).tanh() / HEADROOM
        else:
            result = change.tanh()
        if not self.sees_mask or masks is None:
            return result
        # Instance norm hides mean colours from the network, so it only says how far each pixel goes that way.
        towards_background = masked_mean(images, 1 - masks) - masked_mean(images, masks)
        return result + strength * masks * towards_background

    def forward(self, images: Tensor, masks: Tensor | None = None) -> Tensor:
        """The translated images."""
        return self.compose(images, self.raw_output(images, masks), masks)


def _discriminator(width: int) -> nn.Sequential:
    """The 70×70 PatchGAN."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        layers += [nn.Conv2d(inputs, 2 * inputs, 4, stride, 1), _norm(2 * inputs), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


class CycleGan(nn.Module):
    """Two generators and two discriminators.

    `hide` makes salient photos camouflaged, and `reveal` does the reverse. `judge_camouflaged` and `judge_salient` are
    the discriminators, which tell real photos of their domain from translated ones.
    """

    def __init__(self, options: CycleGanOptions) -> None:
        super().__init__()
        self.hide, self.reveal = Generator(options, options.sees_mask), Generator(options, sees_mask=False)
        self.judge_camouflaged, self.judge_salient = _discriminator(options.width), _discriminator(options.width)
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, std=0.02 if name.endswith("weight") else 0)
