"""The authors' checkpoints of HitNet and CRNet, as Crypsis model files."""

import re
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from crypsis.common.errors import CrypsisError, name_some
from crypsis.models import modelfile
from crypsis.models.card import NAMED, Card

LICENCE = "that of the imported checkpoint; the authors' were trained on data for non-commercial use only"
Renames = list[tuple[str, str]]  # regular expressions and their replacements, applied in order

HITNET: Renames = [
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
CRNET: Renames = [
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
# By network: a key that only its layout has, the keys that its authors' code never uses, and the renames.
LAYOUTS = {
    "hitnet": ("out_CFM.weight", r"(ca|sa)\.", HITNET),
    "crnet": ("bkbone.conv1.weight", r"(conv1\.[034]|fusion\.3|refine|edge_head|feature_head)\.", CRNET),
}


def import_checkpoint(checkpoint: Path, target: Path) -> Card:
    if target.exists() and target.samefile(checkpoint):
        raise CrypsisError(f"{target} is the checkpoint itself; choose another output file")
    tensors = _read(checkpoint)
    name = next((name for name, (marker, _, _) in LAYOUTS.items() if marker in tensors), None)
    if not name:
        raise CrypsisError(
            f"{checkpoint} has neither HitNet's nor CRNet's layout; its keys are:{name_some(list(tensors), 5)}"
        )
    _, unused, renames = LAYOUTS[name]
    theirs = {_renamed(key, renames): key for key in tensors if not re.match(unused, key)}
    network, card = modelfile.build(replace(NAMED[name], licence=LICENCE), pretrained=False)
    ours = network.state_dict()
    faults = [f"{theirs[key]} is unknown" for key in theirs if key not in ours]
    faults += [f"nothing for {key}" for key in ours if key not in theirs and "num_batches" not in key]
    faults += [
        f"{old} has another shape" for k, old in theirs.items() if k in ours and ours[k].shape != tensors[old].shape
    ]
    if faults:
        raise CrypsisError(f"{checkpoint} looks like {name}, but has another layout:{name_some(faults)}")
    network.load_state_dict(ours | {key: tensors[old] for key, old in theirs.items()})
    modelfile.save(target, network, card)
    return card


def _read(checkpoint: Path) -> dict[str, Tensor]:
    with checkpoint.open("rb") as file:
        try:
            content = torch.load(file, map_location="cpu", weights_only=True)
        except Exception:  # the unpickler fails in many ways
            raise CrypsisError(f"{checkpoint} is not a checkpoint of plain weights; nothing in it was run") from None
    if isinstance(content, dict):
        content = next((content[key] for key in ("state_dict", "model") if key in content), content)
    if not isinstance(content, dict) or not all(isinstance(value, Tensor) for value in content.values()):
        raise CrypsisError(f"{checkpoint} does not hold a state dict")
    return {str(key).removeprefix("module."): value for key, value in content.items()}


def _renamed(key: str, renames: Renames) -> str:
    for pattern, replacement in renames:
        key = re.sub(pattern, replacement, key)
    return key
