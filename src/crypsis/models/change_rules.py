"""The learnt constants by which a model takes change in a fixed camera's frame as evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crypsis.models.search_rules import Term


@dataclass(frozen=True)
class Layer:
    """A convolution of the small network that reads differences between frames."""

    weights: list[list[list[list[float]]]]  # rows × columns × inputs × outputs
    bias: list[float]
    dilation: int

    @cached_property
    def kernel(self) -> np.ndarray:
        """The weights as float32."""
        return np.array(self.weights, np.float32)


class MapWeights(NamedTuple):
    """The logit of a pixel being an animal's, where there is change and the network has marked nothing."""

    network: float = 0.15
    change: float = 0.3
    below_peak: float = 0.4  # the change, less the highest in its spot
    constant: float = 3.0


def _usual_terms() -> dict[str, Term]:
    return {
        "alone": Term(0.1, -8, 6),
        "marked": Term(0.2, -8, 5),
        "change_peak": Term(0.7, -5, 5),
        "change_mean": Term(0.0, -6, 3),
        "change_elsewhere": Term(-0.5, 0, 4),
    }


@dataclass(frozen=True)
class ChangeRules:
    """How change steers a search. A logit is the constant plus the terms; see `cameras.guide.ChangeEvidence`."""

    layers: Sequence[Layer]
    terms: Mapping[str, Term] = field(default_factory=_usual_terms)
    constant: float = 0.8
    on_map: MapWeights = MapWeights()
    clear: float = 2.2  # from this logit of its own, an object loses nothing by standing still
    faint: float = -1.5  # change with no higher logit is no spot
    spots: int = 8  # at most so many are marked
    close_looks: int = 2  # and so many get a close look
    candidates: int = 2  # beside so many of the network's own
    detail: int = 1050  # a frame may be decoded with as few pixels on its shorter side
    least_peak: float = 0.5  # of the logits with which a spot is marked
    marked_share: float = 0.1  # of a spot; if the network has marked as much, the outline is the network's
    same_texture: float = 0.4  # one less the correlation with another day, up to which an object is static

    @classmethod
    def from_fields(
        cls, layers: list[dict[str, Any]], terms: dict[str, list[float]], on_map: list[float], **others: Any
    ) -> "ChangeRules":
        """The inverse of `dataclasses.asdict`."""
        weighed = {name: Term(*term) for name, term in terms.items()}
        return cls([Layer(**layer) for layer in layers], weighed, on_map=MapWeights(*on_map), **others)
