import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile

from crypsis.common.errors import CrypsisError
from crypsis.data.photos import read_photo
from tests.helpers import cat

END = b"\xff\xd9"
CODINGS = {
    "baseline": {},
    "optimised": {"optimize": True, "quality": 95, "subsampling": 0},
    "restarts": {"restart_marker_rows": 1},
    "progressive": {"progressive": True},
}
WHOLE = {
    "as written": lambda whole: whole,
    "no end marker": lambda whole: whole[:-2],
    "half an end marker": lambda whole: whole[:-1],
    "zeros for an end marker": lambda whole: whole[:-2] + bytes(5000),
    "padding before the end marker": lambda whole: whole[:-2] + bytes(5000) + b"camera" + END,
    "a trailer": lambda whole: whole + bytes(600) + whole[:3000],
}
DAMAGED = {
    "cut": lambda whole: whole[: len(whole) // 3],
    "cut near its end": lambda whole: whole[:-300],
    "cut and closed": lambda whole: whole[: len(whole) // 3] + END,
    "cut, padded and closed": lambda whole: whole[: len(whole) // 3] + bytes(len(whole)) + END,
    "half copied": lambda whole: whole[: len(whole) // 2].ljust(len(whole), b"\0"),
    "half erased": lambda whole: whole[: len(whole) // 2].ljust(len(whole), b"\xff"),
    "zeros in the middle": lambda whole: whole[:4096] + bytes(len(whole) - 4608) + whole[-512:],
    "one zeroed sector": lambda whole: whole[:1024] + bytes(512) + whole[1536:],
    "no middle": lambda whole: whole[: len(whole) // 4] + whole[-512:],
    "another photo follows": lambda whole: whole[: len(whole) // 3] + whole,
}


def jpeg(pixels, mode="RGB", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def by_pillow(content):
    return np.asarray(Image.open(io.BytesIO(content)).convert("RGB"))


@pytest.mark.parametrize("form", WHOLE)
@pytest.mark.parametrize("coding", CODINGS)
def test_a_whole_picture_is_read_however_its_file_ends(coding, form):
    whole = jpeg(cat(), **CODINGS[coding])
    assert np.array_equal(read_photo(WHOLE[form](whole)).rgb, by_pillow(whole))


@pytest.mark.parametrize("min_side", [None, 30])
@pytest.mark.parametrize("form", DAMAGED)
@pytest.mark.parametrize("coding", CODINGS)
def test_a_picture_with_a_missing_part_is_refused(monkeypatch, coding, form, min_side):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # as many host programs set it
    with pytest.raises(CrypsisError, match="truncated"):
        read_photo(DAMAGED[form](jpeg(cat(), **CODINGS[coding])), min_side)


def test_the_end_of_a_thumbnail_is_not_taken_for_that_of_the_photo():
    whole = jpeg(cat(), exif=b"Exif\0\0II*\0\x08\0\0\0\0\0\0\0\0\0" + jpeg(cat()[:40, :60]))
    assert read_photo(whole[:-2]).rgb.shape == cat().shape
    with pytest.raises(CrypsisError, match="truncated"):
        read_photo(whole[:-3000])


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("coding", CODINGS)
def test_a_flat_picture_is_not_taken_for_a_damaged_one(coding, level):
    night = np.full((600, 800, 3), level, np.uint8)
    night[100:140, 100:160] = cat()[:40, :60]
    whole = jpeg(night, **CODINGS[coding])
    assert np.array_equal(read_photo(whole).rgb, by_pillow(whole))


@settings(max_examples=60)
@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from(["L", "RGB", "CMYK"]),
    st.fixed_dictionaries(
        {"quality": st.integers(1, 100), "optimize": st.booleans(), "progressive": st.booleans()},
        optional={"subsampling": st.integers(0, 2), "restart_marker_blocks": st.integers(1, 9)},
    ),
    st.booleans(),
)
def test_any_whole_jpeg_gives_pillows_pixels(height, width, mode, options, has_end_marker):
    whole = jpeg(cat()[:height, :width], mode, **options)
    assert np.array_equal(read_photo(whole if has_end_marker else whole[:-2]).rgb, by_pillow(whole))
