"""The photos of a run: checked before training starts, decoded once, and split."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Example, Kind, LabelChoice, read_dataset, read_unlabelled
from crypsis.data.labels import OBJECT, check_shapes_alike, read_scribbles, read_soft_mask, resize_scribbles
from crypsis.data.photos import read_photo
from crypsis.models.preprocessing import Preprocessing
from crypsis.training.cache import DiskCache

MAX_VALIDATION = 400  # photos of each kind
MIN_TO_SPLIT = 20  # with fewer photos of a kind, none can be spared


@dataclass(frozen=True)
class Scene:
    rgb: np.ndarray  # h×w×3 uint8
    label: np.ndarray  # h×w uint8: a soft mask on 0..255, scribbles, or zeros
    kind: Kind

    @property
    def object_pixels(self) -> np.ndarray:
        return self.label == OBJECT if self.kind == "scribble" else self.label > 128

    def resized(self, preprocessing: Preprocessing, size: int) -> "Scene":
        if self.label.shape == (size, size):
            return self
        rgb = np.rint(preprocessing.resized(self.rgb, size)).astype(np.uint8)
        if self.kind == "scribble":
            return Scene(rgb, resize_scribbles(self.label, size, size), self.kind)
        return Scene(rgb, np.rint(preprocessing.resized(self.label, size)).astype(np.uint8), self.kind)


def gather(data: Sequence[Path], labels: LabelChoice, empty: Sequence[Path], present: Sequence[Path]) -> list[Example]:
    examples = []
    for root in data:
        dataset = read_dataset(root, labels)
        examples += dataset.examples
        for paths, fault in ((dataset.unlabelled, "photos have no label"), (dataset.orphans, "labels have no photo")):
            if paths:
                note(f"{root}: {len(paths)} {fault}, and are left out:{name_some([str(p) for p in paths], 50)}")
    examples += [example for folder in empty for example in read_unlabelled(folder, "empty")]
    return examples + [example for folder in present for example in read_unlabelled(folder, "present")]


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
                    if scene.kind == "scribble" and (scene.label.max() == OBJECT or not scene.object_pixels.any()):
                        one_class.append(str(examples[index].label))
                advance(1)
        if faults:
            raise CrypsisError(f"{len(faults)} files cannot be used; mend or remove them:{name_some(faults, 50)}")
        if self.resized_labels:
            note(f"These labels were resized to their photos:{name_some(sorted(self.resized_labels), 50)}")
        if blank:
            note(f"These scribble files hold no stroke, and are left out:{name_some(blank, 50)}")
        if one_class:
            note(f"These scribble files hold strokes of one class only:{name_some(one_class)}")

    def _try(self, index: int) -> Scene | CrypsisError:
        try:
            return self[index]
        except CrypsisError as error:
            return error

    def __getitem__(self, index: int) -> Scene:
        key, kind = f"photo-{index}", self.examples[index].kind
        if cached := self.cache.get(key):
            rgb, label = (tensor.numpy() for tensor in cached)
        else:
            scene = self._read(self.examples[index])
            rgb, label = scene.rgb, scene.label
            self.cache.put(key, [torch.tensor(rgb), torch.tensor(label)])
        return Scene(rgb, label, "empty" if kind == "mask" and label.max() <= 128 else kind)

    def _read(self, example: Example) -> Scene:
        side = 2 * self.preprocessing.size
        photo = read_photo(example.photo, side if self.keep_detail else None)
        rgb = photo.rgb
        if self.keep_detail and (shrink := side / np.sqrt(rgb.shape[0] * rgb.shape[1])) < 1:
            shape = (max(round(rgb.shape[1] * shrink), 1), max(round(rgb.shape[0] * shrink), 1))
            rgb = cv2.resize(rgb, shape, interpolation=cv2.INTER_AREA)
        height, width = rgb.shape[:2]
        label: np.ndarray = np.zeros((height, width), np.uint8)
        if example.label:
            label = (read_scribbles if example.kind == "scribble" else read_soft_mask)(example.label)
            if label.shape != (photo.height, photo.width):
                check_shapes_alike(example.label, label.shape, (photo.height, photo.width), "photo")
                self.resized_labels.add(str(example.label))
            if example.kind == "scribble":
                label = resize_scribbles(label, width, height)
            else:
                label = cv2.resize(label, (width, height), interpolation=cv2.INTER_AREA)
        scene = Scene(rgb, label, example.kind)
        return scene if self.keep_detail else scene.resized(self.preprocessing, self.preprocessing.size)

    def split(self, share: float) -> tuple[list[int], list[int]]:
        """Training and validation indices, with the share held out of each kind."""
        held: set[Example] = set()
        for kind in set(self.kinds.values()):
            held.update(held_out([self.examples[i] for i in self.kinds if self.kinds[i] == kind], share))
        validation = [i for i in self.kinds if self.examples[i] in held]
        return [i for i in self.kinds if self.examples[i] not in held], validation
