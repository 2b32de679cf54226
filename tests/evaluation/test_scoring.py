import csv
import json

import numpy as np
import pytest

import crypsis
from tests.helpers import crypsis_run, make_dataset, save, scene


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
