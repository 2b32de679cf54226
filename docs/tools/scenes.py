"""Made-up photos for the manual, composed from the public-domain (CC0) samples that scikit-image ships.

They are its grass, gravel and brick textures, and Andreas Preuss's silhouette of a horse.
"""

from typing import NamedTuple

import cv2
import numpy as np
import skimage.data

MEADOW = np.array([[28, 32, 16], [118, 122, 66], [226, 214, 160]])  # the colours of black, mid-grey and white
STONES = np.array([[30, 26, 22], [134, 120, 100], [232, 224, 208]])
TILE = np.array([[40, 30, 28], [172, 112, 88], [236, 220, 204]])


class Scene(NamedTuple):
    """A made-up photo, and the truth about it."""

    rgb: np.ndarray  # H×W×3 uint8
    mask: np.ndarray  # H×W bool


def textured(grey: np.ndarray, palette: np.ndarray, width: int, height: int) -> Scene:
    """An empty scene: a grey texture, repeated until it fills this size, in the palette's colours."""
    padding = (0, max(height - grey.shape[0], 0)), (0, max(width - grey.shape[1], 0))
    grey = np.pad(grey, padding, mode="wrap")[:height, :width]
    rgb = np.dstack([np.interp(grey, (0, 128, 255), channel) for channel in palette.T])
    return Scene(rgb.astype(np.uint8), np.zeros((height, width), bool))


def meadow(width: int, height: int) -> Scene:
    """Grass, with nothing in it."""
    return textured(skimage.data.grass(), MEADOW, width, height)


def stones(width: int, height: int) -> Scene:
    """Gravel, with nothing in it."""
    return textured(skimage.data.gravel(), STONES, width, height)


def with_horse(scene: Scene, left: int, top: int, width: int, mirrored: bool = False) -> Scene:
    """The scene with a horse of this width, whose coat has the pattern and the colours of the ground."""
    silhouette = (~skimage.data.horse()).astype(np.float32)[:, :: -1 if mirrored else 1]
    height = round(width * silhouette.shape[0] / silhouette.shape[1])
    cover = cv2.resize(silhouette, (width, height), interpolation=cv2.INTER_AREA)
    window = np.s_[top : top + height, left : left + width]
    ground = scene.rgb[window].astype(np.float32)

    coat = cv2.GaussianBlur(ground[::-1, ::-1], (0, 0), 0.8)
    body = cv2.GaussianBlur(cover, (0, 0), width / 40)
    light_from_above = 1 + width / 30 * np.gradient(body, axis=0)
    shadow = 1 - 0.4 * np.roll(body, width // 50, axis=0)

    rgb, mask = scene.rgb.copy(), scene.mask.copy()
    horse, behind = coat * light_from_above[..., None], ground * shadow[..., None]
    rgb[window] = np.clip(cover[..., None] * horse + (1 - cover[..., None]) * behind, 0, 255)
    mask[window] |= cover > 0.5
    return Scene(rgb, mask)


def wall_with(kind: str, side: int, seed: int) -> Scene:
    """A square of brick wall with a `crack` or a `stain` at a random place. With any other kind it is sound."""
    random = np.random.default_rng(seed)
    grey = np.roll(skimage.data.brick(), random.integers(512), axis=1)
    wall = textured(grey, TILE, side, side)
    marks = np.zeros((side, side), np.uint8)
    centre = random.uniform(0.35, 0.65, 2) * side
    if kind == "crack":
        along = np.linspace(-0.25, 0.25, 7)[:, None] * (1, random.uniform(-1, 1))
        points = centre + side * (along + random.normal(0, 0.02, (7, 2)))
        cv2.polylines(marks, [points.astype(np.int32)], False, 1, max(side // 50, 4))
    elif kind == "stain":
        cv2.ellipse(marks, centre.astype(int).tolist(), (side // 7, side // 10), random.uniform(0, 180), 0, 360, 1, -1)
    darkening = (0.35, 0.35, 0.35) if kind == "crack" else (0.72, 0.85, 0.7)
    rgb = np.where(marks[..., None], wall.rgb * darkening, wall.rgb)
    return Scene(rgb.astype(np.uint8), marks > 0)
