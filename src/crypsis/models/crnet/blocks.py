"""CRNet's building blocks. Their maps are N×C×h×w, and have `WIDTH` channels unless a docstring says otherwise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from crypsis.models.network import BatchNorm, conv_norm, resize_like

WIDTH = 64
POOLED_SIDES = (1, 2, 3, 6)  # of the grids of pyramid pooling


class CoordinateAttention(nn.Module):
    """The paper's low-level feature extractor (LFE): a gate for each row and for each column."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.squeeze = nn.Sequential(nn.Conv2d(width, 8, 1), BatchNorm(8), nn.Hardswish())
        self.rows, self.columns = nn.Conv2d(8, width, 1), nn.Conv2d(8, width, 1)

    def forward(self, maps: Tensor) -> Tensor:
        """The gated maps, in the same shape."""
        means = torch.cat([maps.mean(dim=3), maps.mean(dim=2)], dim=2)
        rows, columns = self.squeeze(means[..., None]).split(list(maps.shape[2:]), dim=2)
        return maps * self.rows(rows).sigmoid() * self.columns(columns).sigmoid().transpose(2, 3)


class ContrastUnit(nn.Module):
    """One unit of the LCC module: what a place shows, less what its dilated surroundings show."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.local, self.context = (
            nn.Sequential(nn.Conv2d(WIDTH, WIDTH // 2, 3, padding=d, dilation=d), CoordinateAttention(WIDTH // 2))
            for d in (1, dilation)
        )
        self.norm = BatchNorm(WIDTH // 2)

    def forward(self, maps: Tensor) -> Tensor:
        """The contrast, with half as many channels."""
        return F.relu(self.norm(self.local(maps) - self.context(maps)))


class LocalContextContrast(nn.Module):
    """The local-context contrasted module (LCC). If not `enabled`, for an ablation, it only reduces the channels."""

    def __init__(self, channels: int, enabled: bool) -> None:
        super().__init__()
        self.reduce = conv_norm(channels, WIDTH, 1, nn.GELU())
        self.units = nn.ModuleList([ContrastUnit(dilation=4), ContrastUnit(dilation=8)] if enabled else [])

    def forward(self, maps: Tensor) -> Tensor:
        """From the encoder's `channels` to `WIDTH`, at the same size."""
        maps = self.reduce(maps)
        return torch.cat([unit(maps) for unit in self.units], dim=1) if self.units else maps


class SemanticRelation(nn.Module):
    """The logical semantic relation module (LSR): four branches with ever larger receptive fields."""

    def __init__(self, channels: int) -> None:
        super().__init__()

        def wide_branch(depth: int) -> nn.Sequential:
            return nn.Sequential(
                conv_norm(channels, WIDTH, 1, nn.GELU(), padding=1),
                *(conv_norm(WIDTH, WIDTH, 7, nn.GELU()) for _ in range(depth)),
                conv_norm(WIDTH, WIDTH, 3, dilation=7),
            )

        narrow = nn.Sequential(conv_norm(channels, WIDTH, 1, padding=1))
        self.branches = nn.ModuleList([narrow, wide_branch(1), wide_branch(2), wide_branch(2)])
        self.merge = conv_norm(4 * WIDTH, WIDTH, 3)
        self.shortcut = conv_norm(channels, WIDTH, 1, padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        """From the encoder's N×C×h×w to N×`WIDTH`×(h+2)×(w+2).

        The 1×1 layers are padded, so the map grows by a ring; the authors' weights depend on that.
        """
        branches = torch.cat([branch(maps) for branch in self.branches], dim=1)
        return F.relu(self.merge(branches) + self.shortcut(maps))


def _pooling(length: int, cells: int, device: torch.device) -> Tensor:
    """Adaptive average pooling as a cells×length matrix; ONNX and MPS lack it for lengths that do not divide."""
    cell, place = torch.arange(cells, device=device)[:, None], torch.arange(length, device=device)
    overlaps = (((place + 1) * cells > cell * length) & (place * cells < (cell + 1) * length)).float()
    return overlaps / overlaps.sum(dim=1, keepdim=True)


class GlobalExtractor(nn.Module):
    """The auxiliary global extractor (AGE): pyramid pooling, for the context of the whole scene."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(conv_norm(channels, channels // 4, 1, nn.GELU()) for _ in POOLED_SIDES)
        self.merge = conv_norm(channels + 4 * (channels // 4), WIDTH, 1, nn.GELU())

    def forward(self, maps: Tensor) -> Tensor:
        """From the encoder's `channels` to `WIDTH`, at the same size."""
        height, width = maps.shape[2:]
        levels = []
        for side, layer in zip(POOLED_SIDES, self.levels, strict=True):
            rows, columns = (_pooling(length, side, maps.device) for length in (height, width))
            cells = (rows[:, None, :, None] * columns[None, :, None, :]).flatten(2).flatten(0, 1)
            pooled = (maps.flatten(2) @ cells.T.to(maps.dtype)).unflatten(2, (side, side))
            levels.append(F.interpolate(layer(pooled), (height, width), mode="nearest"))
        return self.merge(torch.cat([maps, *levels], dim=1))


def _refine(stride: int = 1) -> nn.Sequential:
    return conv_norm(WIDTH, WIDTH, 3, nn.ReLU(), stride=stride)


class Fusion(nn.Module):
    """The product of two maps, refined by two convolutions."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = _refine(), _refine()

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        """The fused map, at the size of `fine`."""
        return self.second(self.first(fine * resize_like(coarse, fine)))


class Aggregation(nn.Module):
    """Cross aggregation: it multiplies a semantic map with a finer contrast map, at full and at half size."""

    def __init__(self) -> None:
        super().__init__()
        self.fine, self.coarse, self.down, self.fusion = _refine(), _refine(), _refine(stride=2), Fusion()

    def forward(self, semantic: Tensor, contrast: Tensor) -> Tensor:
        """The aggregated map, at the size of `contrast`."""
        halved = self.down(contrast)
        semantic = resize_like(semantic, halved)
        fine = self.fine(contrast * resize_like(semantic, contrast))
        coarse = self.coarse(halved * semantic)
        return self.fusion(fine, coarse)
