"""Fitting a run from scratch to a small set. It has few steps to learn in, so each must count."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, median

from crypsis.models.card import Card
from crypsis.training.batches import automatic_epochs, relative_cost
from crypsis.training.settings import Settings

LEAST_BATCH = 4
LEAST_SIZE = 224


def sized_to_photos(settings: Settings, card: Card, sides: Sequence[float], stride: int) -> tuple[Settings, Card]:
    """The run and its model, with no size above that of the training photos, whose `sides` are those of squares.

    Enlarging a whole photo shows nothing new. Automatic epochs take the time that this saves.
    """
    side = max(round(median(sides) / stride), -(-LEAST_SIZE // stride)) * stride
    if not settings.follow_photos or side >= card.preprocessing.size:
        return settings, card
    tuned = settings.tuned
    if tuned.epochs == "auto" and tuned.sizes:
        before, after = (fmean(relative_cost(min(size, most)) for size in tuned.sizes) for most in (1e9, side))
        tuned = tuned.model_copy(update={"epochs": round(automatic_epochs("tuned", len(sides)) * before / after)})
    card = replace(card, preprocessing=replace(card.preprocessing, size=side))
    return settings.model_copy(update={"tuned": tuned}), replace(card, search=card.search and card.search.up_to(side))


def with_enough_steps(settings: Settings, photos: int, processes: int) -> Settings:
    """The settings with half the batch, if tuning would else take fewer than `least_steps`."""
    epochs = automatic_epochs("tuned", photos) if settings.tuned.epochs == "auto" else settings.tuned.epochs
    if epochs * photos >= settings.least_steps * settings.batch or settings.batch // 2 < max(LEAST_BATCH, processes):
        return settings
    return settings.model_copy(update={"batch": settings.batch // 2})
