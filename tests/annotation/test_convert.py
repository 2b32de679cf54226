import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools.coco import COCO

from crypsis.annotation.convert import convert
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels.objects import connected_pieces, painted
from crypsis.data.labels.polygons import pixel_rings
from tests.helpers import contents, save, scene

KINDS = ["no", "=1+1", "trou d'épingle: <b>"]


def make_set(root):
    """Noise, which has holes, islands, lines and single pixels."""
    for number, name in enumerate(["train/images/a.jpg", "train/images/night/a.jpg", "val/images/a.jpg"]):
        save(root / name, scene(number, 31, 24)[0])
        values = np.random.default_rng(number).choice(4, (24, 31), p=[0.2, 0.7, 0.05, 0.05]) * (number != 1)
        save((root / name.replace("images", "masks")).with_suffix(".png"), values.astype(np.uint8))
    (root / "classes.txt").write_text("\n".join(["background", *KINDS]), "utf-8")
    return root


def objects_of(root):
    dataset = read_dataset(root)
    return dataset.catalogue.kinds, [
        [
            (e.photo.read_bytes(), sorted((o.kind or "", o.box, o.pixels.tobytes()) for o in e.read_objects().objects))
            for e in split
        ]
        for split in (dataset.examples, dataset.validation)
    ]


@settings(max_examples=100)
@given(arrays(bool, (12, 12), elements=st.sampled_from([True, True, False]), fill=st.nothing()))
def test_opencv_fills_a_ring_to_the_very_mask(mask):
    for piece in connected_pieces(mask):
        (ring,) = pixel_rings(piece.mask)
        assert (cv2.fillPoly(np.zeros(piece.mask.shape, np.uint8), [ring], 1) == piece.mask).all()


@pytest.mark.parametrize("to", ["masks", "coco", "yolo"])
def test_a_set_comes_back_from_each_format_as_it_was(tmp_path, to):
    expected = objects_of(make_set(tmp_path / "set"))
    convert(tmp_path / "set", tmp_path / "there", to)
    convert(tmp_path / "there", tmp_path / "back", "masks")
    assert objects_of(tmp_path / "there") == objects_of(tmp_path / "back") == expected and expected[0] == KINDS


def test_pycocotools_reads_the_same_masks(tmp_path):
    convert(make_set(tmp_path / "set"), tmp_path / "out", "coco")
    oracle = COCO(tmp_path / "out/annotations/instances_val.json")
    objects = read_dataset(tmp_path / "set").validation[0].read_objects().objects
    for one, annotation in zip(objects, oracle.anns.values(), strict=True):
        assert (oracle.annToMask(annotation) == painted([one], 31, 24)).all()
        assert oracle.cats[annotation["category_id"]]["name"] == one.kind


def test_boxes_pieces_and_sets_without_kinds(tmp_path, capsys):
    save(tmp_path / "set/a.jpg", scene(0)[0])
    pieces = [[2, 2, 8, 2, 8, 8, 2, 8], [20, 2, 28, 2, 28, 8, 20, 8]]
    shapes = [{"bbox": [30, 41, 11, 20]}, {"segmentation": pieces}]
    document = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": [{"id": 1, "name": "object"}]}
    document["annotations"] = [{"image_id": 1, "category_id": 1} | shape for shape in shapes]
    (tmp_path / "set/l.json").write_text(json.dumps(document))
    for to in ("coco", "yolo"):
        convert(tmp_path / "set", tmp_path / to, to)
        found = read_dataset(tmp_path / to).examples[0].read_objects().objects
        assert [(one.kind, one.box, one.mask is None) for one in found] == [
            (None, (30, 41, 41, 61), True),
            (None, (2, 2, 28, 8), False),
        ]
    convert(tmp_path / "set", tmp_path / "masks", "masks")
    assert read_dataset(tmp_path / "masks").examples[0].read_mask().objects.sum() == 220 + 36 + 48
    said = capsys.readouterr().err
    assert "1 objects are in several pieces" in said and "1 objects are only boxes" in said


def test_nothing_is_replaced_and_a_failure_leaves_nothing(tmp_path):
    make_set(tmp_path / "set")
    before = contents(tmp_path)
    with pytest.raises(CrypsisError, match="not an empty folder"):
        convert(tmp_path / "set", tmp_path / "set/val", "coco")
    assert contents(tmp_path) == before
    (tmp_path / "set/val/images/a.jpg").write_text("damaged")
    with pytest.raises(CrypsisError, match="a.jpg"):
        convert(tmp_path / "set", tmp_path / "out", "coco")
    assert [path.name for path in tmp_path.iterdir()] == ["set"]
