import cv2
import numpy as np
import pytest

from crypsis.common.errors import CrypsisError
from crypsis.data.audit import audit, shared_photos
from crypsis.data.datasets import read_dataset
from tests.helpers import cat, crypsis_run, make_dataset, save, scene


@pytest.mark.parametrize(
    ("photos", "labels", "kind"),
    [
        ("images", "masks", "mask"),
        ("Imgs", "GT", "mask"),
        ("Image", "GT_Object", "mask"),
        ("train/Image", "train/Scribble", "scribble"),
        (".", "crypsis-labels/scribbles", "scribble"),
    ],
)
def test_layouts_pair_by_relative_path_and_stem(tmp_path, photos, labels, kind):
    for name in ("a/x.1.jpg", "b/x.1.JPG", "alone.jpg"):
        save(tmp_path / photos / name, scene(0)[0])
    for name in ("a/x.1.png", "b/x.1.png", "0-orphan.png"):
        save(tmp_path / labels / name, scene(0)[1])
    dataset = read_dataset(tmp_path)
    assert [(e.photo.parent.name, e.label.parent.name, e.kind) for e in dataset.examples] == [
        ("a", "a", kind),
        ("b", "b", kind),
    ]
    assert [path.name for path in dataset.unlabelled + dataset.orphans] == ["alone.jpg", "0-orphan.png"]


def test_a_mask_comes_before_a_scribble_unless_told_otherwise(tmp_path):
    make_dataset(tmp_path, 2, ("masks", "scribbles"))
    (tmp_path / "masks/1.png").unlink()
    assert [e.kind for e in read_dataset(tmp_path).examples] == ["mask", "scribble"]
    assert [e.kind for e in read_dataset(tmp_path, "scribbles").examples] == ["scribble", "scribble"]


def test_train_txt_chooses_the_photos(tmp_path):
    make_dataset(tmp_path, 3)
    (tmp_path / "train.txt").write_bytes(b"\xef\xbb\xbf2\r\n0.jpg\r\n\r\n")
    assert [example.name for example in read_dataset(tmp_path).examples] == ["2", "0"]
    (tmp_path / "train.txt").write_text("7")
    with pytest.raises(CrypsisError, match="missing, such as 7"):
        read_dataset(tmp_path)


def test_check_names_each_fault(tmp_path):
    first, second = make_dataset(tmp_path / "a", 6, ("masks", "scribbles")), make_dataset(tmp_path / "b", 3, start=10)
    assert "No problems" in crypsis_run("check", first, second).stdout
    save(first / "masks/0.png", np.ones((120, 40), bool))
    save(first / "masks/1.png", np.zeros((48, 60), bool))
    save(first / "scribbles/2.png", np.zeros((96, 120), np.uint8))
    (first / "images/3.jpg").write_text("no")
    save(first / "images/cat.png", cat())
    save(second / "images/same.jpg", cv2.resize(cat(), (300, 200)), quality=40)
    output = crypsis_run("check", first, second, status=1).stdout
    for expected in ("0.png is 40×120", "1.png: empty", "will be resized", "2.png: holds no stroke", "3.jpg: not a"):
        assert expected in output
    assert "cat.png: no label" in output and output.count("the same photo in two sets") == 1


def test_real_sets_share_no_photo_by_accident(research_data):
    assert not list(shared_photos([audit(research_data / name) for name in ("salient", "cod/test-chameleon")]))
