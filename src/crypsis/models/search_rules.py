"""The constants of the search and of the score. A model file holds them; these are only where a new model starts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, get_args

from crypsis.common.errors import CrypsisError

Effort = Literal["fast", "standard", "thorough"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
DEFAULT_EFFORT: Effort = "standard"
SIZES = ("glance", "close", "again", "tile", "check")  # those among the rules of an effort


def check_effort(effort: str) -> Effort:
    """The effort, if it is one."""
    if effort not in EFFORTS:
        raise CrypsisError(f"the effort is one of {', '.join(EFFORTS)}, not {effort!r}")
    return effort


@dataclass(frozen=True)
class EffortRules:
    """How much one effort looks. A size is the side of a square with as many pixels as the network's input."""

    glance: int  # the size of the look at the whole photo
    close: int  # of the look at each candidate
    again: int = 0  # of a further look where there is doubt; 0 takes none
    agreement: float = 0.85  # the IoU of two looks' masks below which they leave doubt
    candidates: int = 4  # at most so many get a close look
    faint: float = -4.0  # a place with no higher logit is no candidate
    tile: int = 0  # the size of a tile
    per_tile: float = 0.4  # further candidates for each tile
    check: int = 0  # the size of the first close look at a candidate from a tile, as most are false
    sweeps: Sequence[float] = ()  # for each sweep of tiles, the photo's pixels across one pixel of the input
    least_zoom: float = 2.0  # a sweep is left out unless it magnifies so much more than the glance
    detail: int = 896  # a large photo may be decoded with as few pixels on its shorter side


def _usual_efforts() -> dict[str, EffortRules]:
    return {
        "fast": EffortRules(224, 266, candidates=2, faint=-3.0),
        "standard": EffortRules(280, 336, 420, tile=336, check=196, sweeps=(3.6,), least_zoom=2.4, detail=3000),
        "thorough": EffortRules(
            448, 448, 504, 0.95, 8, faint=-8.0, tile=336, check=280, sweeps=(4.0, 2.0), least_zoom=1.4, detail=6000
        ),
    }


@dataclass(frozen=True)
class SearchRules:
    """Where a search looks, and how it merges what it sees."""

    efforts: Mapping[str, EffortRules] = field(default_factory=_usual_efforts)
    size: int = 448  # of the model that these sizes are for
    stride: int = 14  # the sides of an input are multiples of it
    keeps_aspect: bool = True  # False squashes each view to a square, for a model that was trained on squares
    margin: float = 0.3  # of a candidate's box, on each side of its close look
    min_side: float = 0.2  # of a close look, as a share of the look that found the candidate
    share: float = 0.7  # of a close look in the blend with the wide ones
    share_again: float = 0.55  # of a further close look in the blend with all earlier ones
    overlap: float = 0.12  # of two neighbouring tiles, at least
    rejected: float = 0.0  # a close look with a lower presence logit has settled its candidate
    sure_peak: float = 8.0  # a glance with no higher logit leaves doubt
    sure_empty: float = -3.0  # unless its presence logit is below this

    def scaled(self, size: int, stride: int) -> "SearchRules":
        """The rules for a model of another size or stride."""
        factor = size / self.size

        def scale(effort: EffortRules) -> EffortRules:
            sizes: dict[str, Any] = {name: getattr(effort, name) for name in SIZES}
            sizes = {name: max(round(old * factor / stride), 2) * stride for name, old in sizes.items() if old}
            return replace(effort, **sizes, sweeps=tuple(sweep / min(factor, 1) for sweep in effort.sweeps))

        efforts = {name: scale(effort) for name, effort in self.efforts.items()}
        return replace(self, efforts=efforts, size=size, stride=stride)

    @classmethod
    def from_fields(cls, efforts: dict[str, dict[str, Any]], **others: Any) -> "SearchRules":
        """The inverse of `dataclasses.asdict`."""
        return cls({name: EffortRules(**fields) for name, fields in efforts.items()}, **others)


class Term(NamedTuple):
    """A part of an object's score: the weight of one piece of evidence, which is first clipped to a range."""

    weight: float
    low: float = -30.0
    high: float = 30.0


@dataclass(frozen=True)
class ObjectRules:
    """How a map becomes objects. An object's logit is the constant plus the terms; see `inference.objects.Evidence`."""

    terms: Mapping[str, Term] = field(default_factory=lambda: {"peak": Term(1), "relative_size": Term(2.5)})
    constant: float = 0.0
    reach: float = 0.3  # a piece joins an object across a gap of this share of the root of the object's area
    speck: int = 16  # pixels of the merged map; anything smaller is dropped, unless there is nothing else

    @classmethod
    def with_presence(cls) -> "ObjectRules":
        """The rules for a model whose presence head is trained. A clear map adds to it, but never overrules it."""
        return cls({"wide_presence": Term(1), "peak": Term(1, 2.5, 8), "relative_size": Term(1.5)}, constant=-5.0)

    @classmethod
    def from_fields(cls, terms: dict[str, list[float]], **others: Any) -> "ObjectRules":
        """The inverse of `dataclasses.asdict`."""
        return cls({name: Term(*term) for name, term in terms.items()}, **others)
