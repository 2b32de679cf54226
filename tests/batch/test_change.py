"""Change as evidence, with the shipped change network and a model that sees only what is red."""

import json
import pickle
import shutil
import weakref
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from crypsis.batch.worker import Worker
from crypsis.data.frames import Frame, LostFramesError
from crypsis.data.video_writer import writing_video
from crypsis.inference.cameras.company import in_company
from crypsis.inference.detector import Detector
from crypsis.models.card import Card
from crypsis.models.change_rules import ChangeRules, Layer
from crypsis.models.registry import NAMED
from crypsis.models.search_rules import ObjectRules, SearchRules, Term
from crypsis.runtimes.runtime import Choice, Runtime
from tests.cards import DAY, HOUR, burst, place, shoot, with_animal
from tests.helpers import contents, save
from tests.results import toy
from tests.results.kills import killed_after

CARD = Path("card")
NETWORK = Path(__file__).parents[2] / "recipes/change/network-without-fold-1.json"
RULES = ChangeRules([Layer(**layer) for layer in json.loads(NETWORK.read_bytes())])


class SeesRed(Runtime):
    def __init__(self, certainty):
        super().__init__(Choice("toy", "fp32"), 2)
        self.certainty, self.looks = certainty, 0

    def __call__(self, image):
        self.looks += 1
        logits = np.where(image[0] - image[1] > 1.5, self.certainty, -4).astype(np.float32)[None]
        return {"logits": logits, "presence": logits.max(), "features": image[:, ::14, ::14]}


def model(certainty=5, change=RULES):
    search, objects = SearchRules().scaled(112, 14), ObjectRules({"peak": Term(1)})
    return Detector(SeesRed(certainty), replace(NAMED["lynx-small"], search=search, objects=objects, change=change))


def predict(*sources, detector=None, split=False, **options):
    detector = detector or model()

    def runner(folder, settings):
        def on_several_workers(tasks):
            for task in reversed(pickle.loads(pickle.dumps(tasks))):
                yield from Worker(detector, folder, settings).run([task])

        return on_several_workers if split else Worker(detector, folder, settings).run

    uses_change = bool(detector.card.change)
    return list(toy.predict(*(sources or [CARD]), save="masks", runner=runner, uses_change=uses_change, **options))


def centres(result):
    return [pytest.approx((part.box[0] + part.box[2]) / 2 / 256, abs=0.04) for part in result.objects]


def with_red_thing(rgb):
    inside = cv2.circle(np.zeros_like(rgb), (200, 50), 14, (1, 1, 1), -1)
    return np.where(inside, rgb // 2 + np.uint8([125, 0, 0]), rgb)


def test_an_animal_that_no_single_frame_shows_is_found_where_it_moves():
    burst(CARD, 1, place(0), 0)
    shoot(CARD / "IMG_0004.JPG", place(0), 3)
    assert [centres(result) for result in predict()] == [[0.2], [0.45], [0.7], []]
    assert not any(result.objects for result in predict(out="moving", camera="moving"))
    assert not any(result.objects for result in predict(out="untaught", detector=model(change=None)))


def test_the_empty_twin_of_a_photo_is_not_blamed_for_their_difference():
    for name in ("animal.png", "animal.jpg"):
        save(CARD / name, with_animal(place(0), 0.5), quality=95)
    save(CARD / "empty.png", place(0))
    assert not predict()[-1].objects


def test_wind_sun_and_a_running_clock_are_no_animals():
    random, (columns, rows) = np.random.default_rng(0), np.meshgrid(np.arange(256.0), np.arange(192.0))
    for step in range(4):
        sway = np.clip(1 - rows / 90, 0, 1) * np.sin(columns / 9 + random.uniform(0, 6))
        rgb = cv2.remap(place(0), np.float32(columns + sway), np.float32(rows), cv2.INTER_LINEAR)
        sun = 1 + 0.4 * np.exp(-((columns - 90 - 12 * step) ** 2 + (rows - 130) ** 2) / 1500)
        rgb = np.uint8(np.clip(rgb * sun[..., None] * random.uniform(0.9, 1.1), 0, 255))
        rgb[-11:] = 255
        cv2.putText(rgb, f"12:0{step}:{17 * step:02d}", (190, 190), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (0, 0, 0))
        shoot(CARD / f"{step}.jpg", rgb, step)
    results = predict()
    assert all(result.compared_with and not result.objects for result in results)


@pytest.mark.parametrize(("certainty", "is_object"), [(5, True), (0.7, False)])
def test_what_stays_for_days_is_static_and_is_held_back_only_if_it_is_doubtful(certainty, is_object):
    for day in range(2):
        burst(CARD, 1 + 3 * day, with_red_thing(place(0)), day * DAY, animal=False)
    burst(CARD, 7, with_red_thing(place(0)), 2 * DAY)
    results = predict(detector=model(certainty))
    assert all(model(certainty).predict(result.path).objects for result in results)
    for result in results:
        (thing,) = (part for part in result.objects + result.candidates if part.static and part.box[1] < 50)
        assert (thing in result.objects) == is_object
    assert all([part.static for part in result.objects].count(False) == 1 for result in results[6:])


def test_what_rests_for_an_hour_is_not_static():
    for hour in range(2):
        burst(CARD, 1 + 3 * hour, with_red_thing(place(0)), hour * HOUR, animal=False)
    assert [[part.static for part in result.objects] for result in predict()] == [[False]] * 6


def test_the_order_of_the_work_changes_nothing():
    first, second = burst(CARD, 1, place(0), 0), burst(CARD, 4, place(0), DAY)
    burst(CARD, 7, place(1), HOUR, animal=False)
    predict()
    unbroken = contents(Path("out"))

    predict(out="split", split=True)
    predict(*first[:2], out="later"), predict(*second, first[2], out="later")
    detector = model()
    predict(*sorted(CARD.iterdir())[6:], out="later", detector=detector)
    assert detector.runtime.looks <= 2 * 3  # only the new frames, each with a glance and a close look
    for out in ("split", "later"):
        assert contents(Path(out)) == unbroken
    for changes in (0, 3, 9, 16):
        shutil.rmtree("out")
        predict(*first[1:])
        with killed_after(changes):
            predict()
        predict()
        assert contents(Path("out")) == unbroken


def test_a_scan_gives_what_a_prediction_does():
    files = [*burst(CARD, 1, place(0), 0), *burst(CARD, 4, place(0), DAY)]
    with writing_video(CARD / "clip.mp4", 2) as add:
        for step in range(4):
            add(with_animal(place(1), 0.2 + 0.2 * step), step / 2)
    stored = [result.objects for result in predict()]
    assert all(stored) and len(stored) == 10
    assert [found.objects for found in model().scan(CARD)] == stored
    assert [found.objects for found in model().scan(files)] == stored[:6]
    assert not any(found.objects for found in model().scan(CARD, camera="moving"))


def test_arrays_are_compared_only_if_they_are_said_to_be_one_camera_s():
    frames = [place(0), place(0), with_animal(place(0), 0.5)]
    assert [found.present for found in model().scan(iter(frames), camera="fixed")] == [False, False, True]
    assert not any(found.present for found in model().scan(frames))


def test_a_long_video_is_not_held_in_memory_and_a_damaged_one_loses_no_frame():
    ground, alive = place(0), weakref.WeakValueDictionary()

    def frames():
        for number in range(200):
            alive[number] = rgb = ground.copy()
            yield Frame(number, number / 5, rgb)
        raise LostFramesError("cut short")

    numbers = []
    with pytest.raises(LostFramesError):
        for frame, company in in_company(frames(), None):
            numbers.append(frame.number)
            assert len(alive) < 20 and len(company.others) == 6
    assert numbers == list(range(200))


def test_the_rules_travel_in_the_model_s_card():
    card = model().card
    assert Card.from_json(card.to_json(), Path()).change == RULES
