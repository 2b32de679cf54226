import csv
from pathlib import Path

import numpy as np
import pytest

from crypsis.batch.measuring import measure_set
from crypsis.common.errors import CrypsisError
from crypsis.evaluation.measures.table import CAMOUFLAGE_COLUMNS, SHAPE_COLUMNS
from tests.helpers import crypsis_run, save, scene
from tests.results import toy


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(path, *columns):
    return [[row[name] for name in columns] for row in csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


def test_given_masks_measure_as_the_same_predicted_masks_do():
    toy.put("set/images/a.png", 2), toy.put("set/images/b.png", 29)
    toy.predict("set/images", save="masks", report="objects")
    Path("out/masks").rename("set/masks")
    measure_set(Path("set"), Path("given.csv"), None)
    columns = ("path", "object", "x0", "y1", *SHAPE_COLUMNS, *CAMOUFLAGE_COLUMNS)
    assert rows("given.csv", *columns) == rows("out/objects.csv", *columns) != []
    with pytest.raises(CrypsisError, match="--to objects"):
        measure_set(Path("out"), Path("given.csv"), None)


def test_kinds_pieces_a_scale_and_all_that_is_left_out():
    classes = np.zeros((96, 120), np.uint8)
    classes[10:40, 10:40] = classes[10:40, 43:50] = classes[70:80, 100:110] = 1
    classes[42:62, 10:30] = 2
    for name in ("a", "broken", "unlabelled"):
        save(Path(f"set/images/{name}.png"), scene(0)[0])
    for name in ("a", "broken", "orphan"):
        save(Path(f"set/masks/{name}.png"), classes)
    Path("set/images/broken.png").write_text("no photo"), Path("set/classes.txt").write_text("none\nmoth\n=egg\n")
    done = crypsis_run("measure", "set", "-o", "objects.csv", "--pixels-per-mm", 10, status=1)
    assert rows("objects.csv", "kind", "area", "length", "unit") == [
        ["moth", "11.1", "4.0", "mm"],
        ["'=egg", "4.0", "2.0", "mm"],
        ["moth", "1.0", "1.0", "mm"],
    ]
    assert "broken.png" in done.stdout and all(word in done.stderr for word in ("unlabelled", "orphan", "--no-join"))
    assert len(measure_set(Path("set"), Path("objects.csv"), None, join=False).objects) == 4

    Path("set/classes.txt").unlink()
    classes[10:40, 43:50] = 3  # the values now number the objects
    save(Path("set/masks/a.png"), classes)
    assert len(measure_set(Path("set"), Path("objects.csv"), None).objects) == 4
