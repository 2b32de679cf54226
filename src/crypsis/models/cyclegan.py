"""CycleGAN's networks (Zhu et al., 2017), which translate salient photos into camouflaged ones."""

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from crypsis.models.network import Options


class CycleGanOptions(Options):
    width: PositiveInt = 16
    blocks: PositiveInt = 3
    residual: bool = True  # a generator adds a change to the photo, and need not learn to redraw it
    sees_mask: bool = True  # the camouflaging generator gets the mask, and can tint the object like its background


def _norm(channels: int) -> nn.Module:
    return nn.GroupNorm(channels, channels, affine=False)  # instance norm, by its faster kernel


def _reflected(inputs: int, outputs: int, kernel: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, padding_mode="reflect")


def _unit(conv: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(conv, _norm(conv.out_channels), nn.ReLU())


class Generator(nn.Module):
    """N×3×H×W in -1..1 to the same, at any size."""

    def __init__(self, options: CycleGanOptions, sees_mask: bool) -> None:
        super().__init__()
        self.residual, self.sees_mask = options.residual, sees_mask
        width, deep = options.width, 4 * options.width
        self.down = nn.Sequential(
            _unit(_reflected(3 + sees_mask, width, 7)),
            *(_unit(nn.Conv2d(w, 2 * w, 3, 2, 1)) for w in (width, 2 * width)),
        )
        self.blocks = nn.ModuleList(
            nn.Sequential(_unit(_reflected(deep, deep, 3)), _reflected(deep, deep, 3), _norm(deep))
            for _ in range(options.blocks)
        )
        self.up = nn.Sequential(
            *(_unit(nn.ConvTranspose2d(2 * w, w, 3, 2, 1, 1)) for w in (2 * width, width)),
            _reflected(width, 3 + sees_mask, 7),
        )

    def drawn(self, images: Tensor, masks: Tensor | None = None) -> Tensor:
        """The picture before its tanh or, for a residual generator, the change; then the tint's strength."""
        height, width = images.shape[2:]
        maps = torch.cat([images, 2 * masks - 1], dim=1) if self.sees_mask and masks is not None else images
        maps = self.down(F.pad(maps, (0, max(-width % 4, 8 - width), 0, max(-height % 4, 8 - height)), "replicate"))
        for block in self.blocks:
            maps = maps + block(maps)
        return self.up(maps)[..., :height, :width].float()

    def finished(self, images: Tensor, drawn: Tensor, masks: Tensor | None = None) -> Tensor:
        change, strength = drawn[:, :3], drawn[:, 3:].sigmoid()
        # The 0.9 keeps black and white movable.
        result = ((0.9 * images.clamp(-1, 1)).atanh() + change).tanh() / 0.9 if self.residual else change.tanh()
        if not self.sees_mask or masks is None:
            return result
        # Instance norm hides mean colours from the network, so it only says how far each pixel goes that way.
        inside, outside = (
            (images * part).sum((2, 3), keepdim=True) / part.sum((2, 3), keepdim=True).clamp(min=1)
            for part in (masks, 1 - masks)
        )
        return result + strength * masks * (outside - inside)

    def forward(self, images: Tensor, masks: Tensor | None = None) -> Tensor:
        return self.finished(images, self.drawn(images, masks), masks)


def _discriminator(width: int) -> nn.Sequential:
    """The 70×70 PatchGAN."""
    layers: list[nn.Module] = [nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2)]
    for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        layers += [nn.Conv2d(inputs, 2 * inputs, 4, stride, 1), _norm(2 * inputs), nn.LeakyReLU(0.2)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))


class CycleGan(nn.Module):
    def __init__(self, options: CycleGanOptions) -> None:
        super().__init__()
        self.hide, self.reveal = Generator(options, options.sees_mask), Generator(options, sees_mask=False)
        self.judge_camouflaged, self.judge_salient = _discriminator(options.width), _discriminator(options.width)
        for name, parameter in self.named_parameters():
            nn.init.normal_(parameter, std=0.02 if name.endswith("weight") else 0)
