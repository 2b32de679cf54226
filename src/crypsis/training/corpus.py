"""The photos of a run: checked before training starts, decoded once, and split."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Dataset, Example, Kind, LabelChoice, read_dataset, read_unlabelled
from crypsis.data.labels import BACKGROUND, OBJECT, check_shapes_alike, resize_scribbles
from crypsis.data.photos import Photo, read_photo
from crypsis.models.preprocessing import Preprocessing, Shape
from crypsis.training.cache import DiskCache

MAX_VALIDATION = 400  # photos of each kind
MIN_TO_SPLIT = 20  # with fewer photos of a kind, none can be spared


@dataclass(frozen=True)
class Scene:
    """A photo and its label, at one size."""

    rgb: np.ndarray  # h×w×3 uint8
    label: np.ndarray  # h×w uint8: a soft mask on 0..255, scribbles, or zeros
    kind: Kind
    unlabelled: np.ndarray | None = None  # h×w uint8 on 0..255: how much of each pixel a mask leaves open

    @property
    def object_pixels(self) -> np.ndarray:
        """h×w bool."""
        return self.label == OBJECT if self.kind == "scribble" else self.label > 128

    @property
    def is_complete(self) -> bool:
        """Whether the label says of every pixel if it is object."""
        return self.kind in ("mask", "empty") and self.unlabelled is None

    def transformed(self, change: Callable[[np.ndarray], np.ndarray]) -> "Scene":
        """The scene with one change of geometry made to all its arrays."""
        unlabelled = None if self.unlabelled is None else change(self.unlabelled)
        return Scene(change(self.rgb), change(self.label), self.kind, unlabelled)

    def resized(self, preprocessing: Preprocessing, shape: Shape) -> "Scene":
        """The scene in this shape."""

        def resize(pixels: np.ndarray) -> np.ndarray:
            return np.rint(preprocessing.resized(pixels, shape)).astype(np.uint8)

        if self.label.shape == shape:
            return self
        if self.kind == "scribble":
            return Scene(resize(self.rgb), resize_scribbles(self.label, shape.width, shape.height), self.kind)
        return self.transformed(resize)


def gather(data: Sequence[Path], labels: LabelChoice, empty: Sequence[Path], present: Sequence[Path]) -> list[Example]:
    """The examples to train and validate on. All that is left out is named."""
    examples = []
    for root in data:
        dataset = read_dataset(root, labels)
        examples += dataset.examples + dataset.validation
        if boxed := [str(example.photo) for example in examples if example.kind == "boxes"]:
            raise CrypsisError(f"these photos have boxes, but training needs outlines or strokes:{name_some(boxed)}")
        _note_left_out(root, dataset)
    examples += [example for folder in empty for example in read_unlabelled(folder, "empty")]
    return examples + [example for folder in present for example in read_unlabelled(folder, "present")]


def _note_left_out(root: Path, dataset: Dataset) -> None:
    for paths, fault in (
        (dataset.unlabelled, "photos have no label"),
        (dataset.orphans, "labels have no photo"),
        ([example.photo for example in dataset.outside], "labelled photos are not in train/ or train.txt"),
    ):
        if paths:
            note(f"{root}: {len(paths)} {fault}, and are left out:{name_some([str(path) for path in paths], 50)}")
    if dataset.test:
        note(f"{root}: its {len(dataset.test)} test photos are left out")
    if missing := [reader.missing for reader in dataset.catalogue.homeless]:
        note(f"{root}: {len(missing)} labels have no photo, and are left out:{name_some(missing, 50)}")
    for line in dataset.faults + dataset.catalogue.remarks:
        note(line)


def held_out(examples: list[Example], share: float) -> list[Example]:
    """Names decide, so runs with other seeds share their validation photos."""
    ranked = sorted(examples, key=lambda example: hashlib.sha256(os.fsencode(example.name)).digest())
    return ranked[: min(int(share * len(ranked)), MAX_VALIDATION)] if len(ranked) >= MIN_TO_SPLIT else []


class Corpus:
    """Scenes by index. With `keep_detail` they keep their shape and enough pixels to zoom into."""

    def __init__(
        self, examples: list[Example], preprocessing: Preprocessing, keep_detail: bool, cache: DiskCache
    ) -> None:
        self.examples, self.preprocessing, self.keep_detail, self.cache = examples, preprocessing, keep_detail, cache
        self.kinds: dict[int, Kind] = {}  # of the usable examples; an empty mask counts as an empty scene
        self.aspects: dict[int, float] = {}  # width over height, of the photos with a mask or scribbles
        self.complete: list[int] = []
        self.resized_labels: set[str] = set()
        faults, blank, one_class = [], [], []
        with progress("Reading photos", len(examples)) as advance:
            for index, scene in enumerate(threaded_map(self._try, range(len(examples)))):
                if isinstance(scene, CrypsisError):
                    faults.append(str(scene))
                elif scene.kind == "scribble" and not scene.label.any():
                    blank.append(str(examples[index].label))
                else:
                    self.kinds[index] = scene.kind
                    if scene.kind in ("mask", "scribble"):
                        self.aspects[index] = scene.label.shape[1] / scene.label.shape[0]
                    self.complete += [index] * scene.is_complete
                    if scene.kind == "scribble" and (scene.label.max() == OBJECT or not scene.object_pixels.any()):
                        one_class.append(str(examples[index].label))
                advance(1)
        if faults := list(dict.fromkeys(faults)):  # every mask of an ambiguous folder says the same
            raise CrypsisError(f"these files cannot be used; mend or remove them:{name_some(faults, 50)}")
        if self.resized_labels:
            note(f"These labels were resized to their photos:{name_some(sorted(self.resized_labels), 50)}")
        if blank:
            note(f"These labels hold no stroke or other labelled pixel, and are left out:{name_some(blank, 50)}")
        if one_class:
            note(f"These labels mark one class only, and leave the rest open:{name_some(one_class)}")

    def _try(self, index: int) -> Scene | CrypsisError:
        try:
            return self[index]
        except CrypsisError as error:
            return error

    def __getitem__(self, index: int) -> Scene:
        key, kind = f"photo-{index}", self.examples[index].kind
        if cached := self.cache.get(key):
            rgb, label, *unlabelled = (tensor.numpy() for tensor in cached)
            scene = Scene(rgb, label, kind, *unlabelled)
        else:
            scene = self._read(self.examples[index])
            arrays = (scene.rgb, scene.label, scene.unlabelled)
            self.cache.put(key, [torch.tensor(array) for array in arrays if array is not None])
        if kind != "mask" or scene.label.max() > 128:
            return scene
        if scene.unlabelled is None:
            return Scene(scene.rgb, scene.label, "empty")
        # An object may hide in what is unlabelled, so this says no more than strokes on the background do.
        return Scene(scene.rgb, (scene.unlabelled == 0) * np.uint8(BACKGROUND), "scribble")

    def _read(self, example: Example) -> Scene:
        side = 2 * self.preprocessing.size
        photo = read_photo(example.photo, side if self.keep_detail else None)
        rgb = photo.rgb
        if self.keep_detail and (shrink := side / np.sqrt(rgb.shape[0] * rgb.shape[1])) < 1:
            shape = (max(round(rgb.shape[1] * shrink), 1), max(round(rgb.shape[0] * shrink), 1))
            rgb = cv2.resize(rgb, shape, interpolation=cv2.INTER_AREA)
        height, width = rgb.shape[:2]
        scene = Scene(rgb, np.zeros((height, width), np.uint8), example.kind)
        if example.kind == "scribble":
            scribbles = example.read_scribbles()
            self._check_shape(example, scribbles, photo)
            scene = Scene(rgb, resize_scribbles(scribbles, width, height), "scribble")
        elif example.kind == "mask":
            mask = example.read_mask()
            self._check_shape(example, mask.levels, photo)
            planes = [mask.levels] if mask.unlabelled is None else [mask.levels, mask.unlabelled * np.uint8(255)]
            label, *unlabelled = (cv2.resize(p, (width, height), interpolation=cv2.INTER_AREA) for p in planes)
            scene = Scene(rgb, label, "mask", *unlabelled)
        return scene if self.keep_detail else scene.resized(self.preprocessing, self.preprocessing.square)

    def _check_shape(self, example: Example, label: np.ndarray, photo: Photo) -> None:
        if label.shape != (photo.height, photo.width):
            check_shapes_alike(example.label, label.shape, (photo.height, photo.width), "photo")
            self.resized_labels.add(str(example.label))

    def split(self, share: float) -> tuple[list[int], list[int]]:
        """Training and validation indices. Where a set has no validation photos, the share is held out of each kind."""
        held = {example for example in self.examples if example.validates}
        undecided = [index for index in self.kinds if self.examples[index].validates is None]
        for kind in set(self.kinds.values()):
            held.update(held_out([self.examples[i] for i in undecided if self.kinds[i] == kind], share))
        validation = [i for i in self.kinds if self.examples[i] in held]
        return [i for i in self.kinds if self.examples[i] not in held], validation
