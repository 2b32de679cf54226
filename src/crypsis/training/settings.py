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

PRESET = "preset"  # its key among the settings that a run records

Side = Annotated[int, Field(gt=32)]
Share = Annotated[float, Field(ge=0, le=1)]
Part = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    """A group of settings. The docstring below each field is its entry in the manual's reference."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Phase(Section):
    """A phase of training."""

    epochs: NonNegativeInt | Literal["auto"] = 0
    """The passes over the photos. "auto" takes fewer for more photos."""
    rate: PositiveFloat = 1e-3
    """The decoder's peak learning rate."""
    sizes: list[Side] = []
    """The sides of the input, spread evenly over the epochs. If there are none, it is `size`."""


class Optimiser(Section):
    """The optimiser of all phases, and its schedule."""

    kind: Literal["adamw", "muon", "sgd"] = "adamw"
    """AdamW, Muon, which stays steady at higher rates, or SGD with Nesterov momentum."""
    schedule: Literal["cosine", "linear", "steps", "triangle"] = "cosine"
    """How the rate changes over a phase. `steps` divides it by 10 every `decay_every` epochs."""
    decay_every: PositiveInt = 30
    """The epochs between two drops of the rate, for the schedule `steps`."""
    encoder_share: NonNegativeFloat = 1
    """The encoder's learning rate, as a share of the decoder's."""
    weight_decay: NonNegativeFloat = 1e-4
    """The weight decay."""
    clip_value: NonNegativeFloat = 0
    """The limit on each element of the gradient; 0 sets none."""
    clip_norm: NonNegativeFloat = 0
    """The limit on the norm of the whole gradient; 0 sets none."""


class Augment(Section):
    """The chance of each change to a photo."""

    flip: Share = 0
    """The chance that a photo is mirrored."""
    zoom: Share = 0
    """The chance of a crop around the object, like a close look."""
    colour: Share = 0
    """The chance of other light, contrast and saturation, at times grey."""
    blur: Share = 0
    """The chance of a blur, as if the photo had been small."""
    paste: Share = 0
    """The chance that a masked object is pasted, small, into an empty scene, if the run has those."""
    empty_crop: Share = 0
    """The chance of a crop that leaves the masked object out, if the run has empty scenes."""
    close_up: Share = 0
    """The chance of a crop that may cut a masked object."""
    turn: Share = 0
    """The chance of a turn by one to three quarters."""
    tilt: Share = 0
    """The chance of a turn by up to 30 degrees, with the corners filled by reflection."""
    patchwork: Share = 0
    """The chance of a patchwork of two to nine photos, like a tile of a large one."""
    second_object: Share = 0
    """The chance that another photo's object is pasted in."""
    night: Share = 0
    """The chance that a photo is made grey, grainy and lit in one spot, as a camera trap sees at night."""


class Loss(Section):
    """The weights and forms of the losses. Those from `affinity` on concern scribbles. A weight of 0 turns one off."""

    presence: NonNegativeFloat = 0.3
    """The weight of the presence head's loss."""
    distillation: NonNegativeFloat = 1
    """With a `teacher`: the weight of the cross-entropy with its map."""
    likeness: NonNegativeFloat = 0.5
    """With a `teacher`: the weight of seeing the same places as alike as its encoder does."""
    affinity: NonNegativeFloat = 0.3
    """The weight of context affinity (CA): near pixels of like colour should agree."""
    affinity_form: Literal["code", "paper"] = "code"
    """`code` sums absolute differences; `paper` averages the chance of disagreement."""
    affinity_radius: PositiveInt = 5
    """The radius of context affinity's window, in pixels at its scale."""
    affinity_scale: Part = 0.25
    """The scale at which context affinity is computed, as a share of the input's size."""
    significance: NonNegativeFloat = 0.3
    """The weight of semantic significance (SS): near the boundary, pixels with like features should agree."""
    significance_start: Share = 60 / 150
    """The share of the epochs after which semantic significance ramps up."""
    significance_channels: Literal["code", "paper"] = "code"
    """`code` ranks the channels in each block; `paper` ranks them on an image's confident pixels."""
    cross_view: NonNegativeFloat = 1
    """The weight of cross-view consistency (CV): a transformed view should give the transformed map."""
    reliability_bias: Share = 0.3
    """The paper's γ: how much harder the second view is pulled than the first."""
    ssim_share: Share = 0.85
    """The weight of SSIM, against the absolute difference, in the distance between two views."""
    transforms: list[TransformName] = ["flip", "translation", "crop"]
    """The transforms from which the second view's is drawn. With none, the view is only made smaller."""
    combine_transforms: bool = False
    """Whether a view may get several transforms at once."""
    inside_view: NonNegativeFloat = 0.05
    """The weight of inside-view consistency (IV): confident pixels should become more confident."""
    inside_view_start: Share = 20 / 150
    """The share of the epochs after which inside-view consistency ramps up."""
    inside_view_on_all: bool = False
    """Whether inside-view consistency also counts on the auxiliary maps."""
    feature_affinity: NonNegativeFloat = 0
    """The weight of feature affinity: places that look alike to the encoder should agree."""
    background_prior: NonNegativeFloat = 0
    """The weight of a cost on the marked area, which keeps small masks from swelling."""


class Settings(Section):
    """The settings of `crypsis train`."""

    model: str = DEFAULT_MODEL
    """The model to start from: a name, or a model file."""
    scratch: bool = False
    """Whether to start from the pretrained encoder alone, as every name without shipped weights does."""
    encoder: str | None = None
    """A timm name with its tag: a plain ViT for Lynx, and any with strides 4 to 32 for the others."""
    pretrained: bool = True
    """Whether a new encoder gets its weights from the hub, and not random ones."""
    decoder: str | None = None
    """With `scratch`: a model whose decoder is the start, as far as its shapes fit."""
    teacher: str | None = None
    """A larger model of the same network, which sees each tuning step's views too, and is distilled."""
    network: dict[str, Any] = {}
    """The network's own switches."""
    size: Side | None = None
    """The side of the input, a multiple of the network's stride. By default it is the model's."""
    keep_aspect: bool = False
    """Whether tuning batches photos of like shape, instead of squashing all to squares."""
    match_search: bool = False
    """Whether the standard search takes its looks at the size that training ends at, if its glance is smaller."""
    tiles: bool = False
    """Whether photos are also cut into tiles, and the model sweeps as finely, if many objects are small beside them."""
    least_size: Part = 1
    """Each tuning step draws its size between this share of the epoch's size and all of it."""
    labels: LabelChoice = "auto"
    """Which labels to train on. `auto` takes what each photo has, a mask before a scribble."""
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of each kind of label that is held out, unless the data set has a validation split."""
    seed: NonNegativeInt = 0
    """The seed of all chance in the run."""
    batch: PositiveInt = 16
    """The photos in a step, of all processes together."""
    least_steps: NonNegativeInt = 0
    """With fewer tuning steps than this, the batch is halved and "auto" takes more epochs, unless `batch` is given."""
    presence_share: Part = 1
    """The share of the empty and the present photos that each epoch draws."""
    favour: str = "*"
    """A pattern, such as "night/*", for the names of the labelled photos that are in every epoch."""
    other_share: Part = 1
    """The share of the other labelled photos that each epoch draws."""
    frozen: Phase = Phase()
    """The first phase, in which only the decoder trains, on cached encoder features."""
    tuned: Phase = Phase()
    """The second phase, in which the encoder trains too, with augmentation."""
    relabelled: Phase = Phase()
    """The third phase, if most labels are scribbles: the model turns them into masks, and is tuned on those."""
    optimiser: Optimiser = Optimiser()
    augment: Augment = Augment()
    loss: Loss = Loss()
    gain: PositiveFloat = 1
    """Multiplies the logits in the model file. A finished run takes a new value without training again."""
    bias: float = 0
    """Is then added to the logits. A finished run takes a new value without training again."""
    recall: Share = 0.97
    """Scores are raised until this share of the validation photos with an object is found."""
    licence: str | None = None
    """The text that the model file carries as its licence."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 where the hardware has it, and else fp32."""
    device: str = "auto"
    """`cpu`, `mps`, `cuda` or `cuda:1`. `auto` takes a GPU if there is one."""
    cache_gb: NonNegativeFloat = 8
    """The disk space for decoded photos and features, in GB. What does not fit is computed again."""


def read_choices(recipe: Path | None, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe with the overrides, whose keys are dotted, as in `tuned.epochs`."""
    chosen = _read(recipe) if recipe else {}
    for key, value in overrides.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        chosen = _merged(chosen, value)
    return chosen


def preset_for(choices: Mapping[str, Any], earlier: Mapping[str, Any], few_masks: bool = False) -> dict[str, Any]:
    """The defaults of the chosen model. A run whose record is `earlier` keeps those that it began with.

    `few_masks` says that the set is small and not mostly scribbled, which matters from scratch.
    """
    if PRESET in earlier:
        return dict(earlier[PRESET])
    model = str(choices.get("model", DEFAULT_MODEL))
    preset = _read(architecture_of(NAMED[model] if model in NAMED else read_card(locate(model))).preset)
    from_scratch, from_few_masks = preset.pop("from_scratch", {}), preset.pop("from_few_masks", {})
    if choices.get("scratch"):
        preset = _merged(_merged(preset, from_scratch), from_few_masks if few_masks else {})
    if "batch" in choices:
        preset.pop("least_steps", None)
    return _as_recorded(preset, earlier) if earlier else preset


def settings_from(preset: dict[str, Any], choices: dict[str, Any]) -> Settings:
    """The preset with the choices laid over it. Raises `CrypsisError` for a bad setting."""
    return validated(Settings, _merged(preset, choices))


def resolve_settings(recipe: Path | None, overrides: Mapping[str, Any], few_masks: bool = False) -> Settings:
    """The settings of a new run. `few_masks` is as for `preset_for`."""
    choices = read_choices(recipe, overrides)
    return settings_from(preset_for(choices, {}, few_masks), choices)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise CrypsisError(f"{path} is not a TOML recipe: {error}") from None


def _as_recorded(preset: dict[str, Any], recorded: Mapping[str, Any]) -> dict[str, Any]:
    """The preset of a run whose record holds none: the recorded values, and nothing that the record lacks."""
    return {
        key: _as_recorded(value, recorded[key]) if isinstance(value, dict) else recorded[key]
        for key, value in preset.items()
        if key in recorded
    }


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return base | {
        key: _merged(base[key], value) if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }
