"""Fitting a run from scratch to a small set, and its model's search to the run."""

from dataclasses import replace

from crypsis.models.card import Card
from crypsis.training.batches import automatic_epochs
from crypsis.training.settings import Settings

LEAST_BATCH = 4


def with_matched_search(card: Card, size: int) -> Card:
    """The card with standard looks of the size that training ended at, if they were smaller.

    A model from scratch sees best at that one size, and has no larger one to look again with.
    """
    if not card.search or (standard := card.search.efforts["standard"]).close >= size:
        return card
    efforts = {**card.search.efforts, "standard": replace(standard, glance=size, close=size, again=0)}
    return replace(card, search=replace(card.search, efforts=efforts))


def with_enough_steps(settings: Settings, photos: int, processes: int) -> Settings:
    """The settings with half the batch, if tuning would else take fewer than `least_steps`."""
    epochs = automatic_epochs("tuned", photos) if settings.tuned.epochs == "auto" else settings.tuned.epochs
    if epochs * photos >= settings.least_steps * settings.batch or settings.batch // 2 < max(LEAST_BATCH, processes):
        return settings
    return settings.model_copy(update={"batch": settings.batch // 2})
