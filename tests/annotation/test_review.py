import csv
import io
import shutil
from pathlib import Path

import pytest

from crypsis import open_results
from crypsis.annotation.misses import clopper_pearson, draw_sample, sample_of
from crypsis.annotation.takeaway import choose_target, copy_into_folders, table
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import read_mask
from tests.annotation.sitting import (
    BLUE,
    FAINT,
    LEFT,
    RED,
    RIGHT,
    act,
    key_of,
    marked,
    predict,
    put,
    reviewing,
    scene,
    stroke,
)
from tests.helpers import contents
from tests.results import toy


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def review():
    for name, *discs in [("right", RED), ("wrong", RED), ("half", RED, RED), ("faint", FAINT), ("missed", None, BLUE)]:
        put(f"card/{name}.png", *discs)
    put("card/nothing.png"), put("card/left.png", RED)
    Path("card/broken.jpg").touch()
    predict("card", "out")
    page = reviewing("out")
    act(page, "right.png", {"name": "kind", "kind": "=a/b"})
    act(page, "wrong.png", "empty")
    act(page, "half.png", {"name": "toggle", "at": LEFT})
    act(page, "faint.png", {"name": "toggle", "at": scene(page, "faint.png").candidates[0].point})
    act(page, "missed.png", stroke(1, RIGHT))
    act(page, "nothing.png", "accept")
    return page


def test_verdicts_reach_reports_and_masks(review):
    review.close()
    with Path("out/results.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["mask"]]
    assert {Path(row["path"]).stem: (row["verdict"], marked(read_mask(Path("out", row["mask"])))) for row in rows} == {
        "right": ("confirmed", [True, False]),
        "wrong": ("rejected", [False, False]),
        "half": ("corrected", [False, True]),
        "faint": ("corrected", [True, False]),
        "missed": ("corrected", [False, True]),
        "nothing": ("empty", [False, False]),
        "left": ("", [True, False]),
    }
    again = reviewing("out")
    assert not again.collection.reports_lag and len(scene(again, "wrong.png").candidates) == 1
    assert act(again, "missed.png", stroke(0, RIGHT, width=9)) == "empty"


def test_a_selection_is_taken_away_and_no_original_changes(review):
    folder, before = review.collection, contents(Path("card"))
    keys = [key_of(review, f"{name}.png") for name in ("right", "wrong", "left")]
    rows = list(csv.DictReader(io.StringIO(table(folder, keys, 0.5).decode("utf-8-sig"))))
    assert [(row["objects"], row["kinds"]) for row in rows] == [("1", "'=a/b"), ("0", ""), ("1", "")]
    for by, expected in (
        ("verdict", ["confirmed/right.png", "rejected/wrong.png", "unreviewed-found/left.png"]),
        ("kind", ["=a_b/right.png", "empty/wrong.png", "no-kind/left.png"]),
    ):
        copy_into_folders(folder, keys, 0.5, by, target := choose_target(folder, ""), lambda *_: None)
        assert contents(target) == {path: before[Path(path).name] for path in expected}
    with pytest.raises(CrypsisError, match="not empty"):
        choose_target(folder, str(Path("card").absolute()))
    assert contents(Path("card")) == before


def test_training_gets_the_verdicts_and_nothing_else(review):
    examples = read_dataset(review.collection.training_set(Path("scratch").absolute())).examples
    labels = {review.collection.listing[one.name].name: one.read_objects().objects for one in examples}
    assert {Path(name).stem: [one.kind for one in objects] for name, objects in labels.items()} == {
        **{"right": ["=a/b"], "wrong": [], "nothing": []},
        **{"half": [None], "faint": [None], "missed": [None]},
    }


def test_another_cards_photo_is_never_shown_under_a_result(review):
    key = key_of(review, "right.png")
    put("card/right.png", None, BLUE)
    assert review.collection.photo(key, None).rgb[48, 90, 2] < 150  # its overlay stands in
    assert "no longer the file" in review.collection.listing[key].fault


def test_photos_are_found_after_they_have_moved_with_the_output_folder(review):
    Path("elsewhere").mkdir()
    for name in ("card", "out"):
        Path(name).rename(Path("elsewhere", name))
    page = reviewing("elsewhere/out")
    assert page.collection.original(key_of(page, "right.png")).file.samefile("elsewhere/card/right.png")


def test_a_folder_of_0_2_0_opens_unchanged_with_its_videos_frames():
    shutil.copytree(Path(toy.__file__).with_name("written_by_0_2_0") / "out", "out")
    before, page = contents(Path("out")), reviewing("out")
    page.close()
    assert len(page.collection.listing.items) == 6 and contents(Path("out")) == before
    assert act(page, "clip.mp4, frame 0", "empty") == "rejected"


def test_a_videos_frames_are_one_burst_and_can_be_shown_in_any_order():
    toy.put("card/clip.avi", 5)
    toy.predict("card")
    folder = reviewing("out").collection
    assert len({item.burst for item in folder.listing.items.values()}) == 1
    assert [toy.number_of(folder.photo(key, None).rgb) for key in reversed(folder.listing.items)] == [5] * 3


@pytest.mark.parametrize(("hits", "trials"), [(0, 300), (3, 100), (7, 7), (1, 1), (40, 2000)])
def test_the_interval_is_scipys(hits, trials):
    stats = pytest.importorskip("scipy.stats")
    assert clopper_pearson(hits, trials) == pytest.approx(
        tuple(stats.binomtest(hits, trials).proportion_ci()), abs=1e-9
    )


def test_the_sample_is_of_frames_called_empty_and_cannot_be_drawn_again_for_luck():
    for number in range(30):
        toy.put(f"card/{number}.bmp", number)
    toy.predict("card")
    page = reviewing("out")
    draw_sample(page.collection, 4, 0.5)
    first = sample_of(page.collection, 0.5)
    draw_sample(page.collection, 5, 0.5)
    page = reviewing("out")
    sample, items = sample_of(page.collection, 0.5), page.collection.listing
    assert (
        sample.population == 10 and sample.keys[:4] == first.keys and {items[key].score for key in sample.keys} == {0.3}
    )
    for place, key in reversed(list(enumerate(sample.keys))):
        assert "miss rate" not in sample_of(page.collection, 0.5).summary  # until its start is checked
        change = "empty" if place else {"name": "toggle", "at": scene(page, items[key].name).candidates[0].point}
        act(page, items[key].name, change)
    methods = sample_of(page.collection, 0.5).methods
    assert "1 held an object: a miss rate of 20.0 %" in methods and "0.51 % to 71.6 %" in methods
    assert "about 2 missed frames (1 to 6)" in methods and "missed 9.1 % (4.8 % to 23.1 %)" in methods
    toy.predict("card", model="b", overwrite=True)
    assert not sample_of(reviewing("out").collection, 0.5).keys
    assert sum(bool(result.verdict) for result in open_results("out")) == 5
