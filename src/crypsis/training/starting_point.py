"""The networks that a run begins with: the one that it trains, and any teacher."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from crypsis.common.errors import CrypsisError
from crypsis.models import modelfile
from crypsis.models.card import Card, read_card
from crypsis.models.network import Network
from crypsis.models.registry import NAMED, locate, shipped_file
from crypsis.training.settings import Settings


def start_file(settings: Settings) -> Path | None:
    """The model file that the run names; None for a name without shipped weights."""
    return shipped_file(settings.model) if settings.model in NAMED else locate(settings.model)


def starting_point(settings: Settings, earlier: dict[str, Any]) -> tuple[Network, Card]:
    """The network before the first step, and its card. `earlier` is the record of a run to resume."""
    torch.manual_seed(settings.seed)
    start = start_file(settings)
    card, options = read_card(start) if start else NAMED[settings.model], settings.network
    if earlier.get("model") == settings.model:  # a run keeps its architecture, whatever ships by now
        options = modelfile.network_class(card).options_type().model_dump() | earlier["network"] | options
    if start and not settings.scratch:
        network, card, _ = modelfile.load(start, options)
        if settings.encoder not in (None, card.encoder):
            raise CrypsisError(f"{settings.model} is built on {card.encoder}; add --scratch to use another encoder")
    else:
        card = replace(card, encoder=settings.encoder or card.encoder, hub=None, origin=None, presence_shift=None)
        network, card = modelfile.build(replace(card, options=card.options | options), settings.pretrained)
        card = replace(card, licence=f"that of your training data, and of the encoder timm/{card.encoder}")
        if settings.decoder:
            card = replace(card, licence=modelfile.borrow_decoder(network, locate(settings.decoder)).licence)
    size = settings.size or NAMED.get(settings.model, card).preprocessing.size
    for side in (size, *settings.frozen.sizes, *settings.tuned.sizes, *settings.relabelled.sizes):
        if side % network.stride:
            raise CrypsisError(
                f"bad setting: {card.network} needs sizes that are multiples of {network.stride}, not {side}"
            )
    preprocessing = replace(card.preprocessing, size=size)
    search = card.search and replace(card.search.scaled(size, network.stride), keeps_aspect=settings.keep_aspect)
    card = replace(card, change=None)  # it was learnt for other weights, and for animals
    return network, replace(card, preprocessing=preprocessing, search=search, licence=settings.licence or card.licence)


def open_teacher(settings: Settings, student: Network, card: Card) -> tuple[Network | None, Card]:
    """The network to distil, and the student's card with the licence that it inherits from that."""
    if not settings.teacher:
        return None, card
    teacher, teachers_card, _ = modelfile.load(locate(settings.teacher))
    if teachers_card.network != card.network or teacher.stride != student.stride:
        raise CrypsisError(f"bad setting: the teacher must be a {card.network} with a stride of {student.stride}")
    if settings.licence or teachers_card.licence in card.licence:
        return teacher, card
    return teacher, replace(card, licence=f"{card.licence}; and {teachers_card.licence}")
