"""The one photo reader: whatever a file holds, it gives the upright RGB picture that a viewer shows."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from crypsis.common.errors import CrypsisError
from crypsis.common.files import write_file
from crypsis.data.capture_times import format_time, parse_time
from crypsis.data.formats import StoredPicture, array_image, open_picture, pillow_image
from crypsis.data.tones import PIXELS_AT_ONCE

PHOTO_SUFFIXES = frozenset(
    [".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".tif", ".tiff", ".btf", ".bmp", ".gif"]
    + [".heic", ".heif", ".hif", ".avif"]
)
MAX_MEGAPIXELS = 250.0
MAX_BYTES_PER_PIXEL = 16  # of the pixel limit, for a file of many bands
UPRIGHT: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
ON_ITS_SIDE = (5, 6, 7, 8)  # the orientations that swap width and height

FileSource = str | os.PathLike[str] | bytes
PhotoSource = FileSource | Image.Image | np.ndarray


class TooLargeError(CrypsisError):
    """The picture is above the pixel limit."""


@dataclass(frozen=True)
class Photo:
    """A decoded, upright picture."""

    rgb: np.ndarray  # h×w×3 uint8; smaller than height×width if it was read reduced
    width: int
    height: int
    taken: str | None = None  # the camera's local time, as YYYY-MM-DD HH:MM:SS


def read_photo(source: PhotoSource, min_side: int | None = None, max_megapixels: float = MAX_MEGAPIXELS) -> Photo:
    """Reads a path, a file's bytes, a PIL image or an array. Bad input raises `CrypsisError`.

    With `min_side`, a large photo comes reduced by a whole factor, with no side brought below that.
    """
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise CrypsisError(f"a photo is a path, a PIL image or an RGB array, not {type(source).__name__}")
    name = _name(source)
    with naming_faults(name):
        if isinstance(source, np.ndarray | Image.Image):
            return decode_photo(_in_memory(source), name, min_side, max_megapixels)
        with _open_file(source) as file:
            return decode_photo(open_picture(file), name, min_side, max_megapixels)


def photo_size(source: FileSource, max_megapixels: float = MAX_MEGAPIXELS) -> tuple[int, int]:
    """Width and height from the header alone, before any EXIF rotation."""
    with naming_faults(_name(source)), _open_file(source) as file:
        picture = open_picture(file)
    check_pixels(_name(source), picture.width, picture.height, max_megapixels)
    return picture.width, picture.height


def read_header(source: FileSource) -> tuple[int, int, str | None]:
    """Width and height before any EXIF rotation, and the capture time, from the first bytes of a file."""
    with opened(source, inf) as image:
        follows_the_pixels = image.format == "PNG" and "exif" not in image.info
        return image.width, image.height, None if follows_the_pixels else _capture_time(image)


def upright_size(source: FileSource) -> tuple[int, int]:
    """Width and height as a viewer shows the photo."""
    photo = read_photo(source, min_side=1)
    return photo.width, photo.height


def exif_turn(source: FileSource) -> Image.Transpose | None:
    """The turn that stands a photo upright, if EXIF says that it is stored on its side."""
    with opened(source) as image:
        orientation = _exif(image, ExifTags.Base.Orientation)
    return UPRIGHT[orientation] if orientation in ON_ITS_SIDE else None


def decode_photo(picture: StoredPicture, name: object, min_side: int | None, max_megapixels: float) -> Photo:
    """Checks a picture against the limit, decodes it, and turns it upright."""
    check_pixels(name, picture.width, picture.height, max_megapixels)
    if picture.stored_bytes > (most := max_megapixels * 1e6 * MAX_BYTES_PER_PIXEL):
        raise TooLargeError(
            f"{name}: its bands take {picture.stored_bytes / 1e6:,.0f} MB, above the {most / 1e6:,.0f} MB "
            f"that go with the limit of {max_megapixels:g} megapixels"
        )
    if not picture.width * picture.height:
        raise CrypsisError(f"{name}: has no pixels")
    image = picture.decode(min_side)
    _load(image)
    taken = _capture_time(image)
    reduced = image.width * image.height < picture.width * picture.height
    on_its_side = _exif(image, ExifTags.Base.Orientation) in ON_ITS_SIDE
    image = upright(image)
    width, height = image.size
    if reduced:
        width, height = (picture.height, picture.width) if on_its_side else (picture.width, picture.height)
    factor = max(1, min(image.size) // min_side) if min_side else 1
    return Photo(_rgb(image, factor), width, height, taken)


def check_pixels(name: object, width: int, height: int, max_megapixels: float) -> None:
    """Raises `TooLargeError` above the limit."""
    if width * height > max_megapixels * 1e6:
        raise TooLargeError(f"{name}: {width}×{height} pixels is above the limit of {max_megapixels:g} megapixels")


@contextmanager
def naming_faults(name: object) -> Iterator[None]:
    """Turns what decoding raises in the block into a `CrypsisError` with the file's name. Lack of memory passes."""
    try:
        yield
    except (CrypsisError, MemoryError, ImportError):
        raise
    except (UnidentifiedImageError, NotImplementedError, Image.DecompressionBombError) as error:
        raise CrypsisError(f"{name}: {error}") from None
    except Exception as error:  # on damaged data, decoders raise errors of every class
        raise CrypsisError(f"{name}: {getattr(error, 'strerror', None) or f'damaged image ({error})'}") from error


@contextmanager
def opened(source: FileSource, max_megapixels: float = MAX_MEGAPIXELS) -> Iterator[Image.Image]:
    """A file as Pillow opens it, not yet decoded, for the values that it stores. Faults in the block get its name."""
    with naming_faults(_name(source)), _open_file(source) as file:
        image = pillow_image(file)
        check_pixels(_name(source), image.width, image.height, max_megapixels)
        yield image


def upright(image: Image.Image) -> Image.Image:
    """Decodes the image and applies its EXIF rotation."""
    _load(image)  # a TIFF turns itself as it loads, and a PNG's EXIF may follow its pixels
    turn = UPRIGHT.get(_exif(image, ExifTags.Base.Orientation))
    return image if turn is None else image.transpose(turn)


def _load(image: Any) -> None:
    """Decodes the image. Of 16-bit colour Pillow would keep only the high byte, which is black for small values."""
    is_deep = image.mode in ("RGB", "RGBA") and ";16" in str(getattr(image, "tile", ""))
    if is_deep and image.format in ("PNG", "TIFF") and getattr(image, "n_frames", 1) == 1:
        deep = open_picture(image.fp).decode(None)
        image.paste(upright(deep) if image.format == "TIFF" else deep)
    image.load()


def _name(source: PhotoSource) -> str:
    return "the image" if isinstance(source, bytes | Image.Image | np.ndarray) else os.fspath(source)


def _open_file(source: FileSource) -> IO[bytes]:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _in_memory(source: np.ndarray | Image.Image) -> StoredPicture:
    if isinstance(source, Image.Image):
        return StoredPicture(*source.size, lambda _: source)
    channels = source.shape[2] if source.ndim == 3 else 1
    if not source.size or source.ndim not in (2, 3) or channels not in (1, 3, 4) or source.dtype.kind not in "buif":
        raise CrypsisError(f"a photo array is height×width×3 (RGB), not {source.dtype} of shape {source.shape}")
    if channels > 1 and source.dtype.kind in "if" and not (np.isfinite(source).all() and source.min() >= 0):
        raise CrypsisError("the pixel values are negative or not finite; give an image, not a normalised tensor")
    return StoredPicture(source.shape[1], source.shape[0], lambda _: array_image(source))


def _exif(image: Image.Image, tag: int, section: int | None = None) -> object:
    try:
        exif = image.getexif()
        return (exif.get_ifd(section) if section else exif).get(tag)
    except (SyntaxError, ValueError, TypeError, struct.error, Warning):
        return None  # damaged EXIF does not harm the pixels


def _capture_time(image: Image.Image) -> str | None:
    original = _exif(image, ExifTags.Base.DateTimeOriginal, ExifTags.IFD.Exif)
    misplaced = _exif(image, ExifTags.Base.DateTimeOriginal)
    digitised = _exif(image, ExifTags.Base.DateTimeDigitized, ExifTags.IFD.Exif)
    return format_time(parse_time(original, misplaced, digitised))


def _rgb(image: Image.Image, factor: int) -> np.ndarray:
    """What a viewer shows, reduced by `factor`. A large image goes in strips, which saves whole copies of it."""
    if image.mode.startswith(("I", "F")):
        image = array_image(np.asarray(image))
    inks = _ink_transform(image)

    def shown(part: Image.Image) -> np.ndarray:
        if inks:
            part = inks.apply(part)
        if part.has_transparency_data:
            part = Image.alpha_composite(Image.new("RGBA", part.size, "white"), part.convert("RGBA"))
        part = part if part.mode == "RGB" else part.convert("RGB")
        return np.asarray(part.reduce(factor) if factor > 1 else part)

    rows = factor * max(1, PIXELS_AT_ONCE // (image.width * factor))
    if image.height <= 2 * rows:
        return shown(image)
    rgb = np.empty((-(-image.height // factor), -(-image.width // factor), 3), np.uint8)
    for top in range(0, image.height, rows):
        strip = image.crop((0, top, image.width, min(top + rows, image.height)))
        rgb[top // factor : (top + rows) // factor] = shown(strip)
    return rgb


def _ink_transform(image: Image.Image) -> Any:
    """From CMYK to RGB by the image's own profile; None if it has none that works."""
    if image.mode != "CMYK" or not image.info.get("icc_profile"):
        return None
    from PIL import ImageCms

    try:
        return ImageCms.buildTransform(
            io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB"), "CMYK", "RGB"
        )
    except ImageCms.PyCMSError:
        return None


def encode_image(pixels: np.ndarray, suffix: str) -> bytes:
    """Grey, RGB or RGBA pixels as a `.png` or `.jpg` file."""
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA)
    done, encoded = cv2.imencode(suffix, pixels, [cv2.IMWRITE_JPEG_QUALITY, 90] if suffix == ".jpg" else [])
    if not done:
        raise CrypsisError(f"{pixels.shape[1]}×{pixels.shape[0]} pixels do not fit a {suffix} file")
    return encoded.tobytes()


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Writes what `encode_image` gives for the path's suffix, whole or not at all."""
    write_file(path, encode_image(pixels, path.suffix))
