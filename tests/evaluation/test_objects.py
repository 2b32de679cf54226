import csv
import json

import numpy as np
import pytest

import crypsis
from crypsis.annotation.convert import convert
from crypsis.cli.evaluating import evaluate
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels.objects import Annotation, LabelledObject
from crypsis.evaluation.objects import score_objects
from tests.helpers import cat_in_grass, save


def block(left, right, kind=None, rows=10, **more):
    return LabelledObject((left, 0, right, rows), np.ones((rows, right - left), bool), kind, **more)


def test_objects_match_one_to_one_and_their_kinds_are_counted():
    truth = Annotation(
        100, 10, [block(0, 10, "pit"), block(20, 30, "pit"), block(40, 50, "crack"), block(60, 70, "pit")]
    )
    predicted = [
        block(0, 8, "pit"),
        block(0, 6, "pit"),
        block(20, 30, "crack"),
        block(40, 50, "crack"),
        block(60, 64, "pit"),
    ]
    summary = score_objects(truth, predicted, 0.5).summary
    assert [summary["objects"][key] for key in ("precision", "recall", "kind_accuracy", "iou")] == [
        0.6,
        0.75,
        2 / 3,
        0.8,
    ]
    assert summary["kinds"]["pit"] == {
        "true": 3,
        "predicted": 3,
        "found": 2,
        "precision": 1 / 3,
        "recall": 1 / 3,
        "iou": 0.4,
    }
    assert [tuple(row.values()) for row in summary["confusion"]] == [
        (None, "pit", 2),
        ("crack", "crack", 1),
        ("pit", None, 1),
        ("pit", "crack", 1),
        ("pit", "pit", 1),
    ]


def test_pieces_specks_crowds_boxes_and_unlabelled_places():
    def counts(truth, *predicted):
        overall = score_objects(truth, list(predicted), 0.5).overall()
        return overall["true"], overall["predicted"], overall["found"]

    pieces = [block(0, 20), block(22, 40), block(42, 60), block(90, 91, rows=1)]
    assert counts(Annotation(100, 10, pieces, in_pieces=True), block(0, 60)) == (1, 1, 1)
    assert counts(Annotation(100, 10, pieces), block(0, 60)) == (4, 1, 0)
    assert counts(Annotation(100, 10, [block(0, 60, crowd=True)]), block(0, 9), block(20, 29)) == (1, 1, 1)
    diagonal = LabelledObject((0, 0, 10, 10), np.eye(10, dtype=bool))
    assert counts(Annotation(100, 10, [LabelledObject((0, 0, 10, 10))]), diagonal) == (1, 1, 1)
    assert counts(Annotation(100, 10, [], np.ones((10, 100), bool)), block(0, 9)) == (0, 0, 0)


def test_an_output_folder_is_scored_against_any_format_and_converts(tmp_path, capsys):
    rgb, mask = cat_in_grass()
    save(tmp_path / "set/images/a.jpg", rgb)
    save(tmp_path / "set/masks/a.png", mask.astype(np.uint8))
    (tmp_path / "set/classes.txt").write_text("background\n=cat\ndog")
    crypsis.predict(tmp_path / "set/images", tmp_path / "out")
    scores = crypsis.evaluate(tmp_path / "out", tmp_path / "set")
    assert scores["kinds"]["=cat"]["recall"] == 1 and scores["objects"]["iou"] == pytest.approx(scores["iou"])
    for to in ("coco", "yolo"):
        convert(tmp_path / "set", tmp_path / to, to)
        assert crypsis.evaluate(tmp_path / "out", tmp_path / to) == scores
        convert(tmp_path / "out", tmp_path / f"predicted-{to}", to)
        assert crypsis.evaluate(tmp_path / "out", tmp_path / f"predicted-{to}")["iou"] == 1
    assert read_dataset(tmp_path / "predicted-coco").catalogue.kinds == []

    labels = tmp_path / "coco/annotations.json"
    (tmp_path / "coco/images/a.jpg").unlink()
    assert crypsis.evaluate(tmp_path / "out", labels) == scores
    document = json.loads(labels.read_text())
    document["annotations"][0]["segmentation"] = []
    labels.write_text(json.dumps(document))
    evaluate(tmp_path / "out", labels, out=tmp_path / "tables")
    assert "Recall" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / "tables/kinds.csv").open(encoding="utf-8-sig")))
    assert [(row["kind"], row["recall"]) for row in rows] == [("'=cat", "1.0")]
    with pytest.raises(CrypsisError, match="cannot be scored against boxes"):
        crypsis.evaluate(tmp_path / "out/masks", labels)
    labels.write_text(json.dumps(document | {"images": [{"id": 1, "file_name": "b.jpg"}]}))
    with pytest.raises(CrypsisError, match="no prediction for 1"):
        crypsis.evaluate(tmp_path / "out", labels)
