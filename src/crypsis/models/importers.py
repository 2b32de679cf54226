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
    layout = _layout_of(checkpoint, list(tensors))
    their_names = {layout.renamed(name): name for name in tensors if not re.match(layout.unused, name)}
    theirs = {name: tensors[their_name] for name, their_name in their_names.items()}
    network, card = modelfile.build(replace(NAMED[layout.model], licence=LICENCE), pretrained=False)
    ours = network.state_dict()
    misshapen = [name for name in theirs if name in ours and ours[name].shape != theirs[name].shape]
    faults = [f"{their_names[name]} is unknown" for name in theirs if name not in ours]
    faults += [f"nothing for {name}" for name in ours if name not in theirs and "num_batches" not in name]
    faults += [f"{their_names[name]} has another shape" for name in misshapen]
    if faults:
        raise CrypsisError(f"{checkpoint} looks like {layout.model}, but has another layout:{name_some(faults)}")
    network.load_state_dict(ours | theirs)
    modelfile.save(target, network, card)
    return card


def _layout_of(checkpoint: Path, keys: list[str]) -> CheckpointLayout:
    """The layout whose marker is among the checkpoint's keys."""
    layouts: list[CheckpointLayout] = [
        resolve_name(architecture.checkpoints) for architecture in ARCHITECTURES.values() if architecture.checkpoints
    ]
    for layout in layouts:
        if layout.marker in keys:
            return layout
    known = " nor ".join(layout.model for layout in layouts)
    raise CrypsisError(f"{checkpoint} has the layout of neither {known}; its keys are:{name_some(keys, 5)}")


def _read(checkpoint: Path) -> dict[str, Tensor]:
    """The checkpoint's state dict, without the wrappers that training scripts put around it."""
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
