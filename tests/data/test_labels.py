"""Scribbles, and single masks. Sets of masks are in test_mask_sets.py."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from crypsis.common.errors import CrypsisError
from crypsis.data.labels import ScribbleSet, encode_scribbles, read_mask, read_scribbles, resize_scribbles
from tests.helpers import iou, save, scene

MASK = scene(0)[1]
STROKES = np.zeros((40, 60), np.uint8)
STROKES[5:9, 5:50], STROKES[30:33, 10:40] = 1, 2


def painted(values, colours):
    return np.array(colours, np.uint8)[values.astype(int)]


def paletted(values, colours):
    image = Image.fromarray(values.astype(np.uint8))
    image.putpalette(np.ravel(colours).tolist())
    return image


@pytest.mark.parametrize(
    "pixels",
    [
        MASK,
        painted(MASK, [0, 255]),
        painted(MASK, [0, 1]),
        painted(MASK, [(0, 0, 0), (1, 1, 1)]),
        painted(MASK, [(0, 0, 0), (255, 0, 0)]),
        painted(MASK, [(255, 255, 255, 0), (255, 255, 255, 255)]),
        painted(MASK, [(0, 0, 0, 0), (0, 0, 0, 255)]),
        paletted(MASK, [(0, 0, 0), (128, 0, 0)]),
        paletted(~MASK, [(255, 255, 255), (0, 0, 0)]),
        MASK.astype(np.uint16),
        MASK.astype(np.uint16) * 65535,
    ],
)
def test_every_encoding_gives_the_same_mask(tmp_path, pixels):
    assert (read_mask(save(tmp_path / "a.png", pixels)) == MASK).all()


def test_a_jpeg_mask_loses_its_noise(tmp_path):
    assert iou(read_mask(save(tmp_path / "a.jpg", painted(MASK, [0, 255]), quality=60)), MASK) > 0.995


@pytest.mark.parametrize(
    "pixels",
    [
        STROKES,
        np.dstack([STROKES] * 3),
        paletted(STROKES, [(0, 0, 0), (1, 1, 1), (2, 2, 2)]),
        paletted(STROKES, [(0, 0, 0), (255, 255, 255), (90, 90, 90)]),
        paletted(2 - STROKES, [(0, 255, 255), (255, 0, 0), (0, 0, 0)]),
        painted(STROKES, [(0, 0, 0), (255, 0, 0), (0, 255, 255)]),
        painted(STROKES, [(0, 0, 0), (237, 28, 36), (34, 177, 76)]),
        painted(STROKES, [(255, 255, 255, 0), (255, 0, 0, 255), (0, 0, 255, 255)]),
        painted(STROKES, [(0, 0, 0, 0), (255, 0, 0, 100), (0, 255, 0, 100)]),
        STROKES.astype(np.uint16),
    ],
)
def test_every_encoding_gives_the_same_scribbles(tmp_path, pixels):
    assert (read_scribbles(save(tmp_path / "a.png", pixels)) == STROKES).all()


def test_other_colours_are_named(tmp_path):
    with pytest.raises(CrypsisError, match="a.png.*#ffff00"):
        read_scribbles(save(tmp_path / "a.png", painted(STROKES, [(0, 0, 0), (255, 0, 0), (255, 255, 0)])))


def test_a_palette_that_contradicts_its_values_is_not_guessed_at(tmp_path):
    swapped = paletted(STROKES, [(255, 255, 255), (0, 255, 255), (255, 0, 0)])
    with pytest.raises(CrypsisError, match="contradict"):
        read_scribbles(save(tmp_path / "a.png", swapped, transparency=0))


def test_a_set_whose_palettes_vary_goes_by_colour(tmp_path):
    red_first = save(tmp_path / "a.png", paletted(STROKES, [(0, 0, 0), (255, 0, 0), (0, 255, 255)]))
    cyan_first = save(tmp_path / "b.png", paletted((3 - STROKES) % 3, [(0, 0, 0), (0, 255, 255), (255, 0, 0)]))
    assert (ScribbleSet([red_first, cyan_first]).read(cyan_first) == STROKES).all()
    with pytest.raises(CrypsisError, match="contradict"):
        ScribbleSet([cyan_first]).read(cyan_first)


def test_paint_survives_jpeg_but_values_do_not(tmp_path):
    strokes = STROKES.repeat(2, 0).repeat(2, 1)
    read = read_scribbles(save(tmp_path / "a.jpg", painted(strokes, [(0, 0, 0), (255, 0, 0), (0, 255, 255)])))
    assert iou(read == 1, strokes == 1) > 0.7 and iou(read == 2, strokes == 2) > 0.7
    with pytest.raises(CrypsisError, match="b.jpg.*as PNG"):
        read_scribbles(save(tmp_path / "b.jpg", strokes))


def test_saved_scribbles_keep_their_values_and_are_visible():
    content = encode_scribbles(STROKES)
    image = Image.open(io.BytesIO(content))
    assert (np.asarray(image) == STROKES).all() and (read_scribbles(content) == STROKES).all()
    assert (np.asarray(image.convert("RGB")).max(axis=2) == 255 * (STROKES > 0)).all()


@given(st.integers(8, 400), st.integers(8, 400), st.integers(0, 99), st.integers(200, 299))
def test_resizing_keeps_thin_strokes_and_their_classes(width, height, top, bottom):
    scribbles = np.zeros((300, 500), np.uint8)
    scribbles[top], scribbles[bottom] = 1, 2
    resized = resize_scribbles(scribbles, width, height)
    assert set(np.unique(resized[: height // 2])) == {0, 1} and set(np.unique(resized[height // 2 :])) == {0, 2}
