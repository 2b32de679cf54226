"""The one photo reader: whatever a file holds, it gives the upright RGB picture that a viewer shows."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file

PHOTO_SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif", ".avif"]
)
# Pillow knows more, some through outside programs, which no upload should be able to start.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "HEIF", "AVIF")
MAX_MEGAPIXELS = 250.0
UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `opened` applies our own, higher limit
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # it warns of damaged EXIF

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray


class TooLargeError(CrypsisError):
    """The picture is above the pixel limit."""


@dataclass(frozen=True)
class Photo:
    rgb: np.ndarray  # h×w×3 uint8; smaller than height×width if it was read reduced
    width: int
    height: int
    taken: str | None = None  # the camera's local time, as YYYY-MM-DD HH:MM:SS


def check_pixels(name: object, width: int, height: int, max_megapixels: float) -> None:
    if width * height > max_megapixels * 1e6:
        raise TooLargeError(f"{name}: {width}×{height} pixels is above the limit of {max_megapixels:g} megapixels")


@contextmanager
def opened(
    source: str | os.PathLike[str] | bytes | Image.Image, max_megapixels: float = MAX_MEGAPIXELS
) -> Iterator[Image.Image]:
    """Opens an image without decoding it. A fault, here or in the block, becomes a message with its name."""
    name = "the image" if isinstance(source, bytes | Image.Image) else os.fspath(source)
    try:
        if isinstance(source, Image.Image):
            check_pixels(name, *source.size, max_megapixels)
            yield source
            return
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS) as image:
            check_pixels(name, *image.size, max_megapixels)
            yield image
    except UnidentifiedImageError:
        size = len(source) if isinstance(source, bytes) else Path(name).stat().st_size
        raise CrypsisError(f"{name}: {'not a readable image' if size else 'the file is empty'}") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or f"damaged image ({error})"
        raise CrypsisError(f"{name}: {cause}") from None


def _exif(image: Image.Image, tag: int, section: int | None = None) -> object:
    try:
        exif = image.getexif()
        return (exif.get_ifd(section) if section else exif).get(tag)
    except (SyntaxError, ValueError, struct.error):
        return None  # damaged EXIF does not harm the pixels


def upright(image: Image.Image) -> Image.Image:
    """Decodes the image and applies its EXIF rotation."""
    if image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", "")):
        _load_deep_colour(image)
    image.load()  # a TIFF turns itself as it loads, and a PNG's EXIF may follow its pixels
    turn = UPRIGHT.get(_exif(image, ExifTags.Base.Orientation))
    return image if turn is None else image.transpose(turn)


def _load_deep_colour(image: Any) -> None:
    """Pillow keeps only the high byte of 16-bit colour, which is almost black for a 12-bit sensor."""
    image.fp.seek(0)
    content = np.frombuffer(image.fp.read(), np.uint8)
    if max(high for _, high in image.getextrema()[:3]) < 64:
        pixels = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
        if pixels is not None and pixels.shape[1::-1] == image.size:
            image.paste(Image.fromarray(to_8_bits(pixels[..., 2::-1])))


def read_photo(source: PhotoSource, min_side: int | None = None, max_megapixels: float = MAX_MEGAPIXELS) -> Photo:
    """Reads a path, a file's bytes, a PIL image or an array.

    With `min_side`, a large photo comes reduced by a whole factor, with no side brought below that.
    """
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if not isinstance(source, str | os.PathLike | bytes | Image.Image):
        raise CrypsisError(f"a photo is a path, a PIL image or an RGB array, not {type(source).__name__}")
    with opened(source, max_megapixels) as image:
        width, height = image.size
        if not width * height:
            raise CrypsisError("the image has no pixels")
        if min_side and image is not source:
            image.draft(None, (min_side, min_side))
        drafted = image.size != (width, height)
        turned = upright(image)
        if not drafted:
            width, height = turned.size
        elif _exif(image, ExifTags.Base.Orientation) in (5, 6, 7, 8):
            width, height = height, width
        shown = _as_rgb(turned)
        if min_side and min(shown.size) >= 2 * min_side:
            shown = shown.reduce(min(shown.size) // min_side)
        return Photo(np.asarray(shown), width, height, _capture_time(image))


def photo_size(source: Path | bytes, max_megapixels: float = MAX_MEGAPIXELS) -> tuple[int, int]:
    """Width and height from the header alone, before any EXIF rotation."""
    with opened(source, max_megapixels) as image:
        return image.size


def _from_array(array: np.ndarray) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise CrypsisError(f"a photo array is height×width×3 (RGB), not of shape {array.shape}")
    return Image.fromarray(to_8_bits(array))


def to_8_bits(values: np.ndarray) -> np.ndarray:
    """Scales deeper pixels by the sensor depth that they need: 12-bit data in 16 bits must not turn black."""
    if values.dtype == np.uint8:
        return values
    if not np.isfinite(values).all() or values.min() < 0:
        raise CrypsisError("the pixel values are negative or not finite; give an image, not a normalised tensor")
    peak = float(values.max())
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if peak <= 2**bits - 1), peak)
    return np.rint(values.astype(np.float32) * (255 / white)).astype(np.uint8)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_8_bits(np.asarray(image)))
    if image.mode == "CMYK" and image.info.get("icc_profile"):
        from PIL import ImageCms

        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        if profile.profile.xcolor_space == "CMYK":
            transform = ImageCms.ImageCmsTransform(
                profile, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")), "CMYK", "RGB"
            )
            image = transform.apply(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _capture_time(image: Image.Image) -> str | None:
    taken = _exif(image, ExifTags.Base.DateTimeOriginal, ExifTags.IFD.Exif)
    return taken.strip("\0 ").replace(":", "-", 2) or None if isinstance(taken, str) else None


def encode_image(pixels: np.ndarray, suffix: str) -> bytes:
    """Grey, RGB or RGBA pixels as a `.png` or `.jpg` file."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    done, encoded = cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else [])
    if not done:
        raise CrypsisError(f"{pixels.shape[1]}×{pixels.shape[0]} pixels do not fit a {suffix} file")
    return encoded.tobytes()


def write_image(path: Path, pixels: np.ndarray) -> None:
    write_file(path, encode_image(pixels, path.suffix))
