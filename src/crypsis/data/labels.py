"""The one label reader: masks and scribbles, however they were saved."""

import io
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import encode_image, opened, to_8_bits, upright

UNLABELLED, OBJECT, BACKGROUND = 0, 1, 2
SCRIBBLE_PALETTE = [0, 0, 0, 255, 0, 0, 0, 255, 255]
MAX_ASPECT_MISMATCH = 1.25
CLASS_IDS_BELOW = 16


def read_map(path: Path) -> np.ndarray:
    """A prediction map as H×W uint8. One of only 0 and 1 is a binary mask, and comes as 0 and 255."""
    with opened(path) as image:
        levels = _brightness(upright(image))
    return levels * np.uint8(255) if levels.max() == 1 else levels


def read_soft_mask(source: Path | bytes) -> np.ndarray:
    """A mask as H×W uint8, 0 for background and 255 for the object, with any soft edge kept."""
    with opened(source) as image:
        lossy = image.format == "JPEG"
        image = upright(image)
        levels = _brightness(image)
        if image.mode == "P" and not levels.any():
            levels = (np.asarray(image) != np.asarray(image).min()).astype(np.uint8)  # a palette of blacks
    peak = int(levels.max())
    if peak == 0 or peak > 250 or (lossy and 1 < peak < CLASS_IDS_BELOW):
        return levels
    if peak < CLASS_IDS_BELOW:
        return (levels > 0) * np.uint8(255)
    return cv2.convertScaleAbs(levels, alpha=255 / peak)  # painted in a darker colour


def read_mask(source: Path | bytes) -> np.ndarray:
    """A mask as H×W bool, cut above 128 as the field does."""
    return read_soft_mask(source) > 128


def _brightness(image: Image.Image) -> np.ndarray:
    if image.mode == "L":
        return np.asarray(image)
    if image.mode.startswith(("I", "F")):
        return to_8_bits(np.asarray(image))
    red, green, blue, alpha = cv2.split(np.asarray(image.convert("RGBA")))
    brightest = cv2.max(cv2.max(red, green), blue)
    if alpha.min() == 255:
        return brightest
    painted = cv2.multiply(brightest, alpha, scale=1 / 255)
    return painted if painted.any() else alpha  # black paint on a clear layer


def read_scribbles(source: Path | bytes) -> np.ndarray:
    """Scribbles as H×W uint8: 0 unlabelled, 1 object, 2 background."""
    name = source if isinstance(source, Path) else "the scribbles"
    with opened(source) as image:
        image = upright(image)
        values = np.asarray(image)
        if values.ndim == 2 and values.max() <= BACKGROUND and not _has_painted_palette(image, values, name):
            return values.astype(np.uint8)
        rgba = np.asarray(image.convert("RGBA"))
    if rgba[..., :3].max() <= BACKGROUND and rgba[..., 0].any():
        return rgba[..., 0].copy()  # 0/1/2, saved as colour
    return _from_paint(rgba, name)


def _has_painted_palette(image: Image.Image, pixels: np.ndarray, name: object) -> bool:
    """Whether the colours rather than the values say what is what: an editor numbers its colours in any order."""
    if image.mode != "P":
        return False
    values = np.array([value for value in (UNLABELLED, OBJECT, BACKGROUND) if (pixels == value).any()], np.uint8)
    swatch = image.crop((0, 0, len(values), 1))  # keeps the palette and its transparency
    swatch.frombytes(values.tobytes())
    rgba = np.asarray(swatch.convert("RGBA"))[0]
    painted, foreign = _classify(rgba[:, :3] * (rgba[:, 3:] > 127))
    if foreign.any() or len(set(painted)) < len(values) or (painted == values).all():
        return False
    if painted[values == UNLABELLED].any():
        return True
    raise CrypsisError(
        f"{name}: its palette values (1 object, 2 background) contradict its colours (red object, cyan, green "
        "or blue background); save it as RGB to go by the colours, or as grey 0/1/2"
    )


def _classify(colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For n×3 colours: their labels, and which of them are no scribble colour."""
    red, green, blue = colours.astype(np.int16).T
    cool = np.maximum(green, blue)
    painted = np.maximum(red, cool) >= 64  # anything darker is a soft rim or compression noise
    is_object, is_background = painted & (red > 2 * cool), painted & (cool > 2 * red)
    labels = (OBJECT * is_object + BACKGROUND * is_background).astype(np.uint8)
    return labels, painted & (labels == UNLABELLED)


def _from_paint(rgba: np.ndarray, name: object) -> np.ndarray:
    touched = (rgba[..., 3] > 127) & rgba[..., :3].any(axis=2)
    colours = rgba[touched][:, :3]
    if len(colours) and colours.max() < CLASS_IDS_BELOW:
        raise CrypsisError(f"{name}: holds the value {colours.max()}; scribbles are 0, 1 (object), 2 (background)")
    scribbles, foreign = np.zeros(touched.shape, np.uint8), np.zeros(touched.shape, bool)
    scribbles[touched], foreign[touched] = _classify(colours)
    # Where two soft strokes cross, their colours mix.
    near = [cv2.dilate((scribbles == c).view(np.uint8), np.ones((5, 5), np.uint8)) for c in (OBJECT, BACKGROUND)]
    foreign &= ~np.logical_and(*near)
    if foreign.any():
        found, counts = np.unique(rgba[foreign][:, :3], axis=0, return_counts=True)
        named = ", ".join("#" + bytes(colour).hex() for colour in found[np.argsort(-counts)[:3]])
        raise CrypsisError(
            f"{name}: unknown scribble colour {named}; paint the object red and the background "
            "cyan, green or blue, on black or transparent"
        )
    return scribbles


def encode_mask(mask: np.ndarray) -> bytes:
    """A PNG of 0 and 255."""
    return encode_image(mask.view(np.uint8) * np.uint8(255), ".png")


def encode_scribbles(scribbles: np.ndarray) -> bytes:
    """A PNG with S-COD's values, and a palette that makes them visible."""
    image = Image.fromarray(scribbles)
    image.putpalette(SCRIBBLE_PALETTE)
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def resize_scribbles(scribbles: np.ndarray, width: int, height: int) -> np.ndarray:
    """Each new pixel takes the class that covers most of it, however little, so no thin stroke vanishes."""
    smaller = (min(width, scribbles.shape[1]), min(height, scribbles.shape[0]))
    if smaller != scribbles.shape[::-1]:
        on_object, on_background = (
            cv2.resize((scribbles == label).astype(np.float32), smaller, interpolation=cv2.INTER_AREA)
            for label in (OBJECT, BACKGROUND)
        )
        scribbles = np.where(on_background > on_object, BACKGROUND, on_object > 0).astype(np.uint8)
    return cv2.resize(scribbles, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)


def check_shapes_alike(name: object, shape: tuple[int, ...], other: tuple[int, ...], other_name: str) -> None:
    """Refuses a label or map that cannot be a resized copy of its partner."""
    ratio = (shape[1] / shape[0]) / (other[1] / other[0])
    if max(ratio, 1 / ratio) > MAX_ASPECT_MISMATCH:
        raise CrypsisError(
            f"{name} is {shape[1]}×{shape[0]} but its {other_name} is {other[1]}×{other[0]}; "
            "is it rotated, or from another photo?"
        )
