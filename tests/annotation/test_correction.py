import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from crypsis.annotation import correction
from crypsis.annotation.correction import Scribbles, corrected
from crypsis.annotation.shapes import Shape
from crypsis.data.labels.objects import painted
from crypsis.inference import corrector
from tests.annotation.sitting import BLUE, RED, load, marked, photo

EDITOR = load().edit(photo(RED, RED))
RIGHT, LEFT = sorted(map(Shape.of, EDITOR.prediction.objects), key=lambda shape: -shape.box[0])
DABS = st.tuples(
    st.sampled_from([1, 2]), st.integers(0, 95), st.integers(0, 119), st.integers(1, 40), st.integers(1, 4)
)


def strokes(*dabs):
    pixels = np.zeros((96, 120), np.uint8)
    for label, y, x, length, width in dabs:
        pixels[y : y + width, x : x + length] = label
    return Scribbles(pixels)


@settings(max_examples=30)
@given(st.lists(DABS, min_size=1, max_size=4), st.sampled_from([1, 3, 7]))
def test_every_stroked_pixel_gets_its_class_on_any_grid(dabs, cell):
    scribbles = strokes(*dabs)
    scribbles.cell = cell
    objects = corrected([LEFT, RIGHT], [], scribbles, EDITOR.corrector)
    mask = painted(objects, 120, 96)
    assert mask[scribbles.pixels == 1].all() and not mask[scribbles.pixels == 2].any()
    assert scribbles.agree_with(objects) and sum(one.area for one in objects) == mask.sum()


def test_a_stroke_joins_objects_or_takes_in_a_candidate():
    assert len(corrected([LEFT, RIGHT], [], strokes((1, 48, 30, 60, 3)), EDITOR.corrector)) == 1
    objects = corrected([LEFT], [RIGHT], strokes((1, 48, 90, 2, 2)), EDITOR.corrector)
    assert sorted(one.box for one in objects) == [LEFT.box, RIGHT.box]


def test_a_stroke_removes_an_object_and_not_its_look_alike():
    assert corrected([LEFT, RIGHT], [], strokes((2, 44, 18, 25, 9)), EDITOR.corrector) == [RIGHT]


def test_a_stroke_in_python_grows_its_object_and_not_a_look_alike_far_away():
    rgb, pixels = photo(BLUE, BLUE), np.zeros((96, 120), np.uint8)
    start, pixels[46:50, 20:40] = np.zeros(pixels.shape, bool), 1
    start[44:52, 18:24] = True
    assert marked(load().edit(rgb).update(pixels, start).mask) == [True, False]


def test_in_the_page_a_click_waits_for_the_network_and_a_stroke_does_not(monkeypatch):
    looked = []
    monkeypatch.setattr(corrector, "object_under", lambda stroke, *_: looked.append(stroke.box))
    for length in (30, 4):
        corrected([], [], strokes((1, 80, 20, length, 4)), EDITOR.corrector)
    assert looked == [(20, 80, 24, 84)]


def test_a_click_adds_a_whole_object_to_a_large_photo_and_leaves_the_other_alone(monkeypatch):
    monkeypatch.setattr(correction, "GRID_CELLS", 120 * 96)
    rgb = photo(RED, BLUE, scale=4)
    editor, pixels = load().edit(rgb), np.zeros(rgb.shape[:2], np.uint8)
    pixels[180:204, 340:380] = 1
    found = Shape.of(editor.prediction.objects[0])
    objects = corrected([found], [], Scribbles(pixels), editor.corrector)
    (added,) = (painted([one], 480, 384) for one in objects if one is not found)
    truth = rgb[..., 2] > 150
    assert len(objects) == 2 and (added & truth).sum() / (added | truth).sum() > 0.8
