import csv
import json

import cv2
import numpy as np
import pytest

import crypsis
from crypsis.common.errors import CrypsisError
from tests.helpers import cat, crypsis_run, make_dataset, save, scene

pytestmark = pytest.mark.smoke


def test_published_maps_get_their_known_scores(research_data):
    folder = research_data / "cod/test-camo"
    scores = json.loads(crypsis_run("evaluate", folder / "ainet", folder / "masks", "--json").stdout)
    known = {"count": 248, "s_measure": 0.839694, "weighted_f": 0.792711, "mae": 0.056063}
    known |= {"e_mean": 0.909259, "e_max": 0.912657, "e_adaptive": 0.911619}
    assert {key: scores[key] for key in known} == pytest.approx(known, abs=1e-6)


def test_stretch_is_the_default_and_a_0_1_mask_is_not_empty(tmp_path):
    mask = scene(0)[1].astype(np.uint8)
    save(tmp_path / "maps/a.png", mask * 51)
    save(tmp_path / "truth/a.png", mask)
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "truth")["dice"] == 1
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "truth", stretch=False)["mae"] == pytest.approx(
        0.8 * mask.mean()
    )


@pytest.mark.parametrize(
    ("peak", "suffix", "share"),
    [
        (np.uint8(1), "png", 1 / 255),
        (np.uint8(2), "png", 2 / 255),
        (np.uint16(1), "png", 0),
        (np.uint16(255), "png", 1 / 255),
        (np.uint16(65535), "png", 1),
        (np.float32(0.2), "tif", 0.2),
        (np.True_, "png", 1),
    ],
)
def test_a_faint_map_is_faint_unless_it_is_stretched(tmp_path, peak, suffix, share):
    mask = scene(0)[1]
    save(tmp_path / f"maps/a.{suffix}", mask * peak)
    save(tmp_path / "blank/a.png", np.zeros_like(mask))
    save(tmp_path / "truth/a.png", mask)
    scores = crypsis.evaluate(tmp_path / "maps", tmp_path / "blank", stretch=False)
    assert scores["mae"] == pytest.approx(share * mask.mean())
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "truth")["mae"] == 0


@pytest.mark.parametrize("suffix", ["jpg", "png"])
@pytest.mark.parametrize(
    "photo",
    [cat(), cat()[..., 0], cat() // 6, scene(0)[0], np.pad(cat(), ((150, 150), (200, 200), (0, 0)))],
    ids=["colour", "grey", "dark", "noise", "on black"],
)
def test_photos_are_never_scored_as_masks(tmp_path, photo, suffix):
    save(tmp_path / f"photos/a.{suffix}", photo)
    save(tmp_path / "maps/a.png", np.zeros(photo.shape[:2], np.uint8))
    with pytest.raises(CrypsisError, match="photos, not masks"):
        crypsis.evaluate(tmp_path / "maps", tmp_path / "photos")


def test_the_truth_of_a_labelled_folder_is_its_masks_and_the_pages_comes_first(tmp_path):
    make_dataset(tmp_path / "set", 2)
    save(tmp_path / "set/crypsis-labels/masks/images/1.png", scene(7)[1])
    for name, seed in (("0", 0), ("1", 7)):
        save(tmp_path / f"maps/{name}.png", scene(seed)[1])
        save(tmp_path / f"from-the-root/images/{name}.png", scene(seed)[1])
        save(tmp_path / f"plain/{name}.jpg", scene(seed)[0])
    for maps in ("maps", "from-the-root"):
        scores = crypsis.evaluate(tmp_path / maps, tmp_path / "set")
        assert (scores["count"], scores["iou"]) == (2, 1)
    save(tmp_path / "plain/crypsis-labels/scribbles/0.png", np.ones((96, 120), np.uint8))
    with pytest.raises(CrypsisError, match="holds no masks"):
        crypsis.evaluate(tmp_path / "maps", tmp_path / "plain")
    save(tmp_path / "plain/crypsis-labels/masks/1.png", scene(7)[1])
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "plain")["iou"] == 1


@pytest.mark.parametrize("name", ["0", "test/0", "test/images/0"])
def test_of_a_set_with_splits_only_test_is_scored(tmp_path, name, capsys):
    make_dataset(tmp_path / "set/train", 1, start=5)
    make_dataset(tmp_path / "set/test", 1)
    save(tmp_path / f"maps/{name}.png", scene(0)[1])
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "set")["iou"] == 1
    assert "1 masks of its test photos" in capsys.readouterr().err


def test_one_map_never_serves_two_masks_and_a_mask_without_its_photo_still_counts(tmp_path):
    save(tmp_path / "maps/a.png", scene(0)[1])
    save(tmp_path / "truth/A_mask.png", scene(0)[1])
    assert crypsis.evaluate(tmp_path / "maps", tmp_path / "truth")["iou"] == 1
    save(tmp_path / "truth/a_gt.png", scene(1)[1])
    with pytest.raises(CrypsisError, match="no prediction for 2"):
        crypsis.evaluate(tmp_path / "maps", tmp_path / "truth")
    make_dataset(tmp_path / "set", 2)
    (tmp_path / "set/images/1.jpg").unlink()
    save(tmp_path / "maps/0.png", scene(0)[1])
    with pytest.raises(CrypsisError, match="(?s)no prediction.*1.png"):
        crypsis.evaluate(tmp_path / "maps", tmp_path / "set")


def test_what_a_map_says_on_vocs_border_is_not_scored(tmp_path):
    mask = scene(0)[1].astype(np.uint8)
    swollen = cv2.dilate(mask, np.ones((7, 7), np.uint8))
    save(tmp_path / "truth/a.png", np.where(mask, 8, 255 * swollen).astype(np.uint8))
    save(tmp_path / "tight/a.png", 255 * mask)
    save(tmp_path / "swollen/a.png", 255 * swollen)
    scores = crypsis.evaluate(tmp_path / "tight", tmp_path / "truth")
    assert scores == crypsis.evaluate(tmp_path / "swollen", tmp_path / "truth")
    assert [scores[key] for key in ("iou", "s_measure", "weighted_f", "mae")] == pytest.approx([1, 1, 1, 0])


def test_a_missing_prediction_fails_and_is_named(tmp_path):
    make_dataset(tmp_path, 2)
    save(tmp_path / "maps/0.png", scene(0)[1])
    result = crypsis_run("evaluate", tmp_path / "maps", tmp_path / "masks", status=2)
    assert "1.png" in result.stderr and not result.stdout


def test_tables_for_several_methods_and_sets(tmp_path):
    for name in ("CAMO", "NC4K"):
        make_dataset(tmp_path / name, 2)
        for number in range(2):
            save(tmp_path / "=good_one" / name / f"{number}.png", scene(number)[1])
            save(tmp_path / "poor" / name / f"{number}.png", scene(number + 5)[1])
    crypsis_run(
        "evaluate",
        "--method",
        "=good_one",
        "--method",
        "poor",
        "--set",
        "CAMO",
        "--set",
        "NC4K/masks",
        "-o",
        "t",
        cwd=tmp_path,
    )
    rows = list(csv.DictReader((tmp_path / "t/results.csv").open(encoding="utf-8-sig")))
    assert [(row["method"], row["set"], row["dice"] == "1.0") for row in rows] == [
        (method, name, method != "poor") for method in ("'=good_one", "poor") for name in ("CAMO", "NC4K")
    ]
    assert r"=good\_one & \textbf{1.000}" in (tmp_path / "t/results.tex").read_text()
    assert "mean E" in (tmp_path / "t/results.md").read_text()
    assert len((tmp_path / "t/per-image.csv").read_text("utf-8").splitlines()) == 9
    assert {path.name for path in (tmp_path / "t").glob("*.png")} == {"precision-recall.png", "f-measure.png"}
