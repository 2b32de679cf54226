"""Scenes that are put together from several photos: they hold more objects, and smaller ones, than photos do."""

from collections.abc import Callable

import cv2
import numpy as np

from crypsis.inference.regions import Box, frame_of
from crypsis.models.preprocessing import Preprocessing, Shape
from crypsis.training.crops import Random, empty_crop, zoomed
from crypsis.training.scene import Scene

Picker = Callable[[Random], Scene]  # draws a scene whose label is complete: a mask, or an empty scene
EMPTY_PATCHES = 0.55  # of a patchwork's other patches, as most of a large photo holds nothing


def pasted(scene: Scene, backdrop: Scene, random: Random, with_surroundings: bool = False) -> Scene:
    """The scene's object, small, in the backdrop and nudged towards its colours. It covers no other object.

    `with_surroundings` fades in what is around it too, so that it stays as well hidden as it was.
    """
    box = Box.around(scene.object_pixels)
    scale = random.uniform(0.1, 0.4) * min(backdrop.label.shape) / max(box.width, box.height)
    margin = random.uniform(0.15, 0.45) * max(box.width, box.height) if with_surroundings else 0
    box = box.grown(margin, margin).within(frame_of(scene.label))
    width, height = max(round(box.width * scale), 1), max(round(box.height * scale), 1)
    patch, cover = (
        cv2.resize(pixels[box.window], (width, height), interpolation=cv2.INTER_AREA)
        for pixels in (scene.rgb, scene.label)
    )
    for _ in range(8):
        top, left = (int(random.integers(room + 1)) for room in np.subtract(backdrop.label.shape, cover.shape))
        window = np.s_[top : top + height, left : left + width]
        if not backdrop.label[window].any():
            break
    else:
        return backdrop
    rgb, label = backdrop.rgb.copy(), backdrop.label.copy()
    shift = random.uniform(0.4, 1) * (rgb[window].mean(axis=(0, 1)) - cv2.mean(patch, cover)[:3])
    alpha = cover[..., None] / 255
    if with_surroundings:
        rows, columns = (np.minimum(np.arange(side), np.arange(side)[::-1]) for side in cover.shape)
        fading = np.minimum.outer(rows, columns) / max(0.7 * margin * scale, 1)
        alpha, shift = np.maximum(alpha, fading.clip(max=1)[..., None]), shift * random.random()
    rgb[window] = np.clip(alpha * (patch + shift) + (1 - alpha) * rgb[window], 0, 255)
    label[window] = cover
    return _labelled(rgb, label)


def patchwork(first: Scene, pick: Picker, preprocessing: Preprocessing, shape: Shape, random: Random) -> Scene:
    """Two to nine scenes of unequal size side by side, like a tile of a large photo. The seams tell nothing."""
    rgb, label = np.zeros((*shape, 3), np.uint8), np.zeros(shape, np.uint8)
    cells = [(0, 0, shape.width, shape.height)]
    for _ in range(int(random.integers(1, 9))):
        cells.sort(key=lambda cell: (cell[2] - cell[0]) * (cell[3] - cell[1]))
        cells += _halves(*cells.pop(), random.uniform(0.3, 0.7))
    others_are_empty = random.random() < 0.4
    all_are_empty = others_are_empty and random.random() < 0.6  # or seams would come to mean an object
    for number, place in enumerate(random.permutation(len(cells))):
        x0, y0, x1, y1 = cells[place]
        scene = pick(random) if number else first
        if all_are_empty or (number and (others_are_empty or random.random() < EMPTY_PATCHES)):
            scene = _without_object(scene, pick, random)
        elif random.random() < 0.3:
            scene = zoomed(scene, random)
        patch = scene.resized(preprocessing, Shape(y1 - y0, x1 - x0))
        rgb[y0:y1, x0:x1], label[y0:y1, x0:x1] = patch.rgb, patch.label
    return _labelled(rgb, label)


def _halves(x0: int, y0: int, x1: int, y1: int, share: float) -> list[tuple[int, int, int, int]]:
    if x1 - x0 > y1 - y0:
        cut = x0 + round(share * (x1 - x0))
        return [(x0, y0, cut, y1), (cut, y0, x1, y1)]
    cut = y0 + round(share * (y1 - y0))
    return [(x0, y0, x1, cut), (x0, cut, x1, y1)]


def _without_object(scene: Scene, pick: Picker, random: Random) -> Scene:
    """An empty crop of this scene or of another. If every photo is filled by its object, one of those."""
    for _ in range(6):
        if crop := empty_crop(scene, random):
            return crop
        scene = pick(random)
    return scene


def _labelled(rgb: np.ndarray, label: np.ndarray) -> Scene:
    return Scene(rgb, label, "mask") if label.max() > 128 else Scene(rgb, np.zeros_like(label), "empty")
