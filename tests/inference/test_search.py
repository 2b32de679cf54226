"""The search and the objects, with a network whose answer is known: it marks what is red."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from crypsis.data.photos import Photo
from crypsis.inference.detector import Detector
from crypsis.inference.kinds import closest_look, describe
from crypsis.inference.regions import Box, Region, find_regions
from crypsis.inference.search import Guide, Look, Seen, View
from crypsis.inference.search.sources import tiles
from crypsis.models.preprocessing import Shape
from crypsis.models.registry import NAMED
from crypsis.models.search_rules import EFFORTS, ObjectRules, SearchRules, Term
from crypsis.results.records import Findings
from crypsis.runtimes.runtime import Choice, Runtime
from tests.helpers import iou

RED = (255, 0, 0)


class SeesRed(Runtime):
    """Like a real network, it overlooks what is smaller than a token."""

    def __init__(self):
        super().__init__(Choice("toy", "fp32"), 2)
        self.shapes = []

    def __call__(self, image):
        self.shapes.append(image.shape[1:])
        red = np.uint8(image[0] > 0)
        seen = cv2.morphologyEx(red, cv2.MORPH_OPEN, np.ones((9, 9), np.uint8))
        logits = np.where(seen, 10, -10).astype(np.float32)[None]
        return {"logits": logits, "presence": logits.max(), "features": image[:, ::14, ::14]}


def toy(effort="standard", threshold=0.5, terms=None, **rules):
    objects = ObjectRules(terms or {"peak": Term(1)})
    card = replace(NAMED["lynx-small"], search=SearchRules(**rules), objects=objects)
    return Detector(SeesRed(), card, threshold, effort)


def discs(width, height, *circles):
    rgb = np.zeros((height, width, 3), np.uint8)
    for x, y, radius in circles:
        cv2.circle(rgb, (x, y), radius, RED, -1)
    return rgb


@pytest.mark.parametrize("effort", EFFORTS)
def test_each_candidate_gets_a_close_look_and_is_an_object_of_its_own(effort):
    rgb = discs(900, 600, (200, 380, 130), (760, 120, 28))
    found = toy(effort).predict(rgb)
    assert [part.area for part in found.objects] == pytest.approx([np.pi * 130**2, np.pi * 28**2], rel=0.05)
    assert iou(found.mask, rgb[..., 0] > 0) > 0.98
    boxes = [looks[0].view.box for looks in toy(effort).search(Photo(rgb, 900, 600)).close]
    assert len(boxes) == 2 and min(box.area for box in boxes) < 200**2


def test_a_sure_photo_gets_no_further_look_and_a_doubtful_one_does():
    blank, sure, doubtful = toy(), toy(), toy(sure_peak=11.0)
    blank.predict(discs(900, 600))
    for detector in (sure, doubtful):
        detector.predict(discs(900, 600, (400, 300, 150)))
    assert [len(detector.runtime.shapes) for detector in (blank, sure, doubtful)] == [1, 2, 3]


def test_two_looks_that_disagree_bring_a_third():
    rgb = discs(900, 600, (400, 300, 40))
    cv2.line(rgb, (400, 260), (400, 340), RED, 1)
    for angle in np.arange(8) * np.pi / 4:  # legs, which only a close look sees
        cv2.line(rgb, (400, 300), (int(400 + 62 * np.cos(angle)), int(300 + 62 * np.sin(angle))), RED, 12)
    photo = Photo(rgb, 900, 600)
    assert [len(toy(effort).search(photo).close[0]) for effort in ("fast", "standard")] == [1, 2]


def test_a_large_photo_is_swept_without_being_asked_and_its_map_stays_small():
    places = [(300, 300), (3000, 2000), (1130, 1100), (5900, 3900)]
    rgb = discs(6000, 4000, *((x, y, 40) for x, y in places))
    assert not toy("fast").predict(rgb).objects
    found = toy().predict(rgb)
    assert len(found.objects) == len(places) and iou(found.mask, rgb[..., 0] > 0) > 0.9
    assert found.map.size <= rgb[..., 0].size / 4


@given(st.integers(1, 30_000), st.integers(1, 9_000), st.sampled_from(EFFORTS))
def test_tiles_cover_a_photo_in_few_shapes_or_there_are_none(width, height, effort):
    rules = SearchRules()
    views = tiles(Box(0, 0, width, height), rules.efforts[effort], rules)
    for length, spans in ((width, {v.box[::2] for v in views}), (height, {v.box[1::2] for v in views})):
        covered = np.zeros(length + 1, bool)
        for start, end in spans:
            covered[start:end] = True
        assert not views or (covered[:-1].all() and not covered[-1])
    assert len({view.size for view in views}) <= len(rules.efforts[effort].sweeps)


@pytest.mark.parametrize("aspect", [0.25, 2 / 3, 1, 4 / 3, 16 / 9, 3])
def test_a_view_keeps_its_aspect_and_its_budget(aspect):
    height, width = Shape.like(aspect, 336, 14)
    assert height % 14 == width % 14 == 0
    assert width / height == pytest.approx(aspect, rel=0.2) and height * width == pytest.approx(336**2, rel=0.06)


def test_a_guide_adds_places_and_changes_scores():
    class Doubter(Guide):
        def places(self, frame):
            return [Box(690, 90, 710, 110)]

        def rescore(self, region, logit, logits):
            return -logit if region.area > 1000 else logit

    rgb = discs(900, 600, (200, 380, 130), (700, 100, 8))
    assert len(toy().predict(rgb).objects) == 1
    found = toy().predict(rgb, Doubter())
    assert [part.area < 1000 for part in found.objects + found.candidates] == [True, False]


def test_a_stored_object_whose_score_is_the_threshold_counts_as_in_python():
    rgb = discs(300, 200, (80, 100, 40))
    found = toy(terms={"peak": Term(0.1)}).predict(rgb)
    stored = Findings.of(found)
    assert stored.at_threshold(found.score).objects and not stored.at_threshold(found.score + 1e-6).objects
    assert toy(terms={"peak": Term(0.1)}, threshold=found.score).predict(rgb).objects


def test_an_animal_behind_grass_is_one_object():
    rgb = discs(900, 600, (450, 300, 150))
    rgb[:, 400:425] = rgb[:, 500:520] = 0
    found = toy().predict(rgb)
    assert len(found.objects) == 1 and cv2.connectedComponents(found.mask.view(np.uint8))[0] == 4


@pytest.mark.parametrize("threshold", [0, 1e-5, 0.3, 0.5, 0.99, 1])
@pytest.mark.parametrize("circles", [[], [(200, 380, 130), (760, 120, 28)]])
def test_the_score_the_objects_and_the_mask_never_disagree(circles, threshold):
    terms = {"peak": Term(0.3), "relative_size": Term(1.2)}
    found = toy("fast", threshold, terms).predict(discs(900, 600, *circles))
    assert (found.score >= threshold) == bool(found.objects) == found.mask.any()
    assert found.mask.sum() == sum(part.area for part in found.objects)
    assert all(part.score < threshold for part in found.candidates)
    if circles and threshold == 0.5:
        assert len(found.objects) == len(found.candidates) == 1


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14)), st.floats(0, 2))
def test_regions_divide_the_marked_pixels(marked, reach):
    count = np.zeros(marked.shape, int)
    for region in find_regions(marked, reach):
        count[region.box.window] += region.inside
        assert Box.around(region.inside) == (0, 0, region.box.width, region.box.height)
    assert (count == marked).all()


def test_a_region_that_only_the_further_look_shows_is_described_by_that_one():
    logits, features = np.zeros((100, 100), np.float32), np.ones((3, 4, 4), np.float32)
    glance, first, further = (
        Look(View(box, 56), logits, 0.0, features, [])
        for box in (Box(0, 0, 100, 100), Box(10, 10, 40, 40), Box(5, 5, 70, 70))
    )
    seen = Seen(glance.view.box, [glance], [[first, further]], logits, logits)
    region = Region(Box(50, 50, 60, 60), np.ones((10, 10), bool))
    close = closest_look(seen, region, None, "standard")
    assert describe(seen, region, close).shape == (6,) and close is further
