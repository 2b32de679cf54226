"""Cameras and bursts are found from the files alone."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import crypsis
from crypsis.data.video_writer import writing_video
from tests.cards import DAY, HOUR, bumped, burst, infrared, place, shoot, with_animal
from tests.helpers import contents, save
from tests.results import toy

CARD = Path("card")


def places(*sources, **options):
    """The camera and burst of each file, in the order of their names."""
    results = toy.predict(*(sources or [CARD]), save="", **options)
    return list({record.path: (record.source.camera, record.source.burst) for record in results}.values())


def bursts(*cameras):
    """Three frames for each name, with the bursts of each camera counted."""
    return [(name, cameras[: rank + 1].count(name)) for rank, name in enumerate(cameras) for _ in range(3)]


def test_day_infrared_fog_and_a_bump_are_one_camera():
    ground, night = place(0), infrared(place(1))  # the flash lights other things than the sun
    for rank, rgb in enumerate([ground, night, ground, bumped(ground, 5, 0.08)]):
        burst(CARD, 1 + 3 * rank, rgb, rank * 12 * HOUR)
    shoot(CARD / "IMG_0013.JPG", np.full_like(ground, 200), 2 * DAY)
    assert places() == [*bursts(*["card"] * 4), ("card", 5)]


@pytest.mark.parametrize("clock", ["right", "missing", "stopped"])
def test_cameras_that_share_a_folder_and_a_numbering_are_told_apart(clock):
    for rank, seed in enumerate([0, 1, 0, 2, 1]):
        for step in range(3):
            seconds = {"right": rank * HOUR + step, "missing": None, "stopped": 0}[clock]
            shoot(CARD / f"{3 * rank + step}.jpg", with_animal(place(seed), 0.2 + 0.04 * rank + 0.2 * step), seconds)
    cameras = {int(Path(record.path).stem): record.camera for record in toy.predict(CARD, save="")}
    assert [cameras[number] for number in range(15)] == [
        f"card{n}" for n in ("", "#2", "", "#3", "#2") for _ in range(3)
    ]


def test_a_day_camera_and_a_night_camera_with_names_of_their_own_stay_apart():
    burst(CARD, 1, place(0), 0, "cam1_{:04d}.JPG")
    burst(CARD, 4, infrared(place(1)), HOUR, "cam2_{:04d}.JPG")
    assert places() == bursts("card", "card#2")
    assert places(out="fixed", camera="fixed") == bursts("card", "card")
    assert places(out="moving", camera="moving") == [(None, None)] * 6
    with pytest.raises(crypsis.CrypsisError, match="another --camera"):
        places(camera="moving")


def test_photos_that_only_share_a_folder_and_copies_of_one_are_no_scene():
    for seed in range(6):
        shoot(CARD / f"IMG_{seed:04d}.JPG", place(seed), seed)
    shutil.copy(CARD / "IMG_0000.JPG", CARD / "copy.JPG")
    for name in ("same.png", "same.jpg", "same.webp"):
        save(CARD / name, place(9), quality=90)
    assert set(places()) == {(None, None)}


def test_a_camera_is_named_after_its_folder_and_goes_on_through_a_card_s_own():
    burst(Path("north/cam/DCIM/100EK113"), 9997, place(0), 0)
    burst(Path("north/cam/DCIM/101EK113"), 1, place(0), HOUR)
    assert places("north/cam") == bursts("cam", "cam")
    burst(Path("south/cam"), 1, place(1), 0)
    assert places("south/cam") == bursts("north/cam", "north/cam", "south/cam")


def test_clips_join_the_photos_of_their_camera():
    burst(CARD, 1, place(0), 0)
    for name in ("VID_0001.mp4", "VID_0002.mp4"):
        with writing_video(CARD / name, 2) as add:
            for step in range(2):
                add(with_animal(place(0)[24:168], 0.3 + 0.1 * int(name[7]) + 0.3 * step), step / 2)
    found = places()
    assert {camera for camera, _ in found} == {"card"} and len(set(found)) == 3


def test_a_damaged_file_and_a_damaged_cache_stop_nothing():
    files = burst(CARD, 1, place(0), 0)
    (CARD / "IMG_0004.JPG").write_bytes(files[0].read_bytes()[:2000])
    (CARD / "IMG_0005.JPG").touch()
    assert places() == [*bursts("card"), (None, None), (None, None)]
    before = contents(Path("out"))
    next(Path("out/.scenes").rglob("*.sketch")).write_bytes(b"")
    places()
    assert contents(Path("out")) == before


def test_frames_keep_their_camera_while_they_are_away_and_leave_nothing_when_pruned():
    burst(CARD, 1, place(0), 0)
    places()
    shutil.rmtree(CARD)
    burst(CARD, 4, place(0), HOUR)
    assert places() == bursts("card", "card")
    assert places(prune=True) == bursts("card")
    assert len(list(Path("out/.scenes").rglob("*.sketch"))) == 3
