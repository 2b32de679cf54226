"""HitNet: a decoder that runs several times, each time fed its own high-resolution result."""

from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from crypsis.models.encoders import create_pyramid
from crypsis.models.hitnet.blocks import FusionGate, attention_stage, plain_stage
from crypsis.models.network import IteratingNetwork, Options, Outputs, State, conv_norm, resize_like

WIDTH, DETAIL_WIDTH = 32, 64  # channels in the decoder, and at stride 4


class HitNetOptions(Options):
    """HitNet's switches. The defaults are those of the authors' released code."""

    iterations: PositiveInt = 4
    """How often the decoder runs."""
    drop_path: float = Field(0.1, ge=0, lt=1)
    """The encoder's rate of stochastic depth."""

    # Where the released code and the printed formulas differ.
    block: Literal["code", "paper"] = "code"
    """An attention block gives input + gate · residual (`code`), or residual + gate · input (`paper`)."""
    feedback_input: Literal["state", "encoder"] = "state"
    """The feedback joins the previous iteration's maps (`state`) or, as in the paper, the encoder's."""
    first_feedback: Literal["skipped", "zero"] = "skipped"
    """The first iteration skips the feedback blocks or, as in the paper, feeds them zeros."""
    final_map: Literal["sum", "fused"] = "sum"
    """The result is the sum of the fused and the last iteration's logits or, as in the paper, the fused alone."""

    # The paper's ablations.
    stages: Literal["attention", "plain"] = "attention"
    """The decoder's stages are attention blocks, or plain convolutions."""
    fusion: Literal["adaptive", "sum"] = "adaptive"
    """The last iteration and the finest features are gated before they are added, or simply added."""
    tie: bool = True
    """Whether the loss counts every iteration's map, and not only the last."""
    feedback_block: bool = True
    """Whether the feedback passes through a convolution, and is not simply added."""
    multi_fusion: bool = True
    """Whether the feedback goes to stride 8 as well as to stride 32."""


class HitNet(IteratingNetwork):
    """The network of Hu et al. (AAAI 2023). The number in a layer's name is the stride at which it works.

    Its state holds the maps `fine`, `middle` and `coarse` at strides 8, 16 and 32, and the last iteration's result,
    `feedback`, at stride 8. Each has `WIDTH` channels.
    """

    options_type = HitNetOptions
    stride = 32
    upsamples_to_input = True

    def __init__(self, encoder: str, weights: Path | None, options: HitNetOptions) -> None:
        super().__init__()
        self.options, self.iterations = options, options.iterations
        self.encoder = create_pyramid(encoder, weights, options.drop_path)
        finest, *channels = self.encoder.feature_info.channels()
        last = options.iterations
        iteration_weights = [0.2 * number if options.tie or number == last else 0 for number in range(1, last + 1)]
        self.map_weights = [1.0, *iteration_weights]

        activation = nn.PReLU()  # one slope serves every block
        gates_input = options.block == "paper"
        self.project_8, self.project_16, self.project_32 = (conv_norm(count, WIDTH, 1) for count in channels)
        self.feedback_32 = conv_norm(2 * WIDTH, WIDTH, 8, stride=4, padding=2)
        self.feedback_8 = conv_norm(2 * WIDTH, WIDTH, 1)
        self.stage_32, self.stage_16, self.stage_8 = (
            plain_stage(width) if options.stages == "plain" else attention_stage(width, activation, gates_input)
            for width in (WIDTH, 2 * WIDTH, 3 * WIDTH)
        )
        self.merge = conv_norm(3 * WIDTH, WIDTH, 3)
        self.iteration_head = nn.Conv2d(WIDTH, 1, 1)
        self.narrow_4 = nn.Identity() if finest == DETAIL_WIDTH else conv_norm(finest, DETAIL_WIDTH, 1)
        self.stage_4 = attention_stage(DETAIL_WIDTH, activation, gates_input)
        self.project_4 = conv_norm(DETAIL_WIDTH, WIDTH, 1)
        self.fusion_gate = FusionGate(WIDTH) if options.fusion == "adaptive" else nn.Identity()
        self.head = nn.Conv2d(WIDTH, 1, 1)

    def begin(self, features: list[Tensor]) -> State:
        """The state after the first iteration, from the encoder's maps at strides 4, 8, 16 and 32."""
        _, at_8, at_16, at_32 = features
        fine, middle, coarse = self.project_8(at_8), self.project_16(at_16), self.project_32(at_32)
        if self.options.first_feedback == "zero":
            fed_fine, fed_coarse = self._feed_back(fine, coarse, torch.zeros_like(fine))
        else:
            fed_fine, fed_coarse = fine, coarse
        feedback = self._cross_scales(fed_fine, middle, fed_coarse)
        if self.options.feedback_input == "state":
            fine, coarse = fed_fine, fed_coarse
        maps = self.iteration_head(feedback)
        return {"fine": fine, "middle": middle, "coarse": coarse, "feedback": feedback, "maps": maps}

    def iterate(self, state: State) -> State:
        """Feeds the last result back, decodes again, and returns the part of the state that changes."""
        fine, coarse = self._feed_back(state["fine"], state["coarse"], state["feedback"])
        feedback = self._cross_scales(fine, state["middle"], coarse)
        changed = {"feedback": feedback, "maps": torch.cat([state["maps"], self.iteration_head(feedback)], dim=1)}
        if self.options.feedback_input == "state":
            changed |= {"fine": fine, "coarse": coarse} if self.options.multi_fusion else {"coarse": coarse}
        return changed

    def conclude(self, features: list[Tensor], state: State) -> Outputs:
        """The logits at stride 8, from the last iteration's result and the encoder's finest map."""
        at_4, _, at_16, _ = features
        detail = resize_like(self.project_4(self.stage_4(self.narrow_4(at_4))), state["feedback"])
        fused = self.fusion_gate(state["feedback"]) + self.fusion_gate(detail)
        fused_logits = self.head(fused)
        logits = fused_logits + state["maps"][:, -1:] if self.options.final_map == "sum" else fused_logits
        return Outputs(logits, [fused_logits], head_input=fused, features=at_16, iterations=state["maps"])

    def _cross_scales(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        """One pass of the decoder, from the coarse scale to the fine one."""
        at_middle = self.stage_16(torch.cat([middle, resize_like(self.stage_32(coarse), middle)], dim=1))
        return self.merge(self.stage_8(torch.cat([fine, resize_like(at_middle, fine)], dim=1)))

    def _feed_back(self, fine: Tensor, coarse: Tensor, feedback: Tensor) -> tuple[Tensor, Tensor]:
        """The fine and the coarse map, with the feedback mixed in."""
        if self.options.feedback_block:
            coarse = self.feedback_32(torch.cat([resize_like(coarse, feedback), feedback], dim=1))
            if self.options.multi_fusion:
                fine = self.feedback_8(torch.cat([fine, feedback], dim=1))
        else:
            if self.options.multi_fusion:
                fine = fine + feedback
            coarse = coarse + resize_like(feedback, coarse)
        return fine, coarse
