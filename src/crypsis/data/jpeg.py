"""JPEG files: Pillow's decoder is given just the data that holds the picture, so that it tells when some is missing.

Left alone, libjpeg paints the rest of a picture grey when it meets an end marker too early, decodes zeroed sectors as
if they were pixels, and waits for more data when only the end marker is missing.
"""

import re
import struct
from dataclasses import dataclass
from typing import Any

from PIL import Image

SIGNATURE = b"\xff\xd8\xff"
BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS = 0xC0, 0xC1, 0xC2, 0xC3
HUFFMAN_TABLES, SCAN, APP1, APP2 = 0xC4, 0xDA, 0xE1, 0xE2
FRAME_HEADERS = frozenset(range(0xC0, 0xD0)) - {HUFFMAN_TABLES, 0xC8, 0xCC}
MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # not an escaped byte, a restart or padding
END_MARKER = b"\xff\xd9"
EXIF, XMP, ICC = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
MODES = {1: "L", 3: "RGB", 4: "CMYK"}
HOLE = bytes(256)  # what a bad sector or an unfinished copy leaves
READ_AHEAD = bytes(16)  # the decoder fetches up to 8 bytes more than it uses
TRUNCATED = "truncated: part of the picture is missing"


@dataclass(frozen=True)
class Segment:
    """A marker and its fields. The coded pixels of a scan follow its segment."""

    marker: int
    fields: bytes
    end: int  # the offset after the fields


@dataclass(frozen=True)
class JpegHeader:
    """What a JPEG says before its first scan."""

    width: int
    height: int
    mode: str  # Pillow's
    coding: int  # the marker of the frame header, such as PROGRESSIVE
    info: dict[Any, Any]  # EXIF, XMP and colour profile, under Pillow's keys


@dataclass(frozen=True)
class PictureData:
    """The part of a file that holds its picture."""

    end: int  # the offset after the last coded byte
    scans: int
    closed: bool  # whether a marker follows


def _next_segment(content: bytes, position: int) -> Segment:
    """Raises `ValueError` at the end of the file, which no caller reaches in a whole one."""
    found = MARKER.search(content, position)
    if not found or found[0] == END_MARKER:
        raise ValueError(TRUNCATED)
    start = found.end() + 2
    end = max(start, found.end() + int.from_bytes(content[found.end() : start]))
    if end > len(content):
        raise ValueError(TRUNCATED)
    return Segment(found[0][1], content[start:end], end)


def read_header(content: bytes) -> JpegHeader:
    """The header of a JPEG file. Raises `ValueError` if it is damaged."""
    frame, info, profile_parts = None, dict[str, bytes](), []
    segment = _next_segment(content, 2)
    while segment.marker != SCAN or not frame:
        if segment.marker in FRAME_HEADERS:
            frame = segment
        elif segment.marker == APP1 and segment.fields.startswith(EXIF):
            info.setdefault("exif", segment.fields)
        elif segment.marker == APP1 and segment.fields.startswith(XMP):
            info["xmp"] = segment.fields.removeprefix(XMP)
        elif segment.marker == APP2 and segment.fields.startswith(ICC):
            profile_parts.append(segment.fields.removeprefix(ICC))
        segment = _next_segment(content, segment.end)
    bits, height, width, channels = struct.unpack_from(">BHHB", frame.fields)
    if bits != 8 or channels not in MODES:
        raise NotImplementedError(f"a JPEG with {channels} channels of {bits} bits cannot be decoded")
    info["icc_profile"] = b"".join(part[2:] for part in sorted(profile_parts))  # each after its number and their count
    return JpegHeader(width, height, MODES[channels], frame.marker, info)


def decode(content: bytes, header: JpegHeader, min_side: int | None = None) -> Image.Image:
    """The picture as stored, with its metadata. Raises `ValueError` if part of it is missing.

    With `min_side` it is decoded at a half, a quarter or an eighth of its size, with no side brought below that.
    """
    largest_scale = min(header.width, header.height) // min_side if min_side and header.coding != LOSSLESS else 1
    scale = next((scale for scale in (8, 4, 2) if scale <= largest_scale), 1)
    if header.coding not in (BASELINE, EXTENDED, PROGRESSIVE):  # rare codings, whose ends cannot be checked
        return _decoded(content, header, scale)
    picture = _find_picture_data(content, header)
    coded = memoryview(content)[: picture.end]
    if picture.scans == 1 and header.coding != PROGRESSIVE:
        return _decoded(b"".join([coded, READ_AHEAD]), header, scale)
    # Several scans are decoded only up to an end marker. If the last is whole, bytes put after it change nothing.
    closed = b"".join([coded, END_MARKER])
    if header.coding != PROGRESSIVE or not picture.closed:
        extended = b"".join([coded, bytes(range(255)) * 4, END_MARKER])
        if hash(_decoded(closed, header, 1).tobytes()) != hash(_decoded(extended, header, 1).tobytes()):
            raise ValueError(TRUNCATED)
    return _decoded(closed, header, scale)


def _find_picture_data(content: bytes, header: JpegHeader) -> PictureData:
    """Follows the scans until they have covered every coefficient of every channel."""
    coefficients_left = 64 * Image.getmodebands(header.mode)
    zero_symbols: dict[int, int] = {}
    scans, end = 0, 2
    while True:
        segment = _next_segment(content, end)
        end = segment.end
        if segment.marker == HUFFMAN_TABLES:
            zero_symbols |= _symbols_coded_as_zeros(segment.fields)
        if segment.marker != SCAN:
            continue
        scans += 1
        channels = segment.fields[0]
        first, last, precision = segment.fields[-3:] if header.coding == PROGRESSIVE else (0, 63, 0)
        refines, bits_to_come = divmod(precision, 16)
        if not bits_to_come:
            coefficients_left -= channels * (last - first + 1)
        marker = MARKER.search(content, segment.end)
        end = marker.start() if marker else len(content)
        # Tables made for a mostly flat picture code "no change" as zeros, and a refining scan holds raw bits.
        zeros_are_data = marker and (refines or (zero_symbols and not any(zero_symbols.values())))
        hole = -1 if zeros_are_data else content.find(HOLE, segment.end, end)
        if coefficients_left <= 0:
            return PictureData(end if hole < 0 else hole, scans, closed=bool(marker) and hole < 0)
        if hole >= 0:
            raise ValueError(TRUNCATED)


def _symbols_coded_as_zeros(tables: bytes) -> dict[int, int]:
    """By Huffman table, its first symbol. A table is its number, 16 counts of codes, and then their symbols."""
    symbols = {}
    while len(tables) > 17:
        symbols[tables[0]] = tables[17]
        tables = tables[17 + sum(tables[1:17]) :]
    return symbols


def _decoded(content: bytes, header: JpegHeader, scale: int) -> Image.Image:
    # `Image.open` would apply the process's own pixel limit, and its setting for truncated files.
    image = Image.new(header.mode, (-(-header.width // scale), -(-header.height // scale)), None)
    stored_mode = "CMYK;I" if header.mode == "CMYK" else header.mode  # Adobe's inks are inverted
    try:
        image.frombytes(content, "jpeg", stored_mode, "", scale, 0)
    except ValueError as error:
        raise ValueError(TRUNCATED if "not enough" in str(error) else error) from None
    image.info.update(header.info)
    return image
