import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import TooLargeError, read_photo
from tests.helpers import cat

RGB = cat()[:120, 100:260]
DEEP = RGB.astype(np.uint16) * 257
RAMP = np.linspace(0, 1, 120 * 160).reshape(120, 160)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def gap(content, expected):
    return np.abs(read_photo(content).rgb - np.atleast_3d(expected).astype(float)).mean()


MEASUREMENTS = {
    "float from 0 to 1": RAMP.astype("f4"),
    "float just past 1": (RAMP * 1.001).astype("f4"),
    "half float": RAMP.astype("f2"),
    "degrees": (18 + 14 * RAMP).astype("f4"),
    "degrees below zero": (20 * RAMP - 5).astype("f4"),
    "all below zero": 20 * RAMP - 60,
    "kelvin": 280 + 30 * RAMP,
    "faint": (1e-6 * RAMP).astype("f4"),
    "centikelvin": (29000 + 1500 * RAMP).astype("u2"),
    "14 bits, big-endian": (7000 + 900 * RAMP).astype(">u2"),
    "signed": (3000 * RAMP - 1000).astype("i2"),
    "signed bytes": np.rint(255 * RAMP - 128).astype("i1"),
    "32 bits": (4e9 * RAMP).astype("u4"),
    "large and narrow": (1e9 + 900 * RAMP).astype("i4"),
}


@pytest.mark.parametrize("kind", MEASUREMENTS)
@pytest.mark.filterwarnings("error")
def test_a_measurement_is_shown_over_its_own_range(kind):
    assert gap(tiff(MEASUREMENTS[kind]), 255 * RAMP) < 1
    assert gap(MEASUREMENTS[kind], 255 * RAMP) < 1


def test_a_thermal_png_is_shown_like_the_tiff():
    assert gap(cv2.imencode(".png", MEASUREMENTS["centikelvin"])[1].tobytes(), 255 * RAMP) < 1


@pytest.mark.parametrize("columns", [1, 100])
@pytest.mark.parametrize(
    ("kind", "fill", "stated"),
    [
        *[("degrees", fill, False) for fill in (np.nan, np.inf, -9999, -32767, -3.4028235e38)],
        *[("degrees", -273.15, True), ("degrees", np.nan, True), ("degrees", -3.4028235e38, True)],
        *[("centikelvin", 0, False), ("centikelvin", 65535, False), ("centikelvin", 7, True)],
        ("signed", -32768, False),
    ],
)
@pytest.mark.filterwarnings("error")
def test_no_data_takes_no_contrast_from_the_data(kind, fill, stated, columns):
    values = MEASUREMENTS[kind].copy()
    values[:, :columns] = fill
    rgb = read_photo(tiff(values, extratags=[(42113, "s", 0, str(fill))] * stated)).rgb
    assert np.abs(rgb[:, columns:, 0] - 255 * RAMP[:, columns:]).max() < 3
    assert (rgb[:, :columns] == (255 if fill == 65535 else 0)).all()


def test_stray_pixels_leave_the_scene_its_contrast():
    values = MEASUREMENTS["centikelvin"].copy()
    values[5, 5], values[9, 9] = 60123, 17
    rgb = read_photo(tiff(values)).rgb
    assert int(rgb[-1, -1, 0]) - rgb[0, 0, 0] > 120


@pytest.mark.parametrize("noise", [0, 0.2])
def test_a_small_warm_animal_stands_out(noise):
    values = np.random.default_rng(0).normal(12, noise, (120, 160)).astype("f4")
    values[50:53, 50:53] = 30
    rgb = read_photo(tiff(values)).rgb
    assert (rgb[50:53, 50:53] == 255).all()
    assert np.median(rgb) < 128


OPAQUE = np.full((120, 160), 65535, np.uint16)
COLOUR = {
    "float": ((RGB / 255).astype("f4"), {"photometric": "rgb"}),
    "float up to 255": (RGB.astype("f8"), {"photometric": "rgb"}),
    "planar": (DEEP.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}),
    "planar bytes": (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate", "tile": (32, 32)}),
    "five bands": (np.dstack([DEEP, DEEP[..., :2]]), {"photometric": "minisblack", "planarconfig": "contig"}),
    "five planes": (
        np.dstack([RGB, RGB[..., :2]]).transpose(2, 0, 1),
        {"photometric": "minisblack", "planarconfig": "separate"},
    ),
    "infrared called alpha": (np.dstack([DEEP, DEEP[..., 0] // 9]), {}),
    "alpha": (np.dstack([DEEP, OPAQUE]), {}),
    "BigTIFF": (DEEP, {"bigtiff": True, "byteorder": ">"}),
    "LZW": (DEEP, {"compression": "lzw", "predictor": True}),
    "deflate": ((RGB / 255).astype("f4"), {"compression": "zlib", "predictor": True, "photometric": "rgb"}),
    "PackBits": (RGB, {"compression": "packbits"}),
    "Zstandard": (DEEP, {"compression": "zstd", "tile": (64, 64)}),
    "JPEG": (RGB, {"compression": "jpeg", "compressionargs": {"level": 100}, "subsampling": (1, 1)}),
}


@pytest.mark.parametrize("layout", COLOUR)
def test_a_colour_photo_is_the_same_in_every_layout(layout):
    pixels, options = COLOUR[layout]
    assert gap(tiff(pixels, **options), RGB) < 1


def test_pixels_may_be_packed_in_12_bits():
    values = np.rint(4095 * RAMP).astype(">u2")
    bits = np.unpackbits(values[..., None].view(np.uint8), axis=2)[..., 4:]
    file = io.BytesIO(tiff(np.packbits(bits.reshape(120, -1), axis=1), metadata=None))
    with tifffile.TiffFile(file) as written:  # older releases cannot write such a file, but only read it
        written.pages.first.tags["ImageWidth"].overwrite(160)
        written.pages.first.tags["BitsPerSample"].overwrite(12)
    assert gap(file.getvalue(), 255 * RAMP) < 1


def test_bands_of_unlike_ranges_are_each_stretched():
    bands = np.dstack([100 + 400 * RAMP, 20000 + 900 * RAMP, 5000 + 700 * RAMP, RAMP]).astype("u2")
    assert gap(tiff(bands, photometric="minisblack", planarconfig="contig"), 255 * RAMP) < 1


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("1", None), ("1", "group4"), ("L", "jpeg"), ("LA", None), ("P", "tiff_lzw"), ("RGB", "jpeg")]
    + [("RGBA", "tiff_lzw"), ("CMYK", None), ("YCbCr", "tiff_lzw"), ("YCbCr", "jpeg"), ("LAB", None)],
)
def test_the_tiffs_of_photo_editors_give_what_pillow_shows(mode, compression):
    file = io.BytesIO()
    Image.fromarray(RGB).convert(mode).save(file, "TIFF", compression=compression)
    assert gap(file.getvalue(), np.asarray(Image.open(file).convert("RGB"))) < 1


def test_white_may_be_zero():
    assert gap(tiff(~DEEP[..., 0], photometric="miniswhite"), RGB[..., 0]) == 0


@pytest.mark.parametrize(("alpha", "stored"), [("unassalpha", 100), ("assocalpha", 20)])
def test_transparency_is_shown_on_white(alpha, stored):
    content = tiff(np.full((4, 4, 4), (stored, stored, stored, 51), np.uint8), photometric="rgb", extrasamples=[alpha])
    assert gap(content, np.full((4, 4), 224)) == 0


@pytest.mark.parametrize("compression", [None, "lzw", "jpeg"])
def test_a_cut_tiff_is_refused(compression):
    content = tiff(RGB, compression=compression)
    with pytest.raises(CrypsisError, match="truncated"):
        read_photo(content[: len(content) * 2 // 3])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (tiff(RAMP.astype("c8")), "complex"),
        (tiff(DEEP[..., 0], photometric="cfa"), "RAW"),
        (tiff(np.stack([RAMP] * 5)), "a stack of 5 pages"),
    ],
    ids=["complex", "raw", "stack"],
)
def test_a_tiff_that_is_not_one_picture_is_named(content, cause):
    with pytest.raises(CrypsisError, match=cause):
        read_photo(content)


def test_many_bands_count_against_the_limit():
    with pytest.raises(TooLargeError, match="its bands take"):
        read_photo(tiff(np.dstack([RAMP] * 9), photometric="minisblack", planarconfig="contig"), max_megapixels=0.02)
