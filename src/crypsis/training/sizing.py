"""Fitting a run from scratch to a small set. It has few steps to learn in, so each must count."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt
from statistics import fmean, median

from crypsis.models.card import Card
from crypsis.training.batches import automatic_epochs, relative_cost
from crypsis.training.settings import Settings

LEAST_BATCH = 4
LEAST_SIZE = 224
SIZE_SHARE = 0.75  # of the photos' side
CLOSE_SHARE = 0.5  # of a close look in the blend, as it now adds less to the glance


def sized_to_photos(settings: Settings, card: Card, sides: Sequence[float], stride: int) -> tuple[Settings, Card]:
    """The run and its model, with sizes that suit small training photos, whose `sides` are those of squares.

    Close looks show their detail, so whole photos need no large size. Automatic epochs take some of the time saved.
    """
    side = max(round(SIZE_SHARE * median(sides) / stride), -(-LEAST_SIZE // stride)) * stride
    if not settings.follow_photos or side >= card.preprocessing.size:
        return settings, card
    tuned = settings.tuned
    if tuned.epochs == "auto" and tuned.sizes:
        before, after = (fmean(relative_cost(min(size, most)) for size in tuned.sizes) for most in (1e9, side))
        tuned = tuned.model_copy(update={"epochs": round(automatic_epochs("tuned", len(sides)) * sqrt(before / after))})
    search = card.search and replace(card.search.up_to(side), share=CLOSE_SHARE)
    card = replace(card, preprocessing=replace(card.preprocessing, size=side), search=search)
    return settings.model_copy(update={"tuned": tuned}), card


def with_enough_steps(settings: Settings, photos: int, processes: int) -> Settings:
    """The settings with half the batch, if tuning would else take fewer than `least_steps`."""
    epochs = automatic_epochs("tuned", photos) if settings.tuned.epochs == "auto" else settings.tuned.epochs
    if epochs * photos >= settings.least_steps * settings.batch or settings.batch // 2 < max(LEAST_BATCH, processes):
        return settings
    return settings.model_copy(update={"batch": settings.batch // 2})
