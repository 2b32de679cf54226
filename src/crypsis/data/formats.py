"""Opening an image file by its content, with the decoder that suits it.

Pillow's settings belong to the whole process, so they are left alone: no plugin is added to it, and a picture that its
pixel limit would refuse is decoded by another way.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from crypsis.data import jpeg
from crypsis.data.tones import to_8_bits, tone_map

if TYPE_CHECKING:
    from crypsis.data.tiff import Tiff

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
HEAD = 64  # bytes that tell the format
PNG_DEPTH = 24  # the offset of the bits per channel


@dataclass(frozen=True)
class StoredPicture:
    """A picture of which only the header has been read. Its file must stay open."""

    width: int  # before any rotation
    height: int
    decode: Callable[[int | None], Image.Image]  # given the least side that will do, or None for the full size
    stored_bytes: int = 0  # stated for formats that can have any number of bands


def open_picture(file: IO[bytes]) -> StoredPicture:
    """The one picture of an image file; of an animation, the first."""
    head = read_head(file)
    if head.startswith(jpeg.SIGNATURE):
        content = file.read()
        header = jpeg.read_header(content)
        return StoredPicture(header.width, header.height, lambda min_side: jpeg.decode(content, header, min_side))
    if head.startswith(TIFF_SIGNATURES):
        from crypsis.data.tiff import Tiff

        return _only_page(Tiff(file))
    try:
        image = pillow_image(file)
    except Image.DecompressionBombError:
        if head[8:12] != b"WEBP":
            raise
        return _large_webp(file)
    width, height = image.size
    if image.format == "PNG" and head[PNG_DEPTH] == 16 and image.mode in ("RGB", "RGBA"):  # Pillow keeps 8 bits
        return StoredPicture(width, height, lambda _: _decoded_by_imagecodecs("png", file, image.info))
    # Pillow's AVIF decoder stops at half of its limit, which is under 48 megapixels; a quarter leaves a margin.
    if image.format == "AVIF" and width * height > (Image.MAX_IMAGE_PIXELS or np.inf) / 4:
        return StoredPicture(width, height, lambda _: _decoded_by_imagecodecs("avif", file, image.info, index=0))
    return StoredPicture(width, height, lambda _: image)


def read_head(file: IO[bytes]) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(HEAD)
    file.seek(0)
    return head


def pillow_image(file: IO[bytes]) -> Any:
    """A file opened by Pillow, not yet decoded.

    Pillow knows more formats than these, some through outside programs, which no upload should be able to start.
    """
    head = read_head(file)
    if head.startswith(jpeg.SIGNATURE):
        name = "Jpeg"
    elif head.startswith(TIFF_SIGNATURES):
        name = "Tiff"
    elif head.startswith(b"\x89PNG"):
        name = "Png"
    elif head.startswith(b"GIF8"):
        name = "Gif"
    elif head.startswith(b"BM"):
        name = "Bmp"
    elif head[8:12] == b"WEBP":
        name = "WebP"
    elif head[4:8] == b"ftyp":
        name = "Avif" if b"avif" in head or b"avis" in head else "Heif"
    else:
        raise UnidentifiedImageError("not a readable image" if head else "the file is empty")
    plugin = import_module("pillow_heif" if name == "Heif" else f"PIL.{name}ImagePlugin")
    try:
        return getattr(plugin, f"{name}ImageFile")(file)
    except SyntaxError:
        raise UnidentifiedImageError("not a readable image") from None


def tiff_page(tiff: "Tiff", number: int) -> StoredPicture:
    """One picture of a TIFF file."""
    return StoredPicture(*tiff.size(number), lambda _: tiff.image(number), tiff.stored_bytes(number))


def _only_page(tiff: "Tiff") -> StoredPicture:
    def refuse(_: int | None) -> Image.Image:
        raise NotImplementedError(
            f"a stack of {tiff.count} pages, not one photo; `crypsis predict` and `Detector.scan` read each page"
        )

    return tiff_page(tiff, 0) if tiff.count == 1 else StoredPicture(*tiff.size(0), refuse)


def _large_webp(file: IO[bytes]) -> StoredPicture:
    """Pillow does not even tell the size of a WebP above its limit, so this reads it from the file's chunks."""
    chunks, position = {}, 12
    while file.seek(position) and len(chunk_header := file.read(8)) == 8:
        name, length = struct.unpack("<4sI", chunk_header)
        chunks[name] = file.read(length if name == b"EXIF" else 10)
        position += 8 + length + length % 2
    if extended := chunks.get(b"VP8X"):
        width, height = (1 + int.from_bytes(extended[start : start + 3], "little") for start in (4, 7))
    elif lossless := chunks.get(b"VP8L"):
        width, height = (1 + (int.from_bytes(lossless[1:5], "little") >> shift & 0x3FFF) for shift in (0, 14))
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", chunks[b"VP8 "], 6))
    info = {"exif": chunks.get(b"EXIF")}
    return StoredPicture(width, height, lambda _: _decoded_by_imagecodecs("webp", file, info, index=0))


def _decoded_by_imagecodecs(codec: str, file: IO[bytes], info: dict, **options: int) -> Image.Image:
    import imagecodecs

    file.seek(0)
    image = array_image(getattr(imagecodecs, f"{codec}_decode")(file.read(), **options))
    image.info.update({key: info[key] for key in ("exif", "xmp") if info.get(key)})
    return image


def array_image(values: np.ndarray) -> Image.Image:
    """Height×width values with up to four channels, of which a second or fourth is alpha, as an 8-bit image."""
    values = np.atleast_3d(values)
    if values.dtype != np.uint8:
        colours = 3 if values.shape[2] >= 3 else 1
        shown, alpha = tone_map(values[..., :colours]), values[..., colours:]
        values = np.dstack([shown, to_8_bits(alpha)]) if alpha.size else shown
    return Image.fromarray(values[..., 0] if values.shape[2] == 1 else values)
