"""A label file as plain grey or colour pixels, with its palette, transparency and plotting undone."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.formats import TIFF_SIGNATURES, read_head
from crypsis.data.photos import MAX_MEGAPIXELS, check_pixels, naming_faults, opened, upright

Colour = tuple[int, int, int]  # red, green, blue; a grey value is all three
BLACK: Colour = (0, 0, 0)
WHITE: Colour = (255, 255, 255)
VOC_BORDER: Colour = (224, 224, 192)  # the colour of the value 255 in Pascal VOC's palette
ALPHA = "alpha"
MAX_ASPECT_MISMATCH = 1.25
MAX_PAINTS = 32  # a clear layer with more colours than this holds a cut-out photo
COLOUR_MAPS = {
    "viridis": cv2.COLORMAP_VIRIDIS,
    "plasma": cv2.COLORMAP_PLASMA,
    "inferno": cv2.COLORMAP_INFERNO,
    "magma": cv2.COLORMAP_MAGMA,
    "cividis": cv2.COLORMAP_CIVIDIS,
    "turbo": cv2.COLORMAP_TURBO,
}


@dataclass(frozen=True)
class Pixels:
    """What a label file shows."""

    values: np.ndarray  # H×W of any number type, or H×W×3 uint8
    lossy: bool  # compression has changed the values
    storage: str  # the format and Pillow's mode, such as "PNG L"
    taken_from: str | None = None  # `ALPHA` or a colour map's name, if the values are not the file's own

    def where(self, colour: Colour) -> np.ndarray:
        """H×W bool: the uint8 pixels of exactly this colour."""
        if self.values.ndim == 3:
            return cv2.inRange(self.values, np.array(colour), np.array(colour)) > 0
        return self.values == colour[0] if is_grey(colour) else np.zeros(self.values.shape, bool)

    def distance(self, colour: Colour) -> np.ndarray:
        """H×W uint8: how far each uint8 pixel is from a colour, in the channel where it is furthest."""
        if self.values.ndim == 2 and colour == BLACK:
            return self.values
        planes = cv2.split(self.values) if self.values.ndim == 3 else [self.values] * 3
        if colour != BLACK:
            planes = [cv2.absdiff(p, np.full_like(p, level)) for p, level in zip(planes, colour, strict=True)]
        red, green, blue = planes
        return cv2.max(cv2.max(red, green), blue)

    @cached_property
    def colours(self) -> frozenset[Colour]:
        """The colours of uint8 pixels; none if there are more than 256."""
        if self.values.ndim == 2:
            return frozenset((level, level, level) for level in np.flatnonzero(histogram(self.values)).tolist())
        return frozenset(_colours(Image.fromarray(self.values), 256))


def histogram(levels: np.ndarray, selection: np.ndarray | None = None) -> np.ndarray:
    """The 256 counts of H×W uint8 levels, within an H×W bool selection if one is given."""
    return cv2.calcHist([levels], [0], None if selection is None else selection.view(np.uint8), [256], [0, 256]).ravel()


def is_grey(colour: Colour) -> bool:
    """Whether the three channels are equal."""
    return colour[0] == colour[1] == colour[2]


def colour_name(colour: Colour) -> str:
    """A grey as its value, and any other colour as #rrggbb."""
    return str(colour[0]) if is_grey(colour) else "#" + bytes(colour).hex()


def source_name(source: Path | bytes) -> str:
    """What a message calls a label."""
    return str(source) if isinstance(source, Path) else "the label"


def read_pixels(source: Path | bytes) -> Pixels:
    """Decodes a mask or a map, upright."""
    if isinstance(source, Path) and source.suffix.lower() in (".tif", ".tiff") and (wide := _read_wide_tiff(source)):
        return wide
    with opened(source) as file:
        storage, lossy = f"{file.format} {file.mode}", is_lossy(file)
        image = upright(file)
        if image.mode.startswith(("I", "F")) or (image.mode == "L" and not image.has_transparency_data):
            return Pixels(np.asarray(image), lossy, storage)
        if image.mode == "1":
            return Pixels(np.asarray(image.convert("L")), lossy, storage)
        if image.mode == "P" and _indices_are_values(image):
            return Pixels(np.asarray(image), lossy, storage)
        if image.has_transparency_data:
            image = image.convert("RGBA")
            if _alpha_is_the_mask(image):
                return Pixels(np.asarray(image.getchannel("A")), lossy, storage, ALPHA)
            image = _flattened(image)
        rgb = np.asarray(image.convert("RGB"))
    red, green, blue = cv2.split(rgb)
    if np.array_equal(red, green) and np.array_equal(red, blue):
        return Pixels(red, lossy, storage)
    return _unplotted(Pixels(rgb, lossy, storage))


def _read_wide_tiff(path: Path) -> Pixels | None:
    """A TIFF of 64-bit values, which NumPy makes by default and Pillow cannot read; None for any other picture."""
    import tifffile

    from crypsis.data.tiff import Tiff

    with naming_faults(str(path)), path.open("rb") as file:
        if not read_head(file).startswith(TIFF_SIGNATURES):
            return None
        if (count := Tiff(file).count) > 1:
            raise CrypsisError(f"{path}: is a stack of {count} pages; save each page as a file of its own")
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages.first
            if page.bitspersample != 64 or len(page.shape) != 2:
                return None
            check_pixels(path, page.imagewidth, page.imagelength, MAX_MEGAPIXELS)
            return Pixels(page.asarray(), False, f"TIFF {page.dtype}")


def is_lossy(file: Image.Image) -> bool:
    """Whether a file's compression always changes values."""
    return file.format in ("JPEG", "MPO") or file.info.get("compression") == "jpeg"


def _colours(image: Image.Image, most: int) -> list:
    return [colour for _, colour in image.getcolors(most) or []]


def _indices_are_values(image: Image.Image) -> bool:
    """Colours decide, as editors number them in any order, unless they would hide what the indices say."""
    used = _colours(image, 256)
    palette = np.zeros((256, 3), np.uint8)
    entries = image.getpalette() or []
    palette.flat[: len(entries)] = entries
    if palette[0].any() or image.info.get("transparency", 0) != 0:
        return False
    hidden_in_black = any(index and not palette[index].any() for index in used)
    marks_border = 255 in used and len(used) < 128 and tuple(palette[255]) != VOC_BORDER
    return (hidden_in_black and 0 in used) or marks_border


def _alpha_is_the_mask(image: Image.Image) -> bool:
    """True of a cut-out, and of black or soft paint on a clear layer."""
    rgba = np.asarray(image)
    clear = rgba[..., 3] < 16
    if not clear.any():
        return False
    coloured = ~clear & rgba[..., :3].any(axis=2)
    black_count = np.count_nonzero(~clear & ~coloured)
    if coloured.any() and black_count > np.count_nonzero(clear):
        return False  # painted on black, with a clear margin
    paints = _colours(image, MAX_PAINTS)
    return bool(black_count) or not paints or any(0 < alpha < 255 for *_, alpha in paints)


def _flattened(image: Image.Image) -> Image.Image:
    return Image.alpha_composite(Image.new("RGBA", image.size, "black"), image)


def _unplotted(pixels: Pixels) -> Pixels:
    """The levels behind a picture whose colours all lie on a colour map, as `plt.imsave` writes it."""
    if pixels.lossy or not pixels.colours or BLACK in pixels.colours:
        return pixels
    colours = np.array(sorted(pixels.colours), np.int16)
    for name, colour_map in COLOUR_MAPS.items():
        table = cv2.applyColorMap(np.arange(256, dtype=np.uint8), colour_map).reshape(256, 3)[:, ::-1]
        # OpenCV rounds the tables where Matplotlib cuts them off, so a channel may be 1 lower.
        gaps = np.abs(table[None] - 0.4 - colours[:, None])
        if (gaps.max(axis=2).min(axis=1) < 1).all():
            levels = gaps.sum(axis=2).argmin(axis=1).astype(np.uint8)
            weights = np.array([65536, 256, 1], np.int32)
            places = np.searchsorted(colours @ weights, pixels.values @ weights)
            return Pixels(levels[places], pixels.lossy, pixels.storage, name)
    return pixels


def check_shapes_alike(name: object, shape: tuple[int, ...], other: tuple[int, ...], other_name: str) -> None:
    """Refuses a label or map that cannot be a resized copy of its partner."""
    ratio = (shape[1] / shape[0]) / (other[1] / other[0])
    if max(ratio, 1 / ratio) > MAX_ASPECT_MISMATCH:
        raise CrypsisError(
            f"{name} is {shape[1]}×{shape[0]} but its {other_name} is {other[1]}×{other[0]}; "
            "is it rotated, or from another photo?"
        )
