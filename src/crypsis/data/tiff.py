"""TIFF files, through tifffile: which pages are pictures, and each of them as an 8-bit image."""

import json
import struct
from contextlib import suppress
from math import prod
from typing import IO, Any

import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from crypsis.data.capture_times import format_time, parse_time
from crypsis.data.tones import WHITES, to_8_bits, tone_map

JPEG_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
FAX_COMPRESSIONS = (2, 3, 4)  # CCITT's three, whose names differ between releases of tifffile
READ_BUFFER = 16_000_000  # bytes of compressed data


class Tiff:
    """The pictures of an open TIFF file, numbered from 0. Thumbnails, pyramid levels and masks are not among them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        # These makers' files are read page by page like any other, and not through tifffile's shortcuts for them.
        self._tiff = tifffile.TiffFile(file, is_lsm=False, is_ndpi=False, is_scanimage=False)
        self._pages: Any = self._tiff.pages
        if not self._pages:
            raise ValueError("truncated: its list of pages is missing")
        self._indices, self.is_cut_short = self._find_pictures()
        if not self._indices and self._pages.first.pages:  # a preview first, with the picture below it
            self._pages = self._pages.first.pages
            self._indices, _ = self._find_pictures()
        self._indices = self._indices or [0]
        self.count = max(len(self._indices), self._count_in_first_page())

    def size(self, number: int) -> tuple[int, int]:
        """Width and height, before any rotation."""
        page = self._page(number)
        return page.imagewidth, page.imagelength

    def stored_bytes(self, number: int) -> int:
        """The memory that all bands of a picture take, or one of its tiles if that is larger."""
        page = self._page(number)
        return max(page.nbytes, prod(page.chunks) * page.bitspersample // 8 if page.is_tiled else 0)

    def frame_rate(self) -> float | None:
        """Pictures a second, if ImageJ noted it."""
        interval = (self._tiff.imagej_metadata or {}).get("finterval")
        return 1 / interval if isinstance(interval, int | float) and 0 < interval < np.inf else None

    def image(self, number: int) -> Image.Image:
        """Decodes a picture to 8 bits. Its EXIF states the capture time, and any rotation that is still to be made."""
        page = self._page(number)
        if page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
            raise NotImplementedError("a camera's RAW data; develop it to JPEG or TIFF")
        if page.imagedepth > 1 or page.dtype is None or page.dtype.kind == "c":
            raise NotImplementedError("its pixels are a volume, complex numbers or of an unknown type")
        if _needs_pillow(page):
            image = self._image_by_pillow(self._indices[number])
        else:
            image = _as_image(self._values(number), page)
            image.getexif()[ExifTags.Base.Orientation] = page.tags.valueof("Orientation")
            image.info["icc_profile"] = page.tags.valueof("InterColorProfile")
        image.getexif()[ExifTags.Base.DateTimeOriginal] = _capture_time(page)
        return image

    def _find_pictures(self) -> tuple[list[int], bool]:
        """The indices of the pages that are pictures, and whether the chain of pages breaks off."""
        indices = []
        try:
            for index in range(len(self._pages)):
                if not (self._pages[index].is_reduced or self._pages[index].is_mask):
                    indices.append(index)
        except (tifffile.TiffFileError, struct.error):
            return indices, True
        if self._pages.next_page_offset is None:
            return indices, False
        self._tiff.filehandle.seek(self._pages.next_page_offset)
        return indices, any(self._tiff.filehandle.read(self._tiff.tiff.offsetsize))

    def _count_in_first_page(self) -> int:
        """ImageJ and tifffile may store a stack as one block, with the other pages' headers after it or left out."""
        page = self._page(0)
        if not page.is_final or (len(self._pages) > 1 and not self.is_cut_short):
            return 1
        with suppress(ValueError, TypeError, KeyError):
            stated = (self._tiff.imagej_metadata or {}).get("images", 1)
            if page.shaped_description and (self.is_cut_short or '"truncated": true' in page.shaped_description):
                stated = prod(json.loads(page.shaped_description)["shape"]) // page.size
            in_file = (self._tiff.filehandle.size - page.dataoffsets[0]) // page.nbytes
            self.is_cut_short |= in_file < stated
            return min(int(stated), in_file)
        return 1

    def _page(self, number: int) -> Any:
        return self._pages[self._indices[number if number < len(self._indices) else 0]]

    def _values(self, number: int) -> np.ndarray:
        """Height×width×bands, as stored."""
        page, handle = self._page(number), self._tiff.filehandle
        if number >= len(self._indices):
            handle.seek(page.dataoffsets[0] + number * page.nbytes)
            values = handle.read_array(self._tiff.byteorder + page.dtype.char, page.size)
        elif _lacks_data(page, handle.size):
            raise ValueError("truncated: part of the picture is missing")
        else:
            values = page.asarray(maxworkers=1, buffersize=READ_BUFFER)
        planes, _, height, width, samples = page.shaped
        if planes > 1:
            return np.moveaxis(values.reshape(planes, height, width), 0, 2)
        return values.reshape(height, width, samples)

    def _image_by_pillow(self, index: int) -> Image.Image:
        from PIL.TiffImagePlugin import TiffImageFile

        self._file.seek(0)
        image = TiffImageFile(self._file)
        image.seek(index)
        return image.copy()  # which loads it, and Pillow turns a TIFF as it loads


def _lacks_data(page: Any, file_size: int) -> bool:
    """Whether a page lacks strips or tiles, which tifffile would silently fill in."""
    if page.is_contiguous:
        return page.dataoffsets[0] + page.nbytes > file_size
    ends = [offset + length for offset, length in zip(page.dataoffsets, page.databytecounts, strict=False)]
    return len(ends) < prod(page.chunked) or max(ends) > file_size


def _needs_pillow(page: Any) -> bool:
    """Whether the page is in one of the colour spaces and codings of print and fax, which tifffile leaves as stored."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression not in JPEG_COMPRESSIONS or page.shaped[0] > 1
    return page.photometric == PHOTOMETRIC.CIELAB or page.compression in (COMPRESSION.OJPEG, *FAX_COMPRESSIONS)


def _as_image(values: np.ndarray, page: Any) -> Image.Image:
    """The stored values as a viewer shows them: in mode L, P, RGB or CMYK, or with alpha."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)  # some writers store 8 bits, not 16
        return Image.fromarray(palette.astype(np.uint8)[values[..., 0].astype(np.uint16, copy=False)])
    if page.bitspersample in range(1, 8):
        values = values.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == PHOTOMETRIC.SEPARATED and values.shape[2] >= 4:
        inks = values[..., :4] if values.itemsize == 1 else (values[..., :4] >> 8).astype(np.uint8)
        return Image.frombytes("CMYK", (page.imagewidth, page.imagelength), inks.tobytes())
    alpha = _alpha(values, page)
    bands = 3 if values.shape[2] - (alpha is not None) >= 3 else 1
    true_colour = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    shown = tone_map(values[..., :bands], _no_data(page), true_colour)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        shown = 255 - shown
    if alpha is not None and EXTRASAMPLE.ASSOCALPHA in page.extrasamples:  # colours already multiplied by alpha
        shown = np.minimum(shown, alpha[..., None]) + (255 - alpha[..., None])
        alpha = None
    image = Image.fromarray(shown if bands == 3 else shown[..., 0])
    if alpha is not None:
        image.putalpha(Image.fromarray(alpha))
    return image


def _alpha(values: np.ndarray, page: Any) -> np.ndarray | None:
    """The opacity as uint8, if a band holds it."""
    first_extra = values.shape[2] - len(page.extrasamples)
    for band, meaning in enumerate(page.extrasamples, first_extra):
        if meaning != EXTRASAMPLE.UNSPECIFIED:
            opaque = values[..., band].max()
            # Writers call any fourth band alpha. A deep one that is nowhere opaque is a measurement, such as infrared.
            if values.dtype == np.uint8:
                return values[..., band] if opaque else None
            if opaque in WHITES:
                return to_8_bits(values[..., band])
    return None


def _no_data(page: Any) -> float | None:
    return page.nodata if "GDAL_NODATA" in page.tags else None


def _capture_time(page: Any) -> str | None:
    exif = page.tags.valueof("ExifTag")
    original = exif.get("DateTimeOriginal") if isinstance(exif, dict) else None
    return format_time(parse_time(original, page.tags.valueof("DateTimeOriginal"), page.tags.valueof("DateTime")))
