"""The settings of a translator's training. The defaults are sized for a CPU."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from crypsis.models.cyclegan import CycleGanOptions
from crypsis.training.settings import Section, Share


class TranslatorSettings(Section):
    """The settings of `crypsis camouflage`."""

    network: CycleGanOptions = CycleGanOptions()
    size: int = Field(96, ge=32)
    """The side of the training crops, in pixels. They are cut from photos resized to an eighth more."""
    batch: PositiveInt = 4
    """The crops from each set in a step, for each process."""
    steps: PositiveInt = 500
    """The number of training steps, unless `epochs` is given."""
    epochs: PositiveInt | None = None
    """The number of passes over the larger set, in place of `steps`."""
    rate: PositiveFloat = 2e-4
    """The learning rate. It is constant for half of the steps, and then falls to 0."""
    cycle: NonNegativeFloat = 10
    """The weight of the cycle loss: a photo translated there and back should be itself again."""
    identity: NonNegativeFloat = 0
    """The weight of the identity loss: a generator should not change a photo that is already of its target set."""
    colour_gap: NonNegativeFloat = 3
    """The weight of the distance between the mean colours of object and background."""
    detail: NonNegativeFloat = 5
    """The weight of keeping the photo's edges, apart from the object's outline."""
    pool: NonNegativeInt = 50
    """How many earlier fakes are kept to show each discriminator again."""
    quantile: Share = 0.75
    """The default threshold is the contrastive index that this share of the `--like` photos stay under."""
    seed: NonNegativeInt = 0
    """The seed of all chance in the run."""
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    """`auto` is bf16 where the hardware has it, and else fp32."""
    device: str = "auto"
    """`cpu`, `mps`, `cuda` or `cuda:1`. `auto` takes a GPU if there is one."""
    cache_gb: NonNegativeFloat = 8
    """The disk space for decoded photos, in GB."""
