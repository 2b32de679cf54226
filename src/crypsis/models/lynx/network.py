"""Lynx decides on the encoder's coarse grid, then traces the outline with the photo's own detail."""

from pathlib import Path

import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from crypsis.common.errors import CrypsisError
from crypsis.models.encoders import create_encoder
from crypsis.models.lynx.adapters import AdaptedLinear, add_adapters, merge_adapters
from crypsis.models.lynx.blocks import FINE, MIDDLE, WIDTH, Tracer, conv_relu, upsampler
from crypsis.models.network import Network, Options, Outputs, resize


class LynxOptions(Options):
    """Lynx's switches."""

    adapted_blocks: NonNegativeInt = 8
    """How many of the encoder's last blocks get low-rank adapters."""
    rank: PositiveInt = 32
    """The rank of each adapter."""
    tracer: bool = False
    """Whether a refinement head corrects thin parts, such as legs, from the encoder's early tokens."""


class Lynx(Network):
    """A plain vision transformer with low-rank adapters, a light decoder and a presence head."""

    options_type = LynxOptions
    optional_parts = ("tracer.",)

    def __init__(self, encoder: str, weights: Path | None, options: LynxOptions) -> None:
        super().__init__()
        if not encoder.startswith("vit_"):
            raise CrypsisError(f"Lynx needs a plain vision transformer such as DINOv2, not {encoder}")
        self.encoder = create_encoder(encoder, weights, num_classes=0, dynamic_img_size=True)
        depth, channels = len(self.encoder.blocks), self.encoder.embed_dim
        add_adapters(self.encoder.blocks[max(depth - options.adapted_blocks, 0) :], options.rank)
        quarters = (1, 2, 3, 4) if options.tracer else (2, 3, 4)
        self.tapped_blocks = [quarter * depth // 4 - 1 for quarter in quarters]
        self.stride = self.encoder.patch_embed.patch_size[0]
        self.map_weights = [1.0, 0.4]

        self.project = nn.Conv2d(3 * channels, WIDTH, 1)
        self.relate = Block(WIDTH, num_heads=2, mlp_ratio=2)
        self.smooth = conv_relu(WIDTH, WIDTH)
        self.detail_fine = conv_relu(3, FINE // 2, stride=2)
        self.detail_middle = conv_relu(FINE // 2, FINE, stride=2)
        self.to_middle = upsampler(WIDTH, MIDDLE)
        self.mix_middle = conv_relu(MIDDLE + FINE, MIDDLE)
        self.head = nn.Conv2d(MIDDLE, 1, 1)
        self.to_fine = upsampler(MIDDLE, FINE // 2)
        self.mix_fine = conv_relu(FINE, FINE)
        self.outline = nn.Sequential(nn.Conv2d(FINE, 4, 3, padding=1), nn.PixelShuffle(2))
        self.presence = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * channels + WIDTH, 1))
        self.tracer = Tracer(2 * channels) if options.tracer else None

    def encode(self, images: Tensor) -> list[Tensor]:
        """The encoder's tokens as maps on its h×w grid, C being its width.

        They are, in order: with a tracer, those of the first two tapped blocks (N×2C×h×w); those of the last three
        (N×3C×h×w); and the class token (N×C×1×1).
        """
        tapped = self.encoder.forward_intermediates(
            images, self.tapped_blocks, return_prefix_tokens=True, norm=True, output_fmt="NLC", intermediates_only=True
        )
        patch_tokens, prefix_tokens = zip(*tapped, strict=True)
        grid = (images.shape[2] // self.stride, images.shape[3] // self.stride)
        groups = [patch_tokens[:2], patch_tokens[1:]] if self.tracer else [patch_tokens]
        joined = [torch.cat(group, dim=2) for group in groups]
        class_token = prefix_tokens[-1][:, 0, :, None, None]
        return [*(tokens.unflatten(1, grid).permute(0, 3, 1, 2) for tokens in joined), class_token]

    def decode(self, features: list[Tensor], images: Tensor) -> Outputs:
        """The logits at 8 times the token grid, a rough map at twice the grid, and the presence logits."""
        *early, patches, class_token = features
        rows, columns = patches.shape[2:]
        tokens = self.relate(self.project(patches).flatten(2).transpose(1, 2))
        coarse = tokens.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        coarse = coarse + self.smooth(coarse)

        images = resize(images, (8 * rows, 8 * columns))
        fine_detail = self.detail_fine(images)
        middle = self.mix_middle(torch.cat([self.to_middle(coarse), self.detail_middle(fine_detail)], dim=1))
        rough_logits = self.head(middle)
        fine = self.mix_fine(torch.cat([self.to_fine(middle), fine_detail], dim=1))
        logits = resize(rough_logits, (8 * rows, 8 * columns)) + self.outline(fine)
        if self.tracer:
            logits = logits + self.tracer(early[0], fine, images, logits)

        # Whether there is an object is judged from the scene and from the likeliest places in it.
        deepest = patches[:, -class_token.shape[1] :]
        attention = F.avg_pool2d(rough_logits.detach(), 2).flatten(2).softmax(dim=2).transpose(1, 2)
        likeliest = torch.cat([deepest, coarse], dim=1).flatten(2) @ attention
        presence = self.presence(torch.cat([class_token.flatten(1), likeliest.flatten(1)], dim=1))
        return Outputs(logits, [logits, rough_logits], head_input=middle, features=deepest, presence=presence.flatten())

    def tunable_encoder_parameters(self) -> list[nn.Parameter]:
        """The adapters' parameters. The rest of the encoder stays as the hub has it."""
        adapters = [layer for layer in self.encoder.modules() if isinstance(layer, AdaptedLinear)]
        return [parameter for layer in adapters for parameter in (layer.down, layer.up)]

    def prepare_for_inference(self) -> None:
        """Merges the adapters into the encoder's weights, and stops all training."""
        merge_adapters(self.encoder)
        super().prepare_for_inference()
