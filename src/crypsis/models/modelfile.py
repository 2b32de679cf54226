"""Building networks, and keeping each in one safetensors file with its graphs."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from crypsis.common.errors import CrypsisError
from crypsis.common.files import file_hash, write_file
from crypsis.common.validation import validated
from crypsis.models import hub
from crypsis.models.card import EXPORT_SUFFIXES, GRAPHS, HEADER_KEY, RANGES, Card, HubFile, read_card
from crypsis.models.encoders import hub_repository
from crypsis.models.network import Network
from crypsis.models.registry import architecture_of


class Loaded(NamedTuple):
    """A model file, opened in PyTorch."""

    network: Network  # in evaluation mode
    card: Card
    ranges: dict[str, Tensor]  # of the activations, 3×C float32 by layer, for int8; see `models.ranges`


def network_class(card: Card) -> Any:
    """The subclass of `Network` that a card names."""
    return resolve_name(architecture_of(card).network)


def build(card: Card, pretrained: bool) -> tuple[Network, Card]:
    """A new network, and its card with every option and the encoder's file on the hub filled in."""
    network_type = network_class(card)
    options = validated(network_type.options_type, card.options, "network.")
    weights = source = None
    if pretrained:
        source = replace(card.hub or HubFile("", None), repository=hub_repository(card.encoder))
        weights = hub.fetch(source)
        source = replace(source, revision=weights.parent.name, sha256=source.sha256 or file_hash(weights))
    network = network_type(card.encoder, weights, options)
    search = card.search and card.search.scaled(card.search.size, network.stride)
    if getattr(network.encoder, "rope", None) is not None:
        search = None  # the graph of rotary positions is right only at the size that it was traced at
    return network, replace(card, options=options.model_dump(), hub=source, search=search)


def hub_keys(network: Network) -> set[str]:
    """The names of the tensors that training leaves as the hub has them."""
    tuned = {id(parameter) for parameter in network.tunable_encoder_parameters()}
    return {f"encoder.{name}" for name, parameter in network.encoder.named_parameters() if id(parameter) not in tuned}


def _found_on_hub(network: Network, card: Card) -> set[str]:
    """The names of the tensors that prediction can take from the card's file on the hub, just as they are there."""
    untrained = hub_keys(network)
    if not card.hub or not untrained:
        return set()
    # timm renames or reshapes the tensors of some encoders as it loads them, which prediction cannot repeat.
    on_hub = {f"encoder.{key}": value for key, value in safetensors.torch.load_file(hub.fetch(card.hub)).items()}
    readable_by_numpy = {key for key in untrained & on_hub.keys() if on_hub[key].dtype != torch.bfloat16}
    state = network.state_dict()
    return {key for key in readable_by_numpy if on_hub[key].float().equal(state[key].cpu())}


def save(path: Path, network: Network, card: Card, ranges: dict[str, Tensor] | None = None) -> None:
    """Writes a model file. It leaves out what the card's file on the hub holds under the same name."""
    from crypsis.models.tracing import graphs_of

    graphs, left_out = graphs_of(network, card), _found_on_hub(network, card)
    tensors = {key: tensor for key, tensor in network.state_dict().items() if key not in left_out}
    tensors |= {RANGES + name: bounds for name, bounds in (ranges or {}).items()}
    tensors |= {GRAPHS + name: torch.tensor(content) for name, content in graphs.stored.items()}
    names = sorted(key.removeprefix("encoder.") for key in left_out)
    source = replace(card.hub, tensors=names) if card.hub and names else None
    write_tensors(path, tensors, replace(card, hub=source, int8=bool(ranges), graphs=graphs.specs))


def write_tensors(path: Path, tensors: dict[str, Tensor], card: Card) -> None:
    """Writes tensors with a card as their header."""
    tensors = {key: _compact(tensor.detach().cpu().contiguous().clone()) for key, tensor in tensors.items()}
    write_file(path, safetensors.torch.save(tensors, {HEADER_KEY: card.to_json()}))


def _compact(tensor: Tensor) -> Tensor:
    """Half precision, where that loses nothing."""
    return tensor.half() if tensor.is_floating_point() and tensor.half().float().equal(tensor) else tensor


def load(path: Path, options: dict[str, Any] | None = None) -> Loaded:
    """Opens a model file. `options` may change its network in ways that keep the shapes of the tensors."""
    card = read_card(path)
    if path.suffix in EXPORT_SUFFIXES:
        raise CrypsisError(f"{path} is an export, which PyTorch cannot open; give the model file that it was made from")
    changed_card = replace(card, options=card.options | (options or {}), origin=None)
    network, card = build(changed_card, pretrained=bool(card.hub))
    tensors = {key: value for key, value in safetensors.torch.load_file(path).items() if not key.startswith(GRAPHS)}
    ranges = {key.removeprefix(RANGES): tensors.pop(key).float() for key in list(tensors) if key.startswith(RANGES)}
    state = network.state_dict()
    optional = network.optional_parts if options else ()
    unmatched = (state.keys() ^ tensors.keys()) - (hub_keys(network) if card.hub else set())
    misshapen = any(state[key].shape != tensors[key].shape for key in state.keys() & tensors.keys())
    if misshapen or not all(key.startswith(optional) for key in unmatched):
        changed = f" with {options}; train with --scratch to change the architecture" if options else ""
        raise CrypsisError(f"the tensors in {path} do not fit a {card.network} network{changed}")
    network.load_state_dict(tensors, strict=False)
    return Loaded(network.eval(), card, ranges)


def borrow_decoder(network: Network, path: Path) -> Card:
    """Copies each tensor of a model file's decoder that fits the network, and returns the file's card."""
    card, state = read_card(path), network.state_dict()
    decoder = {key: value for key, value in safetensors.torch.load_file(path).items() if not key.startswith("encoder.")}
    fitting = {key: value for key, value in decoder.items() if key in state and state[key].shape == value.shape}
    if not fitting:
        raise CrypsisError(f"no part of the decoder in {path} fits this network")
    network.load_state_dict(fitting, strict=False)
    return card
