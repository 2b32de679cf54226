"""The photos of a run: checked before training starts, decoded once, and split."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from crypsis.common.errors import CrypsisError, name_some
from crypsis.common.parallel import threaded_map
from crypsis.common.progress import note, progress
from crypsis.data.datasets import Dataset, Example, Kind, LabelChoice, read_dataset, read_unlabelled
from crypsis.data.labels import OBJECT, Mask, check_shapes_alike, encode_mask, read_scribbles, resize_scribbles
from crypsis.data.photos import Photo, read_photo
from crypsis.inference.regions import Box
from crypsis.models.preprocessing import Preprocessing, Shape
from crypsis.models.search_rules import SearchRules
from crypsis.training.cache import DiskCache
from crypsis.training.scene import Scene
from crypsis.training.splitting import held_out, held_out_cameras
from crypsis.training.tiling import INVISIBLE_SIDE, Extent, chosen_tiles, tiles_of

Outliner = Callable[[np.ndarray, Iterable[Sequence[int]]], np.ndarray]  # from a photo and boxes to a bool mask


class Tile(NamedTuple):
    """A part of a large photo."""

    photo: int  # its index
    box: Box


def gather(data: Sequence[Path], labels: LabelChoice, empty: Sequence[Path], present: Sequence[Path]) -> list[Example]:
    """The examples to train and validate on. All that is left out is named."""
    examples = []
    for root in data:
        dataset = read_dataset(root, labels)
        examples += dataset.examples + dataset.validation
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


class Corpus:
    """Scenes by index. With `keep_detail` they keep their shape and enough pixels to zoom into.

    Each photo is a scene, and after `add_tiles` so are parts of large photos. `outline` is needed if there are boxes.
    """

    def __init__(
        self,
        examples: list[Example],
        preprocessing: Preprocessing,
        keep_detail: bool,
        cache: DiskCache,
        outline: Outliner | None = None,
    ) -> None:
        self.examples, self.preprocessing, self.keep_detail = list(examples), preprocessing, keep_detail
        self.cache, self.outline = cache, outline
        self.kinds: dict[int, Kind] = {}  # of the usable examples; an empty mask counts as an empty scene
        self.aspects: dict[int, float] = {}  # width over height, of the photos with a mask or scribbles
        self.complete: list[int] = []
        self.extents: dict[int, Extent] = {}  # of the photos
        self.tiles: dict[int, Tile] = {}
        self.resized_labels: set[str] = set()
        self._tiled: set[int] = set()
        self._seemingly_empty: set[int] = set()  # photos whose objects show only in their tiles
        self._outlines: dict[int, bytes] = {}  # the masks that were made of boxes, as PNG
        self._made_masks: dict[int, bytes] = {}  # those that were made of scribbles
        faults, blank, one_class = [], [], []
        with progress("Reading photos", len(examples)) as advance:
            for index, scene in enumerate(threaded_map(self._try, range(len(examples)))):
                if isinstance(scene, CrypsisError):
                    faults.append(str(scene))
                elif not scene.says_something:
                    blank.append(examples[index].place)
                else:
                    self._enter(index, scene)
                    if scene.kind == "scribble" and (scene.label.max() == OBJECT or not scene.object_pixels.any()):
                        one_class.append(examples[index].place)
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

    def _enter(self, index: int, scene: Scene) -> None:
        self.kinds[index] = scene.kind
        if scene.kind in ("mask", "scribble"):
            self.aspects[index] = scene.label.shape[1] / scene.label.shape[0]
        self.complete += [index] * scene.is_complete

    def add_tiles(self, rules: SearchRules) -> None:
        """Adds scenes for tiles of the photos that these rules sweep, cut from all their pixels."""
        large = [i for i, kind in self.kinds.items() if kind != "present" and tiles_of(self.extents[i].frame, rules)]

        def cut(index: int) -> list[tuple[Box, Scene]]:
            whole, boxes = self._at_full_size(index), tiles_of(self.extents[index].frame, rules)
            scenes = {box: whole.within(box).settled() for box in boxes}
            occupied = [box for box in boxes if scenes[box].object_pixels.any()]
            empty = [box for box in boxes if box not in occupied and scenes[box].says_something]
            random = np.random.default_rng(index)
            return [(box, self._shrunk(whole.within(box))) for box in chosen_tiles(occupied, empty, random)]

        with progress("Cutting tiles", len(large)) as advance:
            for photo, scenes in zip(large, threaded_map(cut, large, workers=2), strict=True):
                for box, scene in scenes:
                    index = len(self.examples)
                    self.examples.append(self.examples[photo])
                    self.tiles[index] = Tile(photo, box)
                    self._store(index, scene)
                    self._enter(index, scene.settled())
                self._tiled.add(photo)
                largest = self.extents[photo].sides_in_glance(rules).max(initial=0)
                if self.kinds[photo] == "mask" and largest < INVISIBLE_SIDE:
                    self._seemingly_empty.add(photo)
                    self.kinds[photo] = self[photo].kind
                advance(1)

    def use_masks(self, masks: dict[int, bytes]) -> None:
        """Gives scribbled scenes masks. Each is the PNG of a label of the scene's size, in the values of scribbles."""
        self._made_masks = masks
        for index in masks:
            self._enter(index, self[index])

    def __getitem__(self, index: int) -> Scene:
        if cached := self.cache.get(f"photo-{index}"):
            rgb, label, *unlabelled = (tensor.numpy() for tensor in cached)
            scene = Scene(rgb, label, self._kind_of_label(index), *unlabelled)
        else:
            tile = self.tiles.get(index)
            scene = self._shrunk(self._at_full_size(tile.photo).within(tile.box)) if tile else self._read(index)
            self._store(index, scene)
        if index in self._made_masks:
            scene = Scene.of_filled(scene.rgb, read_scribbles(self._made_masks[index]))
        if index in self._seemingly_empty:
            scene = replace(scene, label=np.zeros_like(scene.label))
        return scene.settled()

    def frame_of(self, index: int) -> Box:
        """What a scene covers, in the pixels of its photo."""
        return self.tiles[index].box if index in self.tiles else self.extents[index].frame

    def as_searched(self, index: int) -> Scene:
        """A photo's scene with all the pixels that a search needs of it."""
        return self._at_full_size(index).settled() if index in self._tiled else self[index]

    def _store(self, index: int, scene: Scene) -> None:
        arrays = (scene.rgb, scene.label, scene.unlabelled)
        self.cache.put(f"photo-{index}", [torch.tensor(array) for array in arrays if array is not None])

    def _kind_of_label(self, index: int) -> Kind:
        kind = self.examples[index].kind
        return "mask" if kind == "boxes" else kind

    def _read(self, index: int) -> Scene:
        is_reduced = self.keep_detail and self.examples[index].kind != "boxes"  # a small box needs every pixel
        photo = read_photo(self.examples[index].photo, 2 * self.preprocessing.size if is_reduced else None)
        rgb = _shrunk(photo.rgb, 2 * self.preprocessing.size) if self.keep_detail else photo.rgb
        scene = self._labelled(index, photo, rgb)
        return scene if self.keep_detail else scene.resized(self.preprocessing, self.preprocessing.square)

    def _at_full_size(self, index: int) -> Scene:
        photo = read_photo(self.examples[index].photo)
        return self._labelled(index, photo, photo.rgb)

    def _shrunk(self, scene: Scene) -> Scene:
        """A tile with no more pixels than a photo's scene has."""
        height, width = _shrunk(scene.label, 2 * self.preprocessing.size).shape
        return scene.resized(self.preprocessing, Shape(height, width)).transformed(np.array)

    def _labelled(self, index: int, photo: Photo, rgb: np.ndarray) -> Scene:
        """The photo's pixels `rgb`, with its label at their size."""
        example, (height, width) = self.examples[index], rgb.shape[:2]
        if example.kind == "scribble":
            scribbles = example.read_scribbles()
            self._measure(index, scribbles == OBJECT, photo)
            return Scene(rgb, resize_scribbles(scribbles, width, height), "scribble")
        if example.kind in ("mask", "boxes"):
            mask = example.read_mask() if example.kind == "mask" else self._outlined(index, photo)
            self._measure(index, mask.objects, photo)
            planes = [mask.levels] if mask.unlabelled is None else [mask.levels, mask.unlabelled * np.uint8(255)]
            label, *unlabelled = (cv2.resize(p, (width, height), interpolation=cv2.INTER_AREA) for p in planes)
            return Scene(rgb, label, "mask", *unlabelled)
        self.extents[index] = Extent(Box(0, 0, photo.width, photo.height), [])
        return Scene(rgb, np.zeros((height, width), np.uint8), example.kind)

    def _outlined(self, index: int, photo: Photo) -> Mask:
        """The label of a photo with boxes, in which each has been given an outline."""
        assert self.outline
        annotation = self.examples[index].read_objects((photo.width, photo.height))
        if index not in self._outlines:
            boxes = [one.box for one in annotation.objects if one.mask is None]
            self._outlines[index] = encode_mask(self.outline(photo.rgb, boxes) | annotation.to_mask().objects)
        levels = np.asarray(cv2.imdecode(np.frombuffer(self._outlines[index], np.uint8), cv2.IMREAD_GRAYSCALE))
        return Mask(levels, None if annotation.unlabelled is None else annotation.unlabelled & (levels == 0))

    def _measure(self, index: int, marked: np.ndarray, photo: Photo) -> None:
        """Checks the shape of a label's object pixels against its photo, and notes the sizes of its objects."""
        example = self.examples[index]
        if marked.shape != (photo.height, photo.width):
            check_shapes_alike(example.place, marked.shape, (photo.height, photo.width), "photo")
            self.resized_labels.add(example.place)
        if index not in self.extents:
            self.extents[index] = Extent.of(Box(0, 0, photo.width, photo.height), marked, example.kind == "scribble")

    def split(self, share: float) -> tuple[list[int], list[int]]:
        """Training and validation indices. A tile goes with its photo.

        Where a set has no validation photos, the share is held out by camera, or else out of each kind of label.
        """
        held = {example for example in self.examples if example.validates}
        undecided = [i for i in self.kinds if self.examples[i].validates is None and i not in self.tiles]
        if cameras := held_out_cameras([self.examples[i] for i in undecided], share):
            held.update(self.examples[i] for i in undecided if self.examples[i].camera in cameras)
            undecided = [i for i in undecided if not self.examples[i].camera]
        by_kind = defaultdict(list)
        for index in undecided:
            by_kind["mask" if index in self._seemingly_empty else self.kinds[index]].append(self.examples[index])
        held.update(example for examples in by_kind.values() for example in held_out(examples, share))
        validation = [i for i in self.kinds if self.examples[i] in held]
        return [i for i in self.kinds if self.examples[i] not in held], validation


def _shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    """With no more pixels than a square of this side."""
    shrink = side / np.sqrt(pixels.shape[0] * pixels.shape[1])
    shape = (max(round(pixels.shape[1] * shrink), 1), max(round(pixels.shape[0] * shrink), 1))
    return cv2.resize(pixels, shape, interpolation=cv2.INTER_AREA) if shrink < 1 else pixels
