"""The authors' checkpoints of published networks, as Crypsis model files."""

import re
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

import torch
from torch import Tensor

from crypsis.common.errors import CrypsisError, name_some
from crypsis.models import modelfile
from crypsis.models.card import Card
from crypsis.models.checkpoint_layout import CheckpointLayout
from crypsis.models.registry import ARCHITECTURES, NAMED

LICENCE = "that of the imported checkpoint; the authors' were trained on data for non-commercial use only"


def import_checkpoint(checkpoint: Path, target: Path) -> Card:
    """Writes the checkpoint as a model file, and returns its card. No code in the checkpoint is run."""
    if target.exists() and target.samefile(checkpoint):
        raise CrypsisError(f"{target} is the checkpoint itself; choose another output file")
    tensors = _read(checkpoint)
    layouts: list[CheckpointLayout] = [resolve_name(a.checkpoints) for a in ARCHITECTURES.values() if a.checkpoints]
    layout = next((layout for layout in layouts if layout.marker in tensors), None)
    if not layout:
        known = " nor ".join(layout.model for layout in layouts)
        raise CrypsisError(
            f"{checkpoint} has the layout of neither {known}; its keys are:{name_some(list(tensors), 5)}"
        )
    theirs = {layout.renamed(key): key for key in tensors if not re.match(layout.unused, key)}
    network, card = modelfile.build(replace(NAMED[layout.model], licence=LICENCE), pretrained=False)
    ours = network.state_dict()
    faults = [f"{theirs[key]} is unknown" for key in theirs if key not in ours]
    faults += [f"nothing for {key}" for key in ours if key not in theirs and "num_batches" not in key]
    faults += [
        f"{old} has another shape" for k, old in theirs.items() if k in ours and ours[k].shape != tensors[old].shape
    ]
    if faults:
        raise CrypsisError(f"{checkpoint} looks like {layout.model}, but has another layout:{name_some(faults)}")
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
