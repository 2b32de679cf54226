"""HitNet's building blocks."""

from torch import Tensor, nn

from crypsis.models.network import conv_norm


class AttentionBlock(nn.Module):
    """Two convolutions and a gate per channel. The paper prints the gate on the input, not on the residual."""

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
        residual = self.body(maps)
        gate = self.gate(residual.mean(dim=(2, 3), keepdim=True))
        return residual + gate * maps if self.gates_input else maps + gate * residual


def attention_stage(width: int, activation: nn.PReLU, gates_input: bool) -> nn.Sequential:
    return nn.Sequential(*(AttentionBlock(width, activation, gates_input) for _ in range(2)))


def plain_stage(width: int) -> nn.Sequential:
    return nn.Sequential(*(conv_norm(width, width, 3, nn.ReLU()) for _ in range(2)))


class FusionGate(nn.Module):
    """Weighs a map by channel and as a whole, from its spatial mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.by_channel, self.overall = (
            nn.Sequential(nn.Linear(width, 2, bias=False), nn.ReLU(), nn.Linear(2, outputs, bias=False), nn.Sigmoid())
            for outputs in (width, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        mean = maps.mean(dim=(2, 3))
        return maps * (self.by_channel(mean) * self.overall(mean))[:, :, None, None]
