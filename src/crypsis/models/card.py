"""The header of a model file: all that is needed to use a model, read without PyTorch."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from crypsis.common.errors import CrypsisError
from crypsis.common.files import file_hash
from crypsis.models.preprocessing import Preprocessing

FORMAT = 2
HEADER_KEY = "crypsis"
TRANSLATOR = "translator"
SHIPPED = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Card:
    network: str  # lynx, hitnet, crnet or translator
    encoder: str  # a timm name
    preprocessing: Preprocessing
    options: dict[str, Any] = field(default_factory=dict)  # of the network's architecture
    revision: str | None = None  # of the encoder on the hub; None if the file holds the encoder
    licence: str = ""
    second_look: bool = False
    gain: float = 1.0  # multiplies the logits
    bias: float = 0.0  # is then added to them
    presence_shift: float | None = None  # added to the presence logit; None if that head is not trained
    int8: bool = False  # whether the file holds activation ranges

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self)})


DINOV2_SMALL = "vit_small_patch14_reg4_dinov2.lvd142m"
DINOV2_BASE = "vit_base_patch14_reg4_dinov2.lvd142m"
NAMED = {
    "lynx-small": Card("lynx", DINOV2_SMALL, Preprocessing(448, "area"), second_look=True),
    "lynx-base": Card("lynx", DINOV2_BASE, Preprocessing(448, "area"), {"tracer": True}, second_look=True),
    "hitnet": Card("hitnet", "pvt_v2_b2.in1k", Preprocessing(704, "antialiased")),
    "crnet": Card("crnet", "resnet50.tv_in1k", Preprocessing(320, "linear", scale=256)),
}


def shipped_file(name: str) -> Path | None:
    path = SHIPPED / f"{name}.safetensors"
    return path if name in NAMED and path.is_file() else None


def locate(model: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or of a path."""
    if isinstance(model, str) and model in NAMED:
        if path := shipped_file(model):
            return path
        raise CrypsisError(
            f"{model} comes without weights: train it (crypsis train DATA -o RUN -m {model}) "
            "and give RUN/model.safetensors"
            + ("" if NAMED[model].network == "lynx" else ", or convert a checkpoint with crypsis import")
        )
    path = Path(model) / "model.safetensors" if Path(model).is_dir() else Path(model)
    if not path.is_file():
        raise CrypsisError(f"no model {os.fspath(model)}: give a model file or one of {', '.join(NAMED)}")
    return path


def read_card(path: Path, translator: bool = False) -> Card:
    try:
        with safe_open(path, "numpy") as file:
            fields = json.loads((file.metadata() or {})[HEADER_KEY])
        if fields.pop("format") > FORMAT:
            raise CrypsisError(f"{path} was written by a newer Crypsis; upgrade to open it")
        if (fields["network"] == TRANSLATOR) != translator:
            raise CrypsisError(f"{path} holds a {fields['network']}, not a {TRANSLATOR if translator else 'detector'}")
        return Card(**{**fields, "preprocessing": Preprocessing(**fields["preprocessing"])})
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise CrypsisError(
            f"{path} is not a Crypsis model file, or is damaged; for a .pth checkpoint, use crypsis import"
        ) from None


def model_identity(path: Path) -> str:
    """A hash that two files share if they hold the same model."""
    return file_hash(path)
