"""Fitting a run to its size and to a small set, and its model's search to the run."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import ceil
from typing import Any

from crypsis.data.datasets import Kind
from crypsis.models.card import Card
from crypsis.training.batches import PHASES, automatic_epochs
from crypsis.training.settings import Phase, Settings

LEAST_BATCH = 4
FEW_MASKS = 500
MOST_EPOCHS = 40  # a handful of photos has no more to teach


def has_few_masks(kinds: Iterable[Kind]) -> bool:
    """Whether a set with these kinds of label is small, and is labelled mostly by masks or boxes."""
    counts = Counter(kinds)
    return counts["scribble"] <= counts["mask"] + counts["boxes"] <= FEW_MASKS


def with_matched_search(card: Card, size: int) -> Card:
    """The card with standard looks of the size that training ended at, if they were smaller.

    A model from scratch sees best at that one size, and has no larger one to look again with.
    """
    if not card.search or (standard := card.search.efforts["standard"]).glance >= size:
        return card
    efforts = {**card.search.efforts, "standard": replace(standard, glance=size, close=size, again=0)}
    return replace(card, search=replace(card.search, efforts=efforts))


def with_enough_steps(settings: Settings, photos: int, processes: int) -> Settings:
    """The settings with half the batch, and then with more epochs, where tuning would take fewer than `least_steps`."""
    tuned, batch = settings.tuned, settings.batch
    epochs = automatic_epochs("tuned", photos) if tuned.epochs == "auto" else tuned.epochs
    if epochs * photos < settings.least_steps * batch and batch // 2 >= max(LEAST_BATCH, processes):
        batch //= 2
    if tuned.epochs == "auto":
        needed = min(ceil(settings.least_steps * batch / photos), MOST_EPOCHS)
        tuned = tuned.model_copy(update={"epochs": max(epochs, needed)})
    return settings.model_copy(update={"batch": batch, "tuned": tuned})


def with_relabelling(settings: Settings, kinds: Iterable[Kind]) -> Settings:
    """The settings without the last phase, unless the labels of these kinds are mostly scribbles and tuning is on."""
    counts = Counter(kinds)
    is_worthwhile = counts["scribble"] > counts["mask"] and settings.tuned.epochs != 0
    return settings if is_worthwhile else settings.model_copy(update={"relabelled": Phase()})


def with_final_size(settings: Settings, choices: Mapping[str, Any]) -> Settings:
    """The settings with a last phase that goes on to a chosen `size`, unless its `sizes` were chosen too."""
    name = next((name for name in reversed(PHASES) if getattr(settings, name).epochs), "frozen")
    phase = getattr(settings, name)
    if (
        not settings.size
        or "sizes" in choices.get(name, {})
        or settings.size <= max(phase.sizes, default=settings.size)
    ):
        return settings
    return settings.model_copy(update={name: phase.model_copy(update={"sizes": [*phase.sizes, settings.size]})})
