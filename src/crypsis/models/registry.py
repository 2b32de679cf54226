"""The networks and the models that Crypsis knows by name. No other file outside a network's folder names one."""

import os
from dataclasses import dataclass
from pathlib import Path

from crypsis.common.errors import CrypsisError
from crypsis.models.card import Card
from crypsis.models.preprocessing import Preprocessing
from crypsis.models.search_rules import SearchRules

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Architecture:
    """A network: its class, its training preset, and what it can do. Classes are named, as they import PyTorch."""

    network: str  # the subclass of `Network`, as "module:name"
    preset: Path
    models: dict[str, Card]  # by the name that users give; `weights/NAME.safetensors` holds any shipped weights
    checkpoints: str | None = None  # the `CheckpointLayout` of its authors' files, as "module:name"
    has_presence_head: bool = False
    compact: bool = False  # whether it is stored in half precision, with activation ranges for int8


ARCHITECTURES = {
    "lynx": Architecture(
        "crypsis.models.lynx.network:Lynx",
        HERE / "lynx/preset.toml",
        {
            name: Card("lynx", encoder, Preprocessing(448, "area"), options, search=SearchRules())
            for name, encoder, options in (
                ("lynx-small", "vit_small_patch14_reg4_dinov2.lvd142m", {}),
                ("lynx-base", "vit_base_patch14_reg4_dinov2.lvd142m", {"tracer": True}),
                ("lynx-large", "vit_large_patch14_reg4_dinov2.lvd142m", {"tracer": True, "adapted_blocks": 10}),
            )
        },
        has_presence_head=True,
        compact=True,
    ),
    "hitnet": Architecture(
        "crypsis.models.hitnet.network:HitNet",
        HERE / "hitnet/preset.toml",
        {"hitnet": Card("hitnet", "pvt_v2_b2.in1k", Preprocessing(704, "antialiased"))},
        checkpoints="crypsis.models.hitnet.checkpoints:LAYOUT",
    ),
    "crnet": Architecture(
        "crypsis.models.crnet.network:CRNet",
        HERE / "crnet/preset.toml",
        {"crnet": Card("crnet", "resnet50.tv_in1k", Preprocessing(320, "linear", scale=256))},
        checkpoints="crypsis.models.crnet.checkpoints:LAYOUT",
    ),
}
NAMED = {name: card for architecture in ARCHITECTURES.values() for name, card in architecture.models.items()}
DEFAULT_MODEL = "lynx-small"


def architecture_of(card: Card) -> Architecture:
    """The entry of a card's network."""
    if card.network not in ARCHITECTURES:
        raise CrypsisError(f"this version of Crypsis cannot build a {card.network} network; upgrade it")
    return ARCHITECTURES[card.network]


def shipped_file(name: str) -> Path | None:
    """The model file that comes with Crypsis under this name, if there is one."""
    path = HERE / "weights" / f"{name}.safetensors"
    return path if name in NAMED and path.is_file() else None


def locate(model: str | os.PathLike[str]) -> Path:
    """The file that a user means by a shipped model's name, a path, or a training run's folder."""
    if isinstance(model, str) and model in NAMED:
        if path := shipped_file(model):
            return path
        importing = ", or convert a checkpoint with crypsis import" if architecture_of(NAMED[model]).checkpoints else ""
        raise CrypsisError(
            f"{model} comes without weights: train it (crypsis train DATA -o RUN -m {model}) "
            f"and give RUN/model.safetensors{importing}"
        )
    path = Path(model) / "model.safetensors" if Path(model).is_dir() else Path(model)
    if not path.is_file():
        raise CrypsisError(f"no model {os.fspath(model)}: give a model file or one of {', '.join(NAMED)}")
    return path
