import subprocess
import sys
import warnings

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import TooLargeError, opened, photo_size, read_photo, upright
from tests.helpers import cat, save

pytestmark = pytest.mark.smoke

STORED = {
    0: lambda a: a,
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def exif_with(taken=None, orientation=1):
    exif = Image.Exif()
    exif[0x0112] = orientation
    if taken is not None:
        exif.get_ifd(0x8769)[0x9003] = taken
    return exif


def gap(photo, rgb):
    return np.abs(photo.rgb.astype(int) - rgb).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_rotation_gives_the_upright_photo(tmp_path, orientation, suffix):
    exif = exif_with(orientation=orientation)
    photo = read_photo(save(tmp_path / f"a.{suffix}", STORED[orientation](cat()).copy(), exif=exif, quality=95))
    assert (photo.width, photo.height) == (451, 300)
    assert gap(photo, cat()) < 4


@pytest.mark.parametrize("tile_size", [0, 128])
def test_a_heic_is_turned_once_also_as_a_grid_of_tiles(tmp_path, tile_size):
    exif = exif_with("2021:05:31 08:25:38", orientation=6)
    stored = pillow_heif.from_bytes("RGB", (300, 451), np.rot90(cat()).tobytes())
    options = {"quality": 70, "tile_size": tile_size, "enc_params": {"preset": "ultrafast"}}
    stored.save(tmp_path / "a.heic", exif=exif.tobytes(), **options)
    assert (b"grid" in (tmp_path / "a.heic").read_bytes()[:2000]) == bool(tile_size)
    photo = read_photo(tmp_path / "a.heic")
    assert gap(photo, cat()) < 4
    assert photo.taken == "2021-05-31 08:25:38"


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "jpg"), ("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("LA", "png"), ("P", "gif"), ("RGB", "bmp")],
)
def test_other_modes_give_what_a_viewer_shows(tmp_path, mode, suffix):
    image = Image.fromarray(cat()).convert(mode)
    assert gap(read_photo(save(tmp_path / f"a.{suffix}", image, quality=95)), np.asarray(image.convert("RGB"))) < 3


def test_transparent_pixels_do_not_show_their_hidden_colour():
    assert (read_photo(np.full((2, 2, 4), (9, 99, 9, 0), np.uint8)).rgb == 255).all()


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_pixels_are_scaled(tmp_path, bits, suffix):
    grey = np.arange(256).reshape(16, 16)
    path = save(tmp_path / f"a.{suffix}", np.rint(grey / 255 * (2**bits - 1)).astype(np.uint16))
    assert (read_photo(path).rgb[..., 0] == grey).all()


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_colour_is_scaled(tmp_path, bits, suffix):
    cv2.imwrite(tmp_path / f"a.{suffix}", (cat()[..., ::-1] / 255 * (2**bits - 1)).astype(np.uint16))
    assert gap(read_photo(tmp_path / f"a.{suffix}"), cat()) < 1


def test_a_deep_colour_label_keeps_its_small_values(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.eye(4, dtype=np.uint16)[..., None].repeat(3, 2))
    with opened(tmp_path / "a.png") as image:
        assert (np.asarray(upright(image))[..., 0] == 255 * np.eye(4)).all()


@pytest.mark.parametrize("action", ["ignore", "error"])
@pytest.mark.parametrize("exif", [b"broken header", b"II*\0\x08\0\0\0\x05\0cut"])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_damaged_exif_does_not_lose_the_photo(tmp_path, suffix, exif, action):
    path = save(tmp_path / f"a.{suffix}", cat(), exif=b"Exif\0\0" + exif)
    with warnings.catch_warnings(action=action):
        assert gap(read_photo(path), cat()) < 4


@pytest.mark.parametrize("profile", [b"damaged", ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()])
def test_cmyk_with_a_profile_that_does_not_fit_is_still_read(tmp_path, profile):
    path = save(tmp_path / "a.jpg", Image.fromarray(cat()).convert("CMYK"), icc_profile=profile, quality=95)
    assert gap(read_photo(path), cat()) < 3


@pytest.mark.parametrize(
    ("written", "taken"),
    [
        *[
            (written, "2021-05-31 08:25:38")
            for written in ("2021/05/31 08:25:38", "2021.05.31 08.25.38", "2021-05-31T08:25:38.25+02:00")
            + ("2021: 5:31  8:25:38", "20210531_082538", "2021:05:31:08:25:38\0\0", b"2021:05:31 08:25:38")
        ],
        ("2021:05:31 08:25", "2021-05-31 08:25:00"),
        ("2021-05-31T08:25+02:00", "2021-05-31 08:25:00"),
        ("2021-05-31T08:25-05:00", "2021-05-31 08:25:00"),
        ("2021/05/31 08:25:38 PM", "2021-05-31 20:25:38"),
        *[
            (written, None)
            for written in ("", "    :  :     :  :  ", "0000:00:00 00:00:00", "2021:02:30 08:25:38", "2021:05:31")
            + ("03/04/2021 08:25:38", "1970:01:01 00:00:00", "unknown")
        ],
    ],
)
def test_a_capture_time_has_one_form_or_is_none(tmp_path, written, taken):
    assert read_photo(save(tmp_path / "a.jpg", cat()[:8, :8], exif=exif_with(written))).taken == taken


@pytest.mark.parametrize("suffix", ["png", "webp", "avif", "tif"])
def test_other_formats_have_a_capture_time_too(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", cat()[:8, :8], exif=exif_with("2021:05:31 08:25:38").tobytes())
    assert read_photo(path).taken == "2021-05-31 08:25:38"


def test_a_nearly_square_photo_keeps_its_sides_when_reduced(tmp_path):
    photo = read_photo(save(tmp_path / "a.jpg", cat()[:201, :202]), min_side=50)
    assert (photo.width, photo.height) == (202, 201)


def test_content_decides_the_format_and_any_name_works(tmp_path):
    assert gap(read_photo(save(tmp_path / "é 猫.JPG", cat(), format="PNG")), cat()) == 0


@pytest.mark.parametrize(("keep", "cause"), [(0, "empty"), (1, "not a readable image"), (9000, "truncated")])
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "gif"])
def test_a_broken_file_is_named_with_its_cause(tmp_path, keep, cause, suffix):
    path = save(tmp_path / f"bad.{suffix}", cat())
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(CrypsisError, match=f"bad.{suffix}.*{cause}"):
        read_photo(path, min_side=50)


def test_the_pixel_limit_is_applied_to_the_header(tmp_path):
    path = save(tmp_path / "a.bmp", cat())
    content = path.read_bytes()
    path.write_bytes(content[:18] + (20_000).to_bytes(4, "little") * 2 + content[26:])
    with pytest.raises(CrypsisError, match="20000×20000 pixels is above the limit of 250"):
        read_photo(path)


def test_a_reduced_photo_keeps_its_true_size_and_capture_time(tmp_path):
    exif = exif_with("2021:05:31 08:25:38", orientation=6)
    photo = read_photo(save(tmp_path / "a.jpg", cat(), exif=exif), min_side=70)
    assert (photo.width, photo.height, photo.rgb.shape[:2], photo.taken) == (300, 451, (113, 75), "2021-05-31 08:25:38")


@pytest.mark.parametrize("array", [np.zeros((3, 8, 8)), np.zeros((0, 4, 3)), np.full((4, 4, 3), -1.0), [1, 2]])
def test_what_is_no_photo_is_refused(array):
    with pytest.raises(CrypsisError):
        read_photo(array)


@pytest.mark.parametrize("shape", [(1, 1), (1, 4000), (2500, 1001)])
@pytest.mark.parametrize("min_side", [None, 300])
def test_any_shape_is_read_whole_or_in_strips(tmp_path, shape, min_side):
    image = Image.fromarray(cv2.resize(cat(), shape[::-1]))
    photo = read_photo(save(tmp_path / "a.bmp", image), min_side)
    assert (photo.height, photo.width) == shape
    assert np.array_equal(photo.rgb, image.reduce(3) if min_side and shape[0] > 1 else image)


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        *[(suffix, {"exif": exif_with(orientation=6).tobytes()}) for suffix in ("jpg", "png", "tif", "webp")],
        ("avif", {"exif": exif_with(orientation=6).tobytes(), "speed": 10}),
        ("webp", {}),
        ("webp", {"lossless": True, "method": 0}),
        ("bmp", {}),
        ("gif", {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_our_pixel_limit_decides_and_not_pillows(tmp_path, monkeypatch, suffix, options):
    path = save(tmp_path / f"a.{suffix}", np.rot90(cat()).copy() if "exif" in options else cat(), **options)
    expected = cat()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    assert gap(read_photo(path), expected) < 6
    assert sorted(photo_size(path)) == [300, 451]
    for read in (read_photo, photo_size):
        with pytest.raises(TooLargeError, match="above the limit of 0.1 megapixels"):
            read(path, max_megapixels=0.1)


HOST_PROGRAM = """
import sys, warnings, cv2, numpy
from PIL import Image, ImageFile

def settings():
    return Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, list(warnings.filters), "HEIF" in Image.OPEN

before = settings()
from crypsis.data import listing, photos, sequences
assert not Image.OPEN and not {"av", "tifffile", "pillow_heif", "imagecodecs"} & set(sys.modules)
for path in sys.argv[1:]:
    photos.read_photo(path)
assert settings() == before
"""


def test_reading_photos_changes_nothing_in_the_host_program(tmp_path):
    paths = [save(tmp_path / f"a.{suffix}", cat()[:16, :16]) for suffix in ("jpg", "png", "webp", "avif")]
    paths.append(save(tmp_path / "a.tif", cat()[:16, :16], compression="tiff_lzw"))
    pillow_heif.from_bytes("RGB", (16, 16), bytes(768)).save(tmp_path / "a.heic")
    subprocess.run([sys.executable, "-W", "error", "-c", HOST_PROGRAM, *paths, tmp_path / "a.heic"], check=True)
