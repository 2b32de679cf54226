import os
import unicodedata
from pathlib import Path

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
        ("image", "mask", "mask"),
        ("images", "labels", "mask"),
        ("JPEGImages", "SegmentationClass", "mask"),
        ("images/training", "annotations/training", "mask"),
        (".", "crypsis-labels/scribbles", "scribble"),
        ("images", "crypsis-labels/masks/images", "mask"),
        ("images", "crypsis-labels/masks", "mask"),
        ("card", "card/crypsis-labels/masks", "mask"),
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


def files(root, *names):
    """Photos and masks by their suffix. Each name's last number chooses its picture."""
    for name in names:
        rgb, mask = scene(int(next(filter(str.isdigit, reversed(name)), 0)))
        save(root / name, mask if name.endswith(".png") else rgb)
    return root


def pairs(examples, root):
    return [(e.photo.relative_to(root).as_posix(), e.label.relative_to(root).as_posix()) for e in examples]


def photo_names(examples):
    return [example.photo.stem for example in examples]


@pytest.mark.parametrize("folders", [("images/", "masks/"), ("", "")])
@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("a{}.jpg", "a{}_mask.png"),
        ("a{}.jpg", "a{}-GT.png"),
        ("a{}.jpg", "a{}.mask.png"),
        ("ISIC_{}.jpg", "ISIC_{}_segmentation.png"),
        ("{}.jpg", "mask_{}.png"),
        ("img_{}.jpg", "mask_{}.png"),
        ("s/{}_img.jpg", "s/{}_label.png"),
        ("IMG_{}.JPG", "img_{}_mask.png"),
    ],
)
def test_a_mask_may_say_that_it_is_one(tmp_path, folders, photo, mask):
    expected = [(folders[0] + photo.format(n), folders[1] + mask.format(n)) for n in (1, 11)]
    dataset = read_dataset(files(tmp_path, *(name for pair in expected for name in pair)))
    assert sorted(pairs(dataset.examples, tmp_path)) == sorted(expected)
    assert not dataset.unlabelled + dataset.orphans


def test_the_closest_name_wins_and_the_rest_is_reported(tmp_path):
    decomposed = unicodedata.normalize("NFD", "río")
    photos = ["images/IMG_1.JPG", "images/b.jpg", "images/b_mask.jpg", "images/c.jpg", f"images/{decomposed}.jpg"]
    masks = ["masks/img_1.png", "masks/b.png", "masks/b_mask.png", "masks/c.png", "masks/río.png"]
    dataset = read_dataset(files(tmp_path, *photos, *masks, "masks/c_gt.png"))
    assert pairs(dataset.examples, tmp_path) == list(zip(photos, masks, strict=True))
    assert [path.name for path in dataset.orphans] == ["c_gt.png"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["images/a.jpg", "masks/a_mask.png", "masks/a_gt.png"], "both labels of a.jpg"),
        (["images/a.jpg", "images/a.jpeg", "masks/a.png"], "a.jpeg or a.jpg.*such as a.jpeg.png"),
    ],
)
def test_pairs_that_cannot_be_told_are_named(tmp_path, names, message):
    with pytest.raises(CrypsisError, match=message):
        read_dataset(files(tmp_path, *names))
    assert len(audit(tmp_path).problems) > 1


def test_of_photos_with_one_stem_the_label_takes_the_one_of_its_size_or_its_time(tmp_path):
    save(tmp_path / "images/a.bmp", scene(0, 60, 48)[0])
    files(tmp_path, "images/a.jpg", "images/b.jpg", "masks/a.png", "masks/b.png", "images/b.bmp")
    later = (tmp_path / "masks/b.png").stat().st_mtime + 60
    os.utime(tmp_path / "images/b.bmp", (later, later))
    dataset = read_dataset(tmp_path)
    assert [e.photo.name for e in dataset.examples] == ["a.jpg", "b.jpg"] and len(dataset.unlabelled) == 2


def test_yolo_text_labels_are_not_taken_for_masks(tmp_path):
    files(tmp_path, "images/a.jpg", "annotations/a.png")
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/a.txt").write_text("0 0.5 0.5 0.1 0.1")
    assert pairs(read_dataset(tmp_path).examples, tmp_path) == [("images/a.jpg", "annotations/a.png")]


@pytest.mark.parametrize(
    "words", [("train", "val", "test"), ("Training", "valid", "Testing"), ("train2017", "val2017", "test-a")]
)
@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("images/{}/{}.jpg", "masks/{}/{}.png"),
        ("{}/images/{}.jpg", "{}/masks/{}.png"),
        ("{}/{}.jpg", "crypsis-labels/masks/{}/{}.png"),
        ("{}/{}.jpg", "{}/{}_mask.png"),
    ],
)
def test_splits_above_or_below_the_photo_folder(tmp_path, words, photo, mask):
    for word, numbers in zip(words, ("12", "3", "4"), strict=True):
        files(tmp_path, *(form.format(word, number) for form in (photo, mask) for number in numbers))
    dataset = read_dataset(tmp_path)
    assert [photo_names(part) for part in (dataset.examples, dataset.validation, dataset.test)] == [
        ["1", "2"],
        ["3"],
        ["4"],
    ]
    assert not list(shared_photos([audit(tmp_path)]))
    save(tmp_path / photo.format(words[0], 1), cat())
    save(tmp_path / photo.format(words[2], 4), cv2.resize(cat(), (300, 200)), quality=40)
    assert [{path.stem for path in pair} for pair in shared_photos([audit(tmp_path)])] == [{"1", "4"}]


def test_only_train_is_trained_on(tmp_path):
    for folder in ("train", "holdout"):
        files(tmp_path / "a", f"images/{folder}/{folder}.jpg", f"masks/{folder}/{folder}.png")
    dataset = read_dataset(tmp_path / "a")
    assert (photo_names(dataset.examples), photo_names(dataset.outside)) == (["train"], ["holdout"])
    with pytest.raises(CrypsisError, match="never trained on"):
        read_dataset(files(tmp_path / "b", "test/images/1.jpg", "test/masks/1.png"))
    with_a_run = files(tmp_path / "d", "images/1.jpg", "masks/1.png", "training/samples.jpg")
    assert photo_names(read_dataset(with_a_run).examples) == ["1"]
    sites = files(tmp_path / "c", "images/val_gardena/1.jpg", "masks/val_gardena/1.png")
    assert len(read_dataset(sites).examples) == 1


def test_check_compares_test_photos_that_have_no_labels(tmp_path):
    files(tmp_path, "train/images/1.jpg", "train/masks/1.png", "test/1.jpg")
    report = audit(tmp_path)
    assert not report.problems and len(list(shared_photos([report]))) == 1


@pytest.mark.parametrize("place", ["train.txt", "train/train.txt"])
@pytest.mark.parametrize(
    "line",
    [
        "s/a b.1",
        "S/A B.1.JPG",
        "images/s/a b.1.jpg",
        "./train/images/s/a b.1.jpg",
        "train\\images\\s\\a b.1.jpg",
        "/home/someone/set/train/images/s/a b.1.jpg",
        "images/s/a b.1.jpg\tmasks/s/a b.1.png",
    ],
)
def test_a_listing_may_give_paths(tmp_path, place, line):
    for split in ("train", "test"):
        files(tmp_path / split, "images/s/a b.1.jpg", "masks/s/a b.1.png", "images/2.jpg", "masks/2.png")
    (tmp_path / place).write_text(line + "\n")
    dataset = read_dataset(tmp_path)
    assert [e.photo for e in dataset.examples] == [tmp_path / "train/images/s/a b.1.jpg"] and len(dataset.test) == 2


def test_vocs_listings_make_the_splits_and_a_test_photo_is_never_trained_on(tmp_path):
    files(tmp_path, *(f"JPEGImages/{n}.jpg" for n in range(6)), *(f"SegmentationClass/{n}.png" for n in range(5)))
    (listings := tmp_path / "ImageSets/Segmentation").mkdir(parents=True)
    for split, text in {"train": "1\n0 x.png\n3\n", "val": "2\n", "test": "3\n99\n"}.items():
        (listings / f"{split}.txt").write_text(text)
    dataset = read_dataset(tmp_path)
    parts = (dataset.examples, dataset.validation, dataset.test, dataset.outside)
    assert [photo_names(part) for part in parts] == [["1", "0"], ["2"], ["3"], ["4"]] and not dataset.unlabelled
    assert "such as 99" in dataset.faults[0] and "3.jpg" in dataset.faults[1]


def test_the_pages_label_wins_from_whichever_folder_the_set_is_read(tmp_path):
    make_dataset(tmp_path / "train", 3)
    files(tmp_path, "crypsis-labels/masks/train/images/0.png", "crypsis-labels/scribbles/train/images/1.png")
    for root in (tmp_path, tmp_path / "train"):
        assert [label for _, label in pairs(read_dataset(root).examples, tmp_path)] == [
            "crypsis-labels/masks/train/images/0.png",
            "crypsis-labels/scribbles/train/images/1.png",
            "train/masks/2.png",
        ]
    assert read_dataset(tmp_path, "masks").examples[1].label == tmp_path / "train/masks/1.png"


def test_a_set_is_read_from_inside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(
        files(tmp_path, "images/1.jpg", "images/2.jpg", "masks/1.png", "crypsis-labels/masks/images/2.png")
    )
    assert [example.name for example in read_dataset(Path()).examples] == ["1", "2"]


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
    (tmp_path / "train.txt").write_text("2\r\n", "utf-16")
    with pytest.raises(CrypsisError, match="train.txt.*save it as UTF-8"):
        read_dataset(tmp_path)


def test_check_names_each_fault(tmp_path):
    first, second = make_dataset(tmp_path / "a", 6, ("masks", "scribbles")), make_dataset(tmp_path / "b", 3, start=10)
    output = crypsis_run("check", first, second).stdout
    assert "No problems" in output and "6 × mask, PNG 1: 0 is background; 255 is object" in output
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
