"""The names of the tensors in the checkpoints of HitNet's authors."""

from crypsis.models.checkpoint_layout import CheckpointLayout

RENAMES = [
    (r"^backbone\.patch_embed1\.", "encoder.patch_embed."),
    *((rf"^backbone\.patch_embed{k + 1}\.", f"encoder.stages_{k}.downsample.") for k in (1, 2, 3)),
    *((rf"^backbone\.block{k + 1}\.", f"encoder.stages_{k}.blocks.") for k in range(4)),
    *((rf"^backbone\.norm{k + 1}\.", f"encoder.stages_{k}.norm.") for k in range(4)),
    (r"\.dwconv\.dwconv\.", ".dwconv."),
    (r"^Translayer2_0", "project_4"),
    *((rf"^Translayer{level}_1", f"project_{2 ** (level + 1)}") for level in (2, 3, 4)),
    *((rf"^decoder_level{level}", f"stage_{2 ** (level + 1)}") for level in (1, 2, 3, 4)),
    (r"^compress_out2", "feedback_8"),
    (r"^compress_out", "feedback_32"),
    (r"^conv4", "merge"),
    (r"^out_CFM", "iteration_head"),
    (r"^out_SAM", "head"),
    (r"^SAM\.fc_wight", "fusion_gate.overall"),
    (r"^SAM\.fc", "fusion_gate.by_channel"),
    (r"\.CA\.conv_du\.", ".gate."),
    (r"^(\w+)\.conv\.", r"\1.0."),
    (r"^(\w+)\.bn\.", r"\1.1."),
]
LAYOUT = CheckpointLayout(model="hitnet", marker="out_CFM.weight", unused=r"(ca|sa)\.", renames=RENAMES)
