"""The settings of a translator's training. The defaults are sized for a CPU."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from crypsis.models.cyclegan import CycleGanOptions
from crypsis.training.settings import Section, Share


class TranslatorSettings(Section):
    network: CycleGanOptions = CycleGanOptions()
    size: int = Field(96, ge=32)  # of the crops, which are cut from photos an eighth larger
    batch: PositiveInt = 4
    steps: PositiveInt = 500
    epochs: PositiveInt | None = None  # passes over the larger set, in place of `steps`
    rate: PositiveFloat = 2e-4  # constant for the first half, then falling to 0
    cycle: NonNegativeFloat = 10
    identity: NonNegativeFloat = 0
    colour_gap: NonNegativeFloat = 3
    detail: NonNegativeFloat = 5
    pool: NonNegativeInt = 50
    quantile: Share = 0.75  # of the real camouflaged photos' indices; it gives the default threshold
    seed: NonNegativeInt = 0
    precision: Literal["auto", "fp32", "bf16"] = "auto"
    device: str = "auto"
    cache_gb: NonNegativeFloat = 8
