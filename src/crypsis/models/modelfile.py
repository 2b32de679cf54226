"""Building networks, and keeping each in one safetensors file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.common.validation import validated
from crypsis.models.card import HEADER_KEY, Card, read_card
from crypsis.models.crnet.network import CRNet
from crypsis.models.encoders import hub_weights
from crypsis.models.hitnet.network import HitNet
from crypsis.models.lynx.network import Lynx
from crypsis.models.network import Network

NETWORKS: dict[str, Any] = {"lynx": Lynx, "hitnet": HitNet, "crnet": CRNet}
RANGES = "ranges."


def build(card: Card, pretrained: bool) -> tuple[Network, Card]:
    """A new network, and its card with every option and the encoder's revision filled in."""
    kind = NETWORKS[card.network]
    options = validated(kind.options_type, card.options, "network.")
    weights = hub_weights(card.encoder, card.revision) if pretrained else None
    revision = weights.parent.name if weights else None
    return kind(card.encoder, weights, options), replace(card, options=options.model_dump(), revision=revision)


def hub_keys(network: Network) -> set[str]:
    """The tensors that training leaves as the hub has them."""
    tuned = {id(parameter) for parameter in network.tunable_encoder_parameters()}
    return {f"encoder.{name}" for name, p in network.encoder.named_parameters() if id(p) not in tuned}


def save(path: Path, network: Network, card: Card, ranges: dict[str, Tensor] | None = None) -> None:
    """Leaves out what the hub holds, unless the card names no revision."""
    left_out = hub_keys(network) if card.revision else set()
    tensors = {key: tensor for key, tensor in network.state_dict().items() if key not in left_out}
    tensors |= {RANGES + name: bounds for name, bounds in (ranges or {}).items()}
    write_tensors(path, tensors, replace(card, revision=card.revision if left_out else None, int8=bool(ranges)))


def write_tensors(path: Path, tensors: dict[str, Tensor], card: Card) -> None:
    tensors = {key: _compact(tensor.detach().cpu().contiguous().clone()) for key, tensor in tensors.items()}
    write_file(path, safetensors.torch.save(tensors, {HEADER_KEY: card.to_json()}))


def _compact(tensor: Tensor) -> Tensor:
    """Half precision, where that loses nothing."""
    return tensor.half() if tensor.is_floating_point() and tensor.half().float().equal(tensor) else tensor


def load(path: Path, options: dict[str, Any] | None = None) -> tuple[Network, Card, dict[str, Tensor]]:
    """The network, its card and its activation ranges. `options` may change what keeps the shapes."""
    card = read_card(path)
    network, card = build(replace(card, options=card.options | (options or {})), pretrained=bool(card.revision))
    tensors = safetensors.torch.load_file(path)
    ranges = {key.removeprefix(RANGES): tensors.pop(key).float() for key in list(tensors) if key.startswith(RANGES)}
    state, optional = network.state_dict(), network.optional_parts if options else ()
    unmatched = (state.keys() ^ tensors.keys()) - (hub_keys(network) if card.revision else set())
    misshapen = any(state[key].shape != tensors[key].shape for key in state.keys() & tensors.keys())
    if misshapen or not all(key.startswith(optional) for key in unmatched):
        changed = f" with {options}; train with --scratch to change the architecture" if options else ""
        raise CrypsisError(f"the tensors in {path} do not fit a {card.network} network{changed}")
    network.load_state_dict(tensors, strict=False)
    return network.eval(), card, ranges
