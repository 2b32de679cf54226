"""HitNet: a decoder that runs several times, each time fed its own high-resolution result."""

from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from crypsis.models.encoders import create_pyramid
from crypsis.models.hitnet.blocks import FusionGate, attention_stage, plain_stage
from crypsis.models.network import IteratingNetwork, Options, Outputs, State, conv_norm, resize_like

WIDTH, DETAIL_WIDTH = 32, 64


class HitNetOptions(Options):
    iterations: PositiveInt = 4
    drop_path: float = Field(0.1, ge=0, lt=1)
    # Where the released code (first) and the printed formulas (second) differ.
    block: Literal["code", "paper"] = "code"
    feedback_input: Literal["state", "encoder"] = "state"
    first_feedback: Literal["skipped", "zero"] = "skipped"
    final_map: Literal["sum", "fused"] = "sum"
    # The paper's ablations.
    stages: Literal["attention", "plain"] = "attention"
    fusion: Literal["adaptive", "sum"] = "adaptive"
    tie: bool = True
    feedback_block: bool = True
    multi_fusion: bool = True


class HitNet(IteratingNetwork):
    options_type = HitNetOptions
    stride = 32
    upsamples_to_input = True

    def __init__(self, encoder: str, weights: Path | None, options: HitNetOptions) -> None:
        super().__init__()
        self.options, self.iterations = options, options.iterations
        self.encoder = create_pyramid(encoder, weights, options.drop_path)
        finest, *channels = self.encoder.feature_info.channels()
        last = options.iterations
        self.map_weights = [1.0] + [0.2 * t if options.tie or t == last else 0 for t in range(1, last + 1)]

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
        fine, coarse = self._feed_back(state["fine"], state["coarse"], state["feedback"])
        feedback = self._cross_scales(fine, state["middle"], coarse)
        changed = {"feedback": feedback, "maps": torch.cat([state["maps"], self.iteration_head(feedback)], dim=1)}
        if self.options.feedback_input == "state":
            changed |= {"fine": fine, "coarse": coarse} if self.options.multi_fusion else {"coarse": coarse}
        return changed

    def conclude(self, features: list[Tensor], state: State) -> Outputs:
        at_4, _, at_16, _ = features
        detail = resize_like(self.project_4(self.stage_4(self.narrow_4(at_4))), state["feedback"])
        evidence = self.fusion_gate(state["feedback"]) + self.fusion_gate(detail)
        fused = self.head(evidence)
        logits = fused + state["maps"][:, -1:] if self.options.final_map == "sum" else fused
        return Outputs(logits, [fused], evidence, at_16, iterations=state["maps"])

    def _cross_scales(self, fine: Tensor, middle: Tensor, coarse: Tensor) -> Tensor:
        at_middle = self.stage_16(torch.cat([middle, resize_like(self.stage_32(coarse), middle)], dim=1))
        return self.merge(self.stage_8(torch.cat([fine, resize_like(at_middle, fine)], dim=1)))

    def _feed_back(self, fine: Tensor, coarse: Tensor, feedback: Tensor) -> tuple[Tensor, Tensor]:
        both_scales = self.options.multi_fusion
        if not self.options.feedback_block:
            return fine + feedback if both_scales else fine, coarse + resize_like(feedback, coarse)
        coarse = self.feedback_32(torch.cat([resize_like(coarse, feedback), feedback], dim=1))
        return self.feedback_8(torch.cat([fine, feedback], dim=1)) if both_scales else fine, coarse
