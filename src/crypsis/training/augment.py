"""Random changes to a scene. All chance comes from the generator that is passed in."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from crypsis.models.preprocessing import Preprocessing, Shape
from crypsis.training.composing import Picker, pasted, patchwork
from crypsis.training.crops import Random, close_up, empty_crop, zoomed
from crypsis.training.scene import Scene
from crypsis.training.settings import Augment

MOST_TILT = 30  # degrees
WITH_SURROUNDINGS = 0.7  # of the second objects; a cut-out alone gives itself away by its edge


@dataclass(frozen=True)
class Others:
    """Sources of other scenes to compose with; None where a run has none."""

    empty: Picker | None = None
    complete: Picker | None = None  # empty, or with a mask that leaves no pixel open


def augment(
    scene: Scene,
    chances: Augment,
    preprocessing: Preprocessing,
    shape: Shape,
    random: Random,
    others: Others,
    keep_aspect: bool = True,
) -> Scene:
    """A random view of the scene, in this shape and in other light. `keep_aspect` is as the model's search has it."""
    turns = int(random.integers(1, 4)) if random.random() < chances.turn else 0
    unturned = Shape(shape.width, shape.height) if turns % 2 else shape
    if chances.tilt and random.random() < chances.tilt:
        scene = tilted(scene, random.uniform(-MOST_TILT, MOST_TILT))
    scene = _view(scene, chances, preprocessing, unturned, random, others, keep_aspect).resized(preprocessing, unturned)
    rgb = scene.rgb
    if random.random() < chances.night:
        rgb = darkened(rgb, random)
    elif random.random() < chances.colour:
        rgb = recoloured(rgb, random)
    if random.random() < chances.blur:
        rgb = blurred(rgb, int(random.integers(128, 300)))
    return replace(scene, rgb=rgb).transformed(lambda pixels: np.rot90(pixels, turns))


def _view(
    scene: Scene,
    chances: Augment,
    preprocessing: Preprocessing,
    shape: Shape,
    random: Random,
    others: Others,
    keep_aspect: bool,
) -> Scene:
    if others.complete and scene.is_complete and random.random() < chances.patchwork:
        return patchwork(scene, others.complete, preprocessing, shape, random)
    if scene.kind == "mask":
        draw = random.random()
        if others.empty and draw < chances.paste:
            composed = pasted(scene, others.empty(random).resized(preprocessing, shape), random)
            # Empty scenes may be soft, and the object must not stand out by its sharpness.
            return replace(composed, rgb=blurred(composed.rgb, int(random.integers(180, 256))))
        if others.empty and draw > 1 - chances.empty_crop and (crop := empty_crop(scene, random)):
            return crop
        if 0 <= draw - chances.paste < chances.close_up:
            return close_up(scene, random)
    joins = others.complete and scene.is_complete and random.random() < chances.second_object
    if joins and others.complete and (second := others.complete(random)).kind == "mask":
        return pasted(second, scene.resized(preprocessing, shape), random, random.random() < WITH_SURROUNDINGS)
    return zoomed(scene, random, keep_aspect) if random.random() < chances.zoom else scene


def tilted(scene: Scene, degrees: float) -> Scene:
    """The scene turned about its middle; as it was, if that would turn its object out of the picture."""
    height, width = scene.label.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)

    def turn(pixels: np.ndarray) -> np.ndarray:
        flags = cv2.INTER_NEAREST if pixels.ndim == 2 and scene.kind == "scribble" else cv2.INTER_LINEAR
        return cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)

    turned = scene.transformed(turn)
    return turned if turned.object_pixels.any() == scene.object_pixels.any() else scene


def darkened(rgb: np.ndarray, random: Random) -> np.ndarray:
    """As a camera trap sees at night: grey, grainy, and lit around one spot only."""
    height, width = rgb.shape[:2]
    rows, columns = (np.linspace(0, 1, length) - random.uniform(0.2, 0.8) for length in (height, width))
    flash = np.exp(-(rows[:, None] ** 2 + columns**2) / random.uniform(0.1, 0.8)) * random.uniform(0.3, 1)
    grey = cv2.cvtColor(np.ascontiguousarray(rgb), cv2.COLOR_RGB2GRAY) * flash
    grainy = grey + random.normal(random.uniform(0, 20), random.uniform(0, 4), grey.shape)
    return cv2.cvtColor(grainy.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2RGB)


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
