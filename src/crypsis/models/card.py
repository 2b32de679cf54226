"""The header of a model file: every constant that decides a result, read without PyTorch."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from crypsis.common.errors import CrypsisError
from crypsis.common.files import file_hash, write_file
from crypsis.models.change_rules import ChangeRules
from crypsis.models.kind_head import KindHead
from crypsis.models.preprocessing import Preprocessing
from crypsis.models.search_rules import ObjectRules, SearchRules

FORMAT = 3
HEADER_KEY = "crypsis"
TRANSLATOR = "translator"
# The tensors of a model file whose names begin so are no weights.
GRAPHS, RANGES = "graphs.", "ranges."
QUERIES, KEYS = ".q_norm", ".k_norm"  # after an attention's name: the layers that timm passes them through
# The graphs of a model file lead from the image to these outputs; only a network that iterates gives the last.
IMAGE, OUTPUTS = "image", ("logits", "presence", "features", "iterations")
EXPORT_SUFFIXES = (".onnx", ".xml")
EXPORT_INSIDES = ("presence", "features")  # tensors of an export that only Crypsis reads


@dataclass(frozen=True)
class HubFile:
    """The file on the Hugging Face hub that holds the weights which a model file leaves out."""

    repository: str
    revision: str | None
    sha256: str | None = None
    tensors: Sequence[str] = ()  # the names there of those that are left out


@dataclass(frozen=True)
class GraphSpec:
    """One ONNX graph of a model. Its other inputs are weights, by their names in the model file or on the hub."""

    name: str
    takes: dict[str, list[int | None]]  # shapes by name; None is any length
    gives: dict[str, list[int | None]]
    iterates: bool = False  # whether it runs once for each iteration after the first


@dataclass(frozen=True)
class Card:
    """A model, but for its tensors."""

    network: str  # a key of `registry.ARCHITECTURES`, or `TRANSLATOR`
    encoder: str  # a timm name
    preprocessing: Preprocessing
    options: dict[str, Any] = field(default_factory=dict)  # of the network's architecture
    hub: HubFile | None = None  # None if the file holds the encoder
    licence: str = ""
    gain: float = 1.0  # multiplies the logits
    bias: float = 0.0  # is then added to them
    presence_shift: float | None = None  # added to the presence logit; None if that head is not trained
    threshold: float = 0.5  # the score from which a candidate is an object, unless the user chooses another
    search: SearchRules | None = None  # None takes one look, at the preprocessing's square
    objects: ObjectRules = field(default_factory=ObjectRules)
    kinds: KindHead | None = None  # None unless it was trained on named kinds
    change: ChangeRules | None = None  # None if it has not learnt to use the other frames of a fixed camera
    int8: bool = False  # a model file holds activation ranges; an export is quantised
    graphs: tuple[GraphSpec, ...] = ()  # in the order in which they run; none before format 3
    origin: str | None = None  # the SHA-256 of the older file that this one was migrated from

    def to_json(self) -> str:
        """The header as a file stores it."""
        return json.dumps({"format": FORMAT, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, path: Path) -> "Card":
        """The card in a header of any format. `path` is only named in messages."""
        fields = json.loads(text)
        version = fields.pop("format")
        if version > FORMAT:
            raise CrypsisError(f"{path} was written by a newer Crypsis; upgrade to open it")
        if version < 3:
            fields = _with_search(_from_format_2(fields))
        fields["preprocessing"] = Preprocessing(**fields["preprocessing"])
        fields["hub"] = fields["hub"] and HubFile(**fields["hub"])
        fields["search"] = fields["search"] and SearchRules.from_fields(**fields["search"])
        fields["kinds"] = KindHead(**fields["kinds"]) if fields.get("kinds") else None
        fields["change"] = ChangeRules.from_fields(**fields["change"]) if fields.get("change") else None
        fields["objects"] = ObjectRules.from_fields(**fields["objects"])
        return cls(**fields | {"graphs": tuple(GraphSpec(**graph) for graph in fields["graphs"])})


def _from_format_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 left the encoder's repository to timm."""
    revision = fields.pop("revision")
    hub = {"repository": f"timm/{fields['encoder']}", "revision": revision} if revision else None
    return fields | {"hub": hub, "graphs": []}


def _with_search(fields: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 left the search to the code, which took two looks of the model's size."""
    search = None
    is_rotary = re.search("rope|dinov3", fields["encoder"])  # such a graph is right at one size only
    if fields.pop("second_look") and not is_rotary:
        size, patch = fields["preprocessing"]["size"], re.search(r"patch(\d+)", fields["encoder"])
        rules = SearchRules(keeps_aspect=False).scaled(size, int(patch[1]) if patch else 16)
        standard = replace(rules.efforts["standard"], glance=size, close=size, again=0)
        search = asdict(replace(rules, efforts={**rules.efforts, "standard": standard}))
    objects = ObjectRules() if fields["presence_shift"] is None else ObjectRules.with_presence()
    return fields | {"search": search, "objects": asdict(objects)}


def read_card(path: Path, translator: bool = False) -> Card:
    """The card of a model file or of an export."""
    try:
        card = Card.from_json(_header(path), path)
    except (SafetensorError, KeyError, TypeError, ValueError, AttributeError, SyntaxError):
        if path.suffix in EXPORT_SUFFIXES:
            remedy = "only what this version's crypsis export wrote can be opened, so export the model again"
        else:
            remedy = "for a .pth checkpoint, use crypsis import"
        raise CrypsisError(f"{path} is not a Crypsis model file, or is damaged; {remedy}") from None
    if (card.network == TRANSLATOR) != translator:
        raise CrypsisError(f"{path} holds a {card.network}, not a {TRANSLATOR if translator else 'detector'}")
    return card


def write_model_file(path: Path, tensors: dict[str, np.ndarray], card: Card) -> None:
    """Writes arrays with a card as their header."""
    write_file(path, safetensors.numpy.save(tensors, {HEADER_KEY: card.to_json()}))


def _header(path: Path) -> str:
    if path.suffix == ".onnx":
        from crypsis.models.onnx_files import read_onnx

        return {entry.key: entry.value for entry in read_onnx(path).metadata_props}[HEADER_KEY]
    if path.suffix == ".xml":
        from xml.etree import ElementTree

        entries = ElementTree.parse(path).iterfind("rt_info/*")
        return {entry.get("name", entry.tag): entry.get("value", "") for entry in entries}[HEADER_KEY]
    with safe_open(path, "numpy") as file:
        return (file.metadata() or {})[HEADER_KEY]


def content_hash(path: Path) -> str:
    """A hash of all that a model file or an export holds."""
    if path.suffix != ".xml":
        return file_hash(path)
    if not (weights := path.with_suffix(".bin")).is_file():
        raise CrypsisError(f"{path} needs its weights, {weights.name}, beside it")
    return hashlib.sha256((file_hash(path) + file_hash(weights)).encode()).hexdigest()


def model_identity(path: Path) -> str:
    """A hash that names a model in results. A migrated file keeps that of its original."""
    return read_card(path).origin or content_hash(path)
