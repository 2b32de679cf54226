import cv2
import numpy as np
import pytest
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.folders import walk
from crypsis.data.photos import PHOTO_SUFFIXES, read_photo
from tests.helpers import cat, save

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


def gap(photo, rgb):
    return np.abs(photo.rgb.astype(int) - rgb).mean()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", STORED)
def test_exif_rotation_gives_the_upright_photo(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo = read_photo(save(tmp_path / f"a.{suffix}", STORED[orientation](cat()).copy(), exif=exif, quality=95))
    assert (photo.width, photo.height) == (451, 300)
    assert gap(photo, cat()) < 4


def test_a_rotated_heic_is_turned_once(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert (
        gap(read_photo(save(tmp_path / "a.heic", np.rot90(cat()).copy(), exif=exif.tobytes(), quality=90)), cat()) < 4
    )


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("LA", "png")]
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


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_damaged_exif_does_not_lose_the_photo(tmp_path, suffix):
    assert gap(read_photo(save(tmp_path / f"a.{suffix}", cat(), exif=b"Exif\0\0broken header")), cat()) < 4


def test_a_nearly_square_photo_keeps_its_sides_when_reduced(tmp_path):
    photo = read_photo(save(tmp_path / "a.jpg", cat()[:201, :202]), min_side=50)
    assert (photo.width, photo.height) == (202, 201)


def test_content_decides_the_format_and_any_name_works(tmp_path):
    assert gap(read_photo(save(tmp_path / "é 猫.JPG", cat(), format="PNG")), cat()) == 0


@pytest.mark.parametrize(("keep", "cause"), [(0, "empty"), (2, "not a readable image"), (9000, "truncated")])
@pytest.mark.parametrize("suffix", ["jpg", "png"])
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
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769)[0x9003] = "2021:05:31 08:25:38"
    photo = read_photo(save(tmp_path / "a.jpg", cat(), exif=exif), min_side=70)
    assert (photo.width, photo.height, photo.rgb.shape[:2], photo.taken) == (300, 451, (113, 75), "2021-05-31 08:25:38")


@pytest.mark.parametrize("array", [np.zeros((3, 8, 8)), np.zeros((0, 4, 3)), np.full((4, 4, 3), -1.0), [1, 2]])
def test_what_is_no_photo_is_refused(array):
    with pytest.raises(CrypsisError):
        read_photo(array)


def test_walk_skips_what_is_not_the_users_photo(tmp_path):
    for name in ("a.JPG", "sub/b.png", ".c.jpg", ".git/d.jpg", "crypsis-labels/masks/a.png", "e.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    (tmp_path / "self.jpg").symlink_to(tmp_path / "self.jpg")
    assert list(walk(tmp_path, PHOTO_SUFFIXES)) == [tmp_path / "a.JPG", tmp_path / "sub/b.png"]
