"""HitNet's building blocks. Each takes N×`width`×h×w maps, and keeps their shape."""

from torch import Tensor, nn

from crypsis.models.network import conv_norm


class AttentionBlock(nn.Module):
    """A residual block with channel attention.

    The released code gates the residual. With `gates_input` it gates the input, as the paper's formula does.
    """

    def __init__(self, width: int, activation: nn.PReLU, gates_input: bool) -> None:
        super().__init__()
        self.gates_input = gates_input
        first, second = (nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in range(2))
        self.body = nn.Sequential(first, activation, second)
        self.gate = nn.Sequential(
            nn.Conv2d(width, width // 4, 1, bias=False),
            nn.ReLU(),
            nn.Conv2d(width // 4, width, 1, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, maps: Tensor) -> Tensor:
        """The sum of input and residual, one of them gated."""
        residual = self.body(maps)
        gate = self.gate(residual.mean(dim=(2, 3), keepdim=True))
        return residual + gate * maps if self.gates_input else maps + gate * residual


def attention_stage(width: int, activation: nn.PReLU, gates_input: bool) -> nn.Sequential:
    """The decoder's work at one scale: two attention blocks."""
    return nn.Sequential(*(AttentionBlock(width, activation, gates_input) for _ in range(2)))


def plain_stage(width: int) -> nn.Sequential:
    """Two plain convolutions, which take the place of an attention stage in an ablation."""
    return nn.Sequential(*(conv_norm(width, width, 3, nn.ReLU()) for _ in range(2)))


class FusionGate(nn.Module):
    """The gate of the adaptive feature fusion: a weight for each channel and one for the whole map."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.by_channel, self.overall = (
            nn.Sequential(nn.Linear(width, 2, bias=False), nn.ReLU(), nn.Linear(2, outputs, bias=False), nn.Sigmoid())
            for outputs in (width, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        """The maps times both weights, which come from their spatial mean."""
        mean = maps.mean(dim=(2, 3))
        return maps * (self.by_channel(mean) * self.overall(mean))[:, :, None, None]
