"""Random crops of a scene, like the views that a search takes."""

import numpy as np

from crypsis.inference.regions import find_regions
from crypsis.models.search_rules import ObjectRules, SearchRules
from crypsis.training.scene import Scene

Random = np.random.Generator
LEAST_IN_CLOSE_UP = 0.35  # of the object


def cropped(scene: Scene, left: float, top: float, right: float, bottom: float) -> Scene:
    """The part of a scene within a box in pixels, both ends included."""
    window = np.s_[max(int(top), 0) : int(bottom) + 1, max(int(left), 0) : int(right) + 1]
    return scene.transformed(lambda pixels: pixels[window])


def zoomed(scene: Scene, random: Random, keep_aspect: bool = True) -> Scene:
    """A crop around one of the objects, like a close look. Without `keep_aspect`, it is meant to be squashed."""
    height, width = scene.label.shape
    if scene.kind == "empty":
        return empty_crop(scene, random, SearchRules.min_side, 1.0) or scene
    if not (regions := find_regions(scene.object_pixels, ObjectRules.reach)):
        return scene
    chances = np.sqrt([region.area for region in regions])  # so that a speck is seldom chosen
    box = regions[random.choice(len(regions), p=chances / chances.sum())].box
    x, y, w, h = box.x0, box.y0, box.width, box.height
    reach = np.array([w, h, w, h]) * 0.7 + 0.3 * max(w, h, 0.15 * max(width, height))
    # A stroke shows only the middle of its object, so it gets more room.
    margins = reach * random.uniform(*((0.3, 1.2) if scene.kind == "scribble" else (0.02, 0.7)), 4)
    # However small an object is, a close look shows a certain share of the photo.
    least = (SearchRules.min_side * np.sqrt(width * height) - np.array([w, h, w, h])) / 2
    left, top, right, bottom = np.maximum(margins, least * random.uniform(0.5, 1.5, 4))
    # A batch has the shape of its photos, so the crop grows half-way to that, and is stretched the rest.
    growth = np.sqrt(width / height * (h + top + bottom) / (w + left + right)) if keep_aspect else 1
    wider, taller = max(growth - 1, 0) * (w + left + right) / 2, max(1 / growth - 1, 0) * (h + top + bottom) / 2
    return cropped(scene, x - left - wider, y - top - taller, x + w + right + wider, y + h + bottom + taller)


def _random_crop(scene: Scene, share: float, random: Random) -> Scene:
    height, width = scene.label.shape
    w, h = np.minimum(share * random.uniform(0.8, 1.25, 2), 1) * (width, height)
    left, top = random.uniform(0, width - w), random.uniform(0, height - h)
    return cropped(scene, left, top, left + w, top + h)


def close_up(scene: Scene, random: Random) -> Scene:
    """A crop that may cut the object, so that a model does not learn that small crops are empty."""
    area = scene.object_pixels.sum()
    for share in np.linspace(0.25, 0.8, 32)[random.integers(8) :]:
        crop = _random_crop(scene, share, random)
        if crop.object_pixels.sum() > LEAST_IN_CLOSE_UP * area:
            return crop
    return scene


def empty_crop(scene: Scene, random: Random, least: float = SearchRules.min_side, most: float = 0.7) -> Scene | None:
    """A part of the scene without the object, if one can be found."""
    for share in np.linspace(most, least, 24)[random.integers(12) :]:
        crop = _random_crop(scene, share, random)
        if not crop.label.any() and (crop.unlabelled is None or not crop.unlabelled.any()):
            return Scene(crop.rgb, crop.label, "empty")
    return None
