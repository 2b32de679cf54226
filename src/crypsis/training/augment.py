"""Random changes to a scene. All chance comes from the generator that is passed in."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from crypsis.models.preprocessing import Preprocessing
from crypsis.training.corpus import Scene
from crypsis.training.settings import Augment

Random = np.random.Generator
LEAST_IN_CLOSE_UP = 0.35  # of the object


def augment(
    scene: Scene,
    chances: Augment,
    preprocessing: Preprocessing,
    size: int,
    random: Random,
    pick_empty: Callable[[Random], Scene] | None,
) -> Scene:
    """The scene at size×size. Empty crops and pasting need `pick_empty`, a source of empty scenes."""
    draw = random.random()
    if pick_empty and scene.kind == "mask" and draw < chances.paste:
        scene = pasted(scene, pick_empty(random).resized(preprocessing, size), random)
    elif pick_empty and scene.kind == "mask" and draw > 1 - chances.empty_crop and (crop := empty_crop(scene, random)):
        scene = crop
    elif scene.kind == "mask" and 0 <= draw - chances.paste < chances.close_up:
        scene = close_up(scene, random)
    elif random.random() < chances.zoom:
        scene = zoomed(scene, random)
    scene = scene.resized(preprocessing, size)
    rgb = scene.rgb
    if random.random() < chances.colour:
        rgb = recoloured(rgb, random)
    if random.random() < chances.blur:
        rgb = blurred(rgb, int(random.integers(128, 300)))
    turns = random.choice([1, 2, 3]) if random.random() < chances.turn else 0
    return replace(scene, rgb=rgb).transformed(lambda pixels: np.rot90(pixels, turns))


def cropped(scene: Scene, left: float, top: float, right: float, bottom: float) -> Scene:
    """The part of a scene within a box in pixels, both ends included."""
    window = np.s_[max(int(top), 0) : int(bottom) + 1, max(int(left), 0) : int(right) + 1]
    return scene.transformed(lambda pixels: pixels[window])


def zoomed(scene: Scene, random: Random) -> Scene:
    """A crop around the object, like the second look's."""
    height, width = scene.label.shape
    if scene.kind == "empty":
        return empty_crop(scene, random, 0.5, 1.0) or scene
    x, y, w, h = cv2.boundingRect(scene.object_pixels.view(np.uint8))
    if not w:
        return scene
    reach = np.array([w, h, w, h]) * 0.7 + 0.3 * max(w, h, 0.15 * max(width, height))
    # A stroke shows only the middle of its object, so it gets more room.
    left, top, right, bottom = reach * random.uniform(*((0.3, 1.2) if scene.kind == "scribble" else (0.02, 0.7)), 4)
    return cropped(scene, x - left, y - top, x + w + right, y + h + bottom)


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


def empty_crop(scene: Scene, random: Random, least: float = 0.25, most: float = 0.7) -> Scene | None:
    """A part of the scene without the object, if one can be found."""
    for share in np.linspace(most, least, 24)[random.integers(12) :]:
        crop = _random_crop(scene, share, random)
        if not crop.label.any() and (crop.unlabelled is None or not crop.unlabelled.any()):
            return Scene(crop.rgb, crop.label, "empty")
    return None


def pasted(scene: Scene, backdrop: Scene, random: Random) -> Scene:
    """The object, small, in an empty scene and nudged towards its colours."""
    x, y, w, h = cv2.boundingRect(scene.object_pixels.view(np.uint8))
    size = len(backdrop.label)
    scale = random.uniform(0.12, 0.4) * size / max(w, h)
    shape = (max(round(w * scale), 1), max(round(h * scale), 1))
    cut = cropped(scene, x, y, x + w - 1, y + h - 1)
    patch, cover = (cv2.resize(part, shape, interpolation=cv2.INTER_AREA) for part in (cut.rgb, cut.label))
    left, top = (int(random.integers(size - side + 1)) for side in shape)
    window = np.s_[top : top + shape[1], left : left + shape[0]]
    rgb, label = backdrop.rgb.copy(), np.zeros_like(backdrop.label)
    shift = random.uniform(0.4, 1) * (rgb[window].mean(axis=(0, 1)) - cv2.mean(patch, cover)[:3])
    alpha = cover[..., None] / 255
    rgb[window] = np.clip(alpha * (patch + shift) + (1 - alpha) * rgb[window], 0, 255)
    label[window] = cover
    # Empty scenes may be soft, and the object must not stand out by its sharpness.
    return Scene(blurred(rgb, int(random.integers(180, 256))), label, "mask")


def recoloured(rgb: np.ndarray, random: Random) -> np.ndarray:
    """Other light, contrast and saturation; at times grey, as an infrared camera sees."""
    grey = random.random() < 0.2
    saturation = 0 if grey else random.uniform(0.6, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.299, 0.587, 0.114]] * 3)
    tint = np.ones((3, 1)) if grey else random.uniform(0.93, 1.07, (3, 1))
    contrast, light = random.uniform(0.7, 1.25), random.uniform(0.55 if grey else 0.75, 1.2)
    offset = np.full((3, 1), (1 - contrast) * np.mean(cv2.mean(rgb)[:3]))
    return cv2.transform(rgb, light * tint * np.hstack([contrast * mix, offset]))


def blurred(rgb: np.ndarray, side: int) -> np.ndarray:
    """As if the photo had been side×side pixels, so that sharpness tells the model nothing."""
    height, width = rgb.shape[:2]
    small = cv2.resize(rgb, (min(side, width), min(side, height)), interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC)
