"""The names of the tensors in the checkpoints of CRNet's authors."""

from crypsis.models.checkpoint_layout import CheckpointLayout

RENAMES = [
    (r"^bkbone\.", "encoder."),
    (r"^pyramid_pooling\.out", "scene.merge"),
    *((rf"^pyramid_pooling\.conv{k + 1}", f"scene.levels.{k}") for k in range(4)),
    *((rf"^rfb\.{k}", f"relation_{16 << k}") for k in (0, 1)),
    *((rf"^conv1\.{k + 1}", f"contrast_{4 << k}.reduce") for k in (0, 1)),
    *((rf"^contrast\.{k}", f"contrast_{4 << k}") for k in (0, 1)),
    *((rf"^aggregation\.{k}", f"aggregation_{4 << k}") for k in (0, 1)),
    *((rf"^fusion\.{k}", f"fusion_{stride}") for k, stride in enumerate((4, 16, 32))),
    (r"^head\.0", "head"),
    *((rf"^head\.{k + 1}", f"auxiliary_heads.{k}") for k in range(4)),
    (r"\.branch(\d)", r".branches.\1"),
    (r"\.conv_cat", ".merge"),
    (r"\.conv_res", ".shortcut"),
    (r"\.conv\.(\d)", r".\1"),
    *((rf"\.(local|context)_{k + 1}", rf".units.{k}.\1.0") for k in (0, 1)),
    *((rf"^(contrast_\d)\.bn{k + 1}", rf"\1.units.{k}.norm") for k in (0, 1)),
    *((rf"\.ca\.{k}", f".units.{k // 2}.{('local', 'context')[k % 2]}.1") for k in range(4)),
    (r"^(contrast.*)\.conv1", r"\1.squeeze.0"),
    (r"^(contrast.*)\.bn1", r"\1.squeeze.1"),
    (r"\.conv_h", ".rows"),
    (r"\.conv_w", ".columns"),
    (r"\.mul\.", ".fusion."),
    (r"\.conv_([12])\.", r".layer\1.0."),
    (r"\.bn_([12])\.", r".layer\1.1."),
    (r"^(aggregation_\d)\.layer1", r"\1.fine"),
    (r"^(aggregation_\d)\.layer2", r"\1.coarse"),
    (r"(fusion\w*)\.layer1", r"\1.first"),
    (r"(fusion\w*)\.layer2", r"\1.second"),
]
LAYOUT = CheckpointLayout(
    model="crnet",
    marker="bkbone.conv1.weight",
    unused=r"(conv1\.[034]|fusion\.3|refine|edge_head|feature_head)\.",
    renames=RENAMES,
)
