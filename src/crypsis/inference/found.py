"""What a detector found in one photo."""

import os
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from pycocotools import mask as coco

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.labels import encode_mask
from crypsis.data.photos import encode_image
from crypsis.inference.drawing import JPEG_MAX_SIDE, fitted, overlay, with_names
from crypsis.inference.origin import Origin
from crypsis.inference.regions import Box, Region, at_full_size, find_regions, frame_of
from crypsis.models.search_rules import ObjectRules

NOTEBOOK_SIDE = 900
_saving = threading.Lock()  # two threads must not take the same free name


@dataclass(frozen=True)
class FoundObject:
    """One animal or one defect. It may be in several pieces, as behind grass."""

    box: tuple[int, int, int, int]  # x0, y0, x1, y1 in pixels, ends exclusive
    area: int
    score: float  # the chance, from 0 to 1, that it is an object
    mask: dict[str, Any]  # COCO RLE, at the size of the photo
    kind: str | None = None  # its name; None unless the model knows kinds
    kind_score: float | None = None  # from 0 to 1: the chance that the kind is right, if this is an object
    static: bool = False  # whether a fixed camera shows it at the same place on other days

    @classmethod
    def of(cls, region: Region, frame: Box, score: float, **details: Any) -> "FoundObject":
        """The object that fills a region of a photo with this frame."""
        rle = _encode(region.inside, region.box.x0, region.box.y0, (frame.height, frame.width))
        x0, y0, x1, y1 = region.box
        return cls((x0, y0, x1, y1), region.area, score, rle, **details)


@dataclass(frozen=True)
class ScoredRegion:
    """An object or a candidate, while it is still in the pixels of the search's map."""

    region: Region
    score: float
    details: Mapping[str, Any] = field(default_factory=dict)  # further fields of its `FoundObject`


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """In place on one copy, as the map of a large photo takes hundreds of megabytes."""
    values = np.multiply(logits, 0.5, dtype=np.float32)
    np.tanh(values, out=values)
    values += 1
    values *= 0.5
    return values


class Found:
    """What a detector found in one photo or frame. In a notebook, it shows as its overlay.

    `prob` says where an object is if there is one, and `score` whether there is one.

    Attributes:
        score: The chance, from 0 to 1, that the photo holds an object: the best score of its objects and candidates.
        present: Whether the photo has an object, which is so if its score reaches the threshold.
        frame_box: The whole upright photo; it has a `width` and a `height`.
        map: The logits as the search made them, as h×w float32. A large photo's map is smaller than the photo.
        iterations: For a decoder that iterates, its logits after each time, at the network's size.
    """

    def __init__(
        self,
        logits: np.ndarray,
        regions: list[ScoredRegion],
        threshold: float,
        frame_box: Box | None = None,
        iterations: list[np.ndarray] | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.map, self.regions, self.threshold = logits, regions, threshold
        self.frame_box, self.iterations, self.origin = frame_box or frame_of(logits), iterations or [], origin
        self.score = max((scored.score for scored in regions), default=0.0)
        self.present = bool(regions) and self.score >= threshold

    @classmethod
    def from_logits(
        cls,
        logits: np.ndarray,
        score: float,
        threshold: float,
        frame_box: Box | None = None,
        origin: Origin | None = None,
    ) -> "Found":
        """A result in which all that an h×w map marks has one score, as after a person's correction."""
        regions = [ScoredRegion(region, score) for region in find_regions(logits > 0, ObjectRules.reach)]
        return cls(logits, regions, threshold, frame_box, origin=origin)

    def __repr__(self) -> str:
        known = {"path": self.path, "frame": self.frame}
        place = "".join(f"{name}={value}, " for name, value in known.items() if value is not None)
        return f"Found({place}score={self.score:.3f}, objects={len(self.objects)})"

    def _repr_jpeg_(self) -> bytes:
        return encode_image(fitted(np.asarray(self.overlay()), NOTEBOOK_SIDE), ".jpg")

    @property
    def path(self) -> Path | None:
        """The photo or video; None if the photo was not given by a path."""
        return self.origin.path if self.origin else None

    @property
    def frame(self) -> int | None:
        """The frame's number in its video, from 0; None for a photo."""
        return self.origin.frame if self.origin else None

    @property
    def time(self) -> float | None:
        """The frame's seconds from the start of its video; None for a photo."""
        return self.origin.time if self.origin else None

    def overlay(self) -> Image.Image:
        """The upright photo at its full size, with the mask tinted and outlined and any kinds named, in RGB."""
        if not self.origin:
            raise CrypsisError("this result has no photo to draw on")
        names = ((part.box, part.kind) for part in self.objects)
        return Image.fromarray(with_names(overlay(self.origin.pixels(), self.mask), self.frame_box, names))

    def save(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Writes `masks/NAME.png` and `overlays/NAME.jpg` below a folder, and returns their paths.

        NAME is the photo's stem, with its folders below the source of a `scan`, or `CLIP/000012` for a frame. No file
        is replaced: where one holds something else, NAME gets `~2`, `~3` and so on.
        """
        picture = np.asarray(self.overlay())
        suffix = ".jpg" if max(picture.shape) <= JPEG_MAX_SIDE else ".png"
        files = {("masks", ".png"): encode_mask(self.mask), ("overlays", suffix): encode_image(picture, suffix)}
        assert self.origin
        with _saving:
            for number in count(1):
                name = self.origin.name + f"~{number}" * (number > 1)
                contents = {Path(folder, kind, name + suffix): content for (kind, suffix), content in files.items()}
                if all(not path.exists() or path.read_bytes() == content for path, content in contents.items()):
                    break
            for path, content in contents.items():
                write_file(path, content)
        return list(contents)

    def table(self) -> list[dict[str, Any]]:
        """A row for each object, largest first, as `pandas.DataFrame` takes them.

        The columns are `path`, `frame`, `object` (from 1), `score`, `x0`, `y0`, `x1`, `y1` and `area`, in pixels;
        with a model that knows kinds, also `kind` and `kind_score`.
        """
        place = {"path": self.path and str(self.path), "frame": self.frame}
        return [
            place
            | {"object": number, "score": part.score}
            | dict(zip(("x0", "y0", "x1", "y1"), part.box, strict=True))
            | {"area": part.area}
            | ({"kind": part.kind, "kind_score": part.kind_score} if part.kind else {})
            for number, part in enumerate(self.objects, 1)
        ]

    @cached_property
    def logits(self) -> np.ndarray:
        """H×W float32: the map before its sigmoid, at the size of the photo."""
        if frame_of(self.map) == self.frame_box:
            return self.map
        return cv2.resize(self.map, (self.frame_box.width, self.frame_box.height), interpolation=cv2.INTER_LINEAR)

    @cached_property
    def prob(self) -> np.ndarray:
        """H×W float32 in 0..1; never stretched or blanked."""
        return sigmoid(self.logits)

    @cached_property
    def mask(self) -> np.ndarray:
        """H×W bool: the union of the objects."""
        mask = np.zeros((self.frame_box.height, self.frame_box.width), bool)
        for scored in self._at_full_size:
            if scored.score >= self.threshold:
                mask[scored.region.box.window] |= scored.region.inside
        return mask

    @property
    def objects(self) -> list[FoundObject]:
        """Those whose score reaches the threshold, largest first."""
        return [part for part in self._parts if part.score >= self.threshold]

    @property
    def candidates(self) -> list[FoundObject]:
        """What the threshold held back, largest first."""
        return [part for part in self._parts if part.score < self.threshold]

    @cached_property
    def _at_full_size(self) -> list[ScoredRegion]:
        whole = [
            replace(scored, region=at_full_size(scored.region, self.map, self.frame_box)) for scored in self.regions
        ]
        return sorted(whole, key=lambda scored: -scored.region.area)

    @cached_property
    def _parts(self) -> list[FoundObject]:
        return [FoundObject.of(s.region, self.frame_box, s.score, **s.details) for s in self._at_full_size]


def _encode(inside: np.ndarray, left: int, top: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """The RLE of a whole photo from the crop that holds the object, at the cost of the crop alone."""
    height, width = shape
    by_column = np.pad(cv2.transpose(inside.view(np.uint8)), ((0, 0), (1, 1)))
    columns, rows = np.divmod(np.flatnonzero(by_column[:, 1:] != by_column[:, :-1]), len(inside) + 1)
    edges, repeats = np.unique((columns + left) * height + rows + top, return_counts=True)
    edges = edges[(repeats == 1) & (edges < height * width)]  # a run may go on in the next column
    runs = np.diff(edges, prepend=0, append=height * width).tolist()
    packed = coco.frPyObjects({"size": [height, width], "counts": runs}, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def decode_masks(rles: Iterable[dict[str, Any]], width: int, height: int) -> np.ndarray:
    """The union of COCO RLEs, as H×W bool."""
    rles = list(rles)
    if not rles:
        return np.zeros((height, width), bool)
    return cv2.transpose(coco.decode(coco.merge(rles)).T).view(bool)
