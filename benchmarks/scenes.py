"""Scenes with known animals, made of validation photos, and the counts that are taken on them."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from timing import data

from crypsis.data.datasets import read_dataset
from crypsis.data.photos import read_photo
from crypsis.inference.found import Found, decode_masks
from crypsis.inference.regions import Box
from crypsis.training.corpus import Scene, held_out
from crypsis.training.crops import Random, close_up, cropped, empty_crop

FOUND_SHARE = 0.5  # of an animal's pixels
ON_ANIMAL = 0.3  # of an object's pixels; with fewer it is false


@cache
def validation() -> list[Scene]:
    """The 131 photos that no shipped model was trained on, with their masks."""
    examples = held_out(read_dataset(data() / "cod/train", "masks").examples, 0.1)
    return [Scene(read_photo(e.photo).rgb, e.read_mask().objects * np.uint8(255), "mask") for e in examples]


def pieces(scene: Scene) -> int:
    """How many connected pieces its mask has."""
    return cv2.connectedComponents(scene.label)[0] - 1


def crop_pairs(random: Random, least: int = 300) -> list[Scene]:
    """For each photo that allows it, a crop without the animal and one with it, with sides from about `least` px."""
    pairs = []
    for scene in validation():
        empty = empty_crop(scene, random, least / min(scene.label.shape), 0.8)
        if empty and min(empty.label.shape) >= 0.8 * least:
            pairs += [empty, close_up(scene, random)]
    return pairs


@dataclass
class Composed:
    """A scene, and a number from 1 for each of its animals' pixels."""

    rgb: np.ndarray
    animals: np.ndarray  # H×W uint8

    def scene(self) -> Scene:
        """As the trainer takes it."""
        return Scene(self.rgb, np.uint8(self.animals > 0) * 255, "mask")

    def insert(self, scene: Scene, side: float, random: Random) -> bool:
        """Fades in an animal of this longer side with its own surroundings, unless no free place is found."""
        box = Box.around(scene.object_pixels)
        margin = 0.35 * max(box.width, box.height)
        cut = cropped(scene, *box.grown(margin, margin))
        scale = side / max(box.width, box.height)
        cut = cut.transformed(lambda p: cv2.resize(p, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
        room = np.subtract(self.animals.shape, cut.label.shape)
        for _ in range(30 if room.min() > 0 else 0):
            top, left = random.integers(room)
            window = np.s_[top : top + cut.label.shape[0], left : left + cut.label.shape[1]]
            if not self.animals[window].any():
                inside = cv2.distanceTransform(np.pad(np.ones_like(cut.label), 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
                alpha = np.maximum((inside / (0.2 * side)).clip(max=1), cut.label / 255)[..., None]
                self.rgb[window] = alpha * cut.rgb + (1 - alpha) * self.rgb[window]
                self.animals[window][cut.object_pixels] = self.animals.max() + 1
                return True
        return False

    def tally(self, found: Found) -> tuple[int, int, int]:
        """How many animals were found, how many have an object of their own, and how many objects are false."""
        sizes = np.bincount(self.animals[self.animals > 0])[1:]
        marked = np.bincount(self.animals[found.mask], minlength=len(sizes) + 1)[1:] >= FOUND_SHARE * sizes
        owners, false = set(), 0
        for part in found.objects:
            window = Box(*part.box).window
            inside = decode_masks([part.mask], *self.animals.shape[::-1])[window]
            under = np.bincount(self.animals[window][inside], minlength=len(sizes) + 1)[1:]
            if under.sum() < ON_ANIMAL * part.area:
                false += 1
            else:
                owners.add(int(under.argmax()))
        return int(marked.sum()), len(owners), false


def single_animals() -> list[Scene]:
    """The validation photos whose mask is one piece."""
    return [scene for scene in validation() if pieces(scene) == 1]


def two_animals(random: Random) -> list[Composed]:
    """Photos that are given a second animal, a quarter to a half as long as their own."""
    scenes, singles = [], single_animals()
    for scene in singles:
        box, both = Box.around(scene.object_pixels), Composed(scene.rgb.copy(), np.uint8(scene.object_pixels))
        side = max(random.uniform(0.25, 0.5) * max(box.width, box.height), 60)
        if both.insert(singles[random.integers(len(singles))], side, random):
            scenes.append(both)
    return scenes


def large_scene(random: Random, animals: int = 6) -> Composed:
    """24 megapixels: a patchwork of 96 crops without an animal, and in it animals of 150 to 700 px."""
    scene, photos = Composed(np.zeros((4000, 6000, 3), np.uint8), np.zeros((4000, 6000), np.uint8)), validation()
    for top in range(0, 4000, 500):
        for left in range(0, 6000, 500):
            while not (crop := empty_crop(photos[random.integers(len(photos))], random, 0.35)):
                pass
            scene.rgb[top : top + 500, left : left + 500] = cv2.resize(crop.rgb, (500, 500))
    singles = single_animals()
    while scene.animals.max() < animals:
        scene.insert(singles[random.integers(len(singles))], np.exp(random.uniform(np.log(150), np.log(700))), random)
    return scene
