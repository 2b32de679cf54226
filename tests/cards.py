"""Made-up cards of fixed cameras."""

from datetime import datetime, timedelta

import cv2
import numpy as np
from PIL import ExifTags, Image

from tests.helpers import save

START = datetime(2024, 5, 1, 12)
HOUR, DAY = 3600, 86_400


def place(seed, width=256, height=192):
    """A textured ground of its own for each seed, as height×width×3 uint8."""
    random = np.random.default_rng(seed)
    grains = (random.normal(0, 1, (height // size, width // size, 3)) for size in (3, 8))
    coloured = sum(cv2.resize(grain, (width, height), interpolation=cv2.INTER_CUBIC) for grain in grains)
    grey = coloured.mean(axis=2, keepdims=True)
    return np.clip((110, 125, 80) + 30 * grey + 6 * coloured, 0, 255).astype(np.uint8)


def infrared(rgb):
    return np.repeat(rgb[..., 1:2], 3, axis=2)


def with_animal(rgb, x, y=0.6, size=0.07):
    """A smooth dark body at these shares of the frame."""
    height, width = rgb.shape[:2]
    axes = round(size * width), round(size * width * 0.6)
    colour = (70, 70, 70) if (rgb == rgb[..., :1]).all() else (90, 70, 50)
    return cv2.ellipse(rgb.copy(), (round(x * width), round(y * height)), axes, 0, 0, 360, colour, -1)


def bumped(rgb, degrees, right):
    height, width = rgb.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1) + [[0, 0, right * width], [0, 0, 0]]
    return cv2.warpAffine(rgb, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def shoot(path, rgb, seconds=None):
    """Writes a frame with a sensor's noise, so many seconds after the start or without a clock."""
    exif = Image.Exif()
    if seconds is not None:
        taken = START + timedelta(seconds=seconds)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{taken:%Y:%m:%d %H:%M:%S}"
    noise = np.random.default_rng(list(path.name.encode())).normal(0, 1.5, (*rgb.shape[:2], 1))
    return save(path, np.clip(rgb + noise, 0, 255).astype(np.uint8), exif=exif, quality=92)


def burst(folder, first, rgb, seconds, name="IMG_{:04d}.JPG", animal=True):
    """Three frames from number `first` on, a second apart, through which an animal walks."""
    return [
        shoot(
            folder / name.format(first + step),
            with_animal(rgb, 0.2 + 0.25 * step) if animal else rgb,
            None if seconds is None else seconds + step,
        )
        for step in range(3)
    ]
