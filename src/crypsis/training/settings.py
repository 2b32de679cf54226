"""Everything that decides a run, as one typed configuration.

Later layers win: these defaults (the papers'), the network's preset, the recipe, then single overrides.
"""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from crypsis.common.errors import CrypsisError
from crypsis.common.validation import validated
from crypsis.data.datasets import LabelChoice
from crypsis.losses.cross_view import TransformName
from crypsis.models.card import read_card
from crypsis.models.registry import DEFAULT_MODEL, NAMED, architecture_of, locate

Side = Annotated[int, Field(gt=32)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Phase(Section):
    epochs: NonNegativeInt | Literal["auto"] = 0
    rate: PositiveFloat = 1e-3  # the decoder's peak
    sizes: list[Side] = []  # of the input, spread evenly over the epochs; `size` if there are none


class Optimiser(Section):
    kind: Literal["adamw", "sgd"] = "adamw"
    schedule: Literal["cosine", "linear", "steps", "triangle"] = "cosine"
    decay_every: PositiveInt = 30  # epochs, for "steps"
    encoder_share: NonNegativeFloat = 1  # of the decoder's rate
    weight_decay: NonNegativeFloat = 1e-4
    clip_value: NonNegativeFloat = 0
    clip_norm: NonNegativeFloat = 0


class Augment(Section):
    """The chance of each change to a photo."""

    flip: Share = 0
    zoom: Share = 0
    colour: Share = 0
    blur: Share = 0
    paste: Share = 0
    empty_crop: Share = 0
    close_up: Share = 0
    turn: Share = 0
    patchwork: Share = 0
    second_object: Share = 0
    night: Share = 0


class Loss(Section):
    """Weights and forms. All but `presence` concern scribbles; a `start` is a share of the phase's epochs."""

    presence: NonNegativeFloat = 0.3
    affinity: NonNegativeFloat = 0.3
    affinity_form: Literal["code", "paper"] = "code"
    affinity_radius: PositiveInt = 5
    affinity_scale: Part = 0.25
    significance: NonNegativeFloat = 0.3
    significance_start: Share = 60 / 150
    significance_channels: Literal["code", "paper"] = "code"
    cross_view: NonNegativeFloat = 1
    reliability_bias: Share = 0.3
    ssim_share: Share = 0.85
    transforms: list[TransformName] = ["flip", "translation", "crop"]
    combine_transforms: bool = False
    inside_view: NonNegativeFloat = 0.05
    inside_view_start: Share = 20 / 150
    inside_view_on_all: bool = False
    feature_affinity: NonNegativeFloat = 0
    background_prior: NonNegativeFloat = 0


class Settings(Section):
    model: str = DEFAULT_MODEL
    scratch: bool = False
    encoder: str | None = None
    pretrained: bool = True
    decoder: str | None = None  # with `scratch`: a model whose decoder is the start, as far as its shapes fit
    network: dict[str, Any] = {}
    size: Side | None = None
    keep_aspect: bool = False  # whether tuning batches photos of like shape, instead of squashing all to squares
    least_size: Part = 1  # each tuning step draws its size between this share of the epoch's size and all of it
    labels: LabelChoice = "auto"
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.1
    seed: NonNegativeInt = 0
    batch: PositiveInt = 16
    presence_share: Part = 1  # of the empty and present photos, in each epoch
    favour: str = "*"  # a pattern for the names of the labelled photos that are in every epoch
    other_share: Part = 1  # of the other labelled photos, in each epoch
    frozen: Phase = Phase()
    tuned: Phase = Phase()
    optimiser: Optimiser = Optimiser()
    augment: Augment = Augment()
    loss: Loss = Loss()
    gain: PositiveFloat = 1
    bias: float = 0
    recall: Share = 0.97
    licence: str | None = None
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    device: str = "auto"
    cache_gb: NonNegativeFloat = 8


def read_choices(recipe: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe with the overrides, whose keys are dotted, as in `tuned.epochs`."""
    chosen = _read(recipe) if recipe else {}
    for key, value in overrides.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        chosen = _merged(chosen, value)
    return chosen


def resolve_settings(
    recipe: Path | None, overrides: Mapping[str, Any], earlier: dict[str, Any] | None = None
) -> Settings:
    """`earlier` is the record of a run to resume. What the preset has gained since then stays off."""
    chosen = read_choices(recipe, overrides)
    model = str(chosen.get("model", Settings().model))
    preset = _read(architecture_of(NAMED[model] if model in NAMED else read_card(locate(model))).preset)
    return validated(Settings, _merged(_narrowed(preset, earlier) if earlier else preset, chosen))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise CrypsisError(f"{path} is not a TOML recipe: {error}") from None


def _narrowed(values: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _narrowed(value, known[key]) if isinstance(value, dict) else value
        for key, value in values.items()
        if key in known
    }


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
