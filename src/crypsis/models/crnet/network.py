"""CRNet: low-level contrast and high-level relations, crossed at two scales."""

from pathlib import Path

from torch import Tensor, nn

from crypsis.models.crnet.blocks import (
    WIDTH,
    Aggregation,
    Fusion,
    GlobalExtractor,
    LocalContextContrast,
    SemanticRelation,
)
from crypsis.models.encoders import create_pyramid
from crypsis.models.network import Network, Options, Outputs, conv_norm, resize_like


class CRNetOptions(Options):
    """Switches for the paper's three modules."""

    lcc: bool = True
    """Whether the two fine scales have the local-context contrasted module."""
    lsr: bool = True
    """Whether the two coarse scales have the logical semantic relation module."""
    age: bool = True
    """Whether the coarsest scale has the auxiliary global extractor."""


class CRNet(Network):
    """The network of He et al. (AAAI 2023). The number in a layer's name is the stride at which it works."""

    options_type = CRNetOptions
    stride = 16

    def __init__(self, encoder: str, weights: Path | None, options: CRNetOptions) -> None:
        super().__init__()
        self.encoder = create_pyramid(encoder, weights, drop_path=0)
        channels = self.encoder.feature_info.channels()
        self.map_weights = [1.0, 0.8, 0.6, 0.4, 0.2]

        self.contrast_4, self.contrast_8 = (LocalContextContrast(count, options.lcc) for count in channels[:2])
        self.relation_16, self.relation_32 = (
            SemanticRelation(count) if options.lsr else conv_norm(count, WIDTH, 1, nn.GELU()) for count in channels[2:]
        )
        self.scene = GlobalExtractor(channels[3]) if options.age else None
        self.fusion_32 = Fusion() if options.age else None
        self.fusion_16, self.fusion_4 = Fusion(), Fusion()
        self.aggregation_4, self.aggregation_8 = Aggregation(), Aggregation()
        self.head, *auxiliary = (nn.Conv2d(WIDTH, 1, 3, padding=1) for _ in self.map_weights)
        self.auxiliary_heads = nn.ModuleList(auxiliary)
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Conv2d) and not name.startswith("encoder."):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def decode(self, features: list[Tensor], images: Tensor) -> Outputs:
        """The logits at stride 4, and four auxiliary maps, from the encoder's maps at strides 4, 8, 16 and 32."""
        at_4, at_8, at_16, at_32 = features
        semantic_32 = relation = self.relation_32(at_32)
        if self.scene and self.fusion_32:
            semantic_32 = self.fusion_32(relation, self.scene(at_32))
        semantic_16 = self.fusion_16(self.relation_16(at_16), relation)
        fine = self.aggregation_4(semantic_16, self.contrast_4(at_4))
        coarse = resize_like(self.aggregation_8(semantic_32, self.contrast_8(at_8)), fine)
        fused = self.fusion_4(fine, coarse)
        logits = self.head(fused)
        sources = (fine, coarse, semantic_16, semantic_32)
        auxiliary = [head(source) for head, source in zip(self.auxiliary_heads, sources, strict=True)]
        return Outputs(logits, [logits, *auxiliary], head_input=fused, features=at_16)
