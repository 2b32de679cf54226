"""Label files as their tools write them."""

import base64
import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw, ImageOps
from pycocotools import mask as coco

from crypsis.common.errors import CrypsisError
from crypsis.data.audit import audit
from crypsis.data.datasets import read_dataset
from crypsis.data.labels.classes import voc_colour
from crypsis.data.labels.objects import painted
from crypsis.data.labels.run_lengths import object_in_runs, unpacked
from crypsis.data.photos import encode_image
from tests.helpers import save

WIDTH, HEIGHT = 60, 40
TRIANGLE = [10.3, 5.1, 40.7, 8.5, 20.2, 30.9]
CATEGORIES = [{"id": 7, "name": "crack"}, {"id": 3, "name": "pit"}]


def photos(root, *names):
    for name in names:
        save(root / name, np.full((HEIGHT, WIDTH, 3), 90, np.uint8))
    return root


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return path


def coco_file(names, *annotations, categories=CATEGORIES, **image):
    images = [{"id": n, "file_name": name, "width": WIDTH, "height": HEIGHT} | image for n, name in enumerate(names)]
    entries = [{"image_id": 0, "category_id": 7} | annotation for annotation in annotations]
    return {"images": images, "annotations": entries, "categories": categories}


def boxes(example):
    return [(one.kind, one.box, one.mask is not None) for one in example.read_objects().objects]


def rle(mask):
    encoded = coco.encode(np.asfortranarray(mask, np.uint8))
    return {"size": encoded["size"], "counts": encoded["counts"].decode()}


def ring():
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[20:38, 40:58] = True
    mask[25:30, 45:50] = False
    return mask


@settings(max_examples=60)
@given(arrays(bool, st.tuples(st.integers(1, 40), st.integers(1, 40))))
def test_run_lengths_are_read_as_pycocotools_writes_them(mask):
    one = object_in_runs(unpacked(rle(mask)["counts"]), *mask.shape[::-1])
    assert (painted([one] if one else [], *mask.shape[::-1]) == mask).all()


def test_coco_polygons_crowds_boxes_and_empty_photos(tmp_path):
    plain_runs = {"size": [HEIGHT, WIDTH], "counts": [41, 2, WIDTH * HEIGHT - 43]}
    document = coco_file(
        ["a.jpg", "b.jpg", "night/a.jpg"],
        {"segmentation": [TRIANGLE], "bbox": [0, 0, 1, 1]},
        {"segmentation": rle(ring()), "iscrowd": 1, "category_id": 3},
        {"segmentation": plain_runs},
        {"segmentation": [[2, 35, 9, 35, 5, 35]]},
        {"image_id": 1, "segmentation": [], "bbox": [4.2, 5, 10, 20]},
    )
    write(photos(tmp_path, "images/a.jpg", "images/b.jpg", "images/night/a.jpg") / "labels.json", document)
    dataset = read_dataset(tmp_path)
    outlined, boxed, empty = dataset.examples
    assert [(e.name, e.kind) for e in dataset.examples] == [("a", "mask"), ("b", "boxes"), ("night/a", "mask")]
    triangle, crowd, speck, line = outlined.read_objects().objects
    expected = coco.decode(coco.frPyObjects([TRIANGLE], HEIGHT, WIDTH))[..., 0]
    assert (painted([triangle], WIDTH, HEIGHT) == expected).all() and (painted([crowd], WIDTH, HEIGHT) == ring()).all()
    assert (crowd.kind, crowd.crowd, speck.box, line.box) == ("pit", True, (1, 1, 2, 3), (2, 35, 10, 36))
    assert boxes(boxed) == [("crack", (4, 5, 14, 25), False)] and boxed.read_mask().unlabelled.sum() == 200
    assert not empty.read_mask().objects.any() and dataset.catalogue.kinds == ["crack", "pit"]


BOX = {"bbox": [6, 4, 30, 20]}
YOLO_BOX = "1 0.35 0.35 0.5 0.5\n"
VOC_BOX = (
    "<annotation><filename>a.jpg</filename><size><width>60</width><height>40</height></size><object><name>crack</name>"
    "<bndbox><xmin>7</xmin><ymin>5</ymin><xmax>36</xmax><ymax>24</ymax></bndbox></object></annotation>"
)
LABELME_BOX = {"shapes": [{"label": "crack", "points": [[36, 24], [6, 4]], "shape_type": "rectangle"}]}
ROBOFLOW = [{"id": 0, "name": "flaws", "supercategory": "none"}, {"id": 7, "name": "crack", "supercategory": "flaws"}]
EXPORTS = {  # a training photo, a validation photo, and the files that label them
    "CVAT COCO": (
        "images/train/a.jpg",
        "images/val/a.jpg",
        {f"annotations/instances_{split}.json": coco_file(["a.jpg"], BOX) for split in ("train", "val")},
    ),
    "COCO 2017": (
        "train2017/1.jpg",
        "val2017/2.jpg",
        {
            "annotations/instances_train2017.json": coco_file(["1.jpg"], BOX),
            "annotations/instances_val2017.json": coco_file(["2.jpg"], BOX),
            "annotations/person_keypoints_val2017.json": coco_file(["2.jpg"]),
        },
    ),
    "COCO split by its files": (
        "all/1.jpg",
        "all/2.jpg",
        {"train.json": coco_file(["C:\\data\\all\\1.JPG"], BOX), "valid.json": coco_file(["../all/2.jpg"], BOX)},
    ),
    "Roboflow COCO": (
        "train/a.jpg",
        "valid/a.jpg",
        {f"{s}/_annotations.coco.json": coco_file(["a.jpg"], BOX, categories=ROBOFLOW) for s in ("train", "valid")},
    ),
    "Roboflow YOLO": (
        "train/images/a.jpg",
        "valid/images/a.jpg",
        {"data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2\nnames: ['no', 'crack']"}
        | dict.fromkeys(["train/labels/a.txt", "valid/labels/a.txt"], YOLO_BOX),
    ),
    "YOLO split by its YAML": (
        "images/monday/a.jpg",
        "images/friday/a.jpg",
        {"set.yml": "path: /home/x\ntrain: [images/monday]\nval: held.txt\nnames:\n  0: no\n  1: crack"}
        | {"held.txt": "./images/friday/a.jpg", "labels/monday/a.txt": YOLO_BOX, "labels/friday/a.txt": YOLO_BOX},
    ),
    "CVAT Darknet": (
        "obj_train_data/a.jpg",
        "obj_valid_data/a.jpg",
        {"obj.names": "\ufeffpit\r\ncrack\r\n"}
        | {f"{split}.txt": f"data/obj_{split}_data/a.jpg" for split in ("train", "valid")}
        | {f"obj_{split}_data/a.txt": YOLO_BOX for split in ("train", "valid")},
    ),
    "VOC": (
        "JPEGImages/a.jpg",
        "JPEGImages/b.jpg",
        {"Annotations/a.xml": VOC_BOX, "Annotations/b.xml": VOC_BOX}
        | {"ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"},
    ),
    "labelme": (
        "train/a.jpg",
        "val/photos/b.jpg",
        {"train/a.json": LABELME_BOX, "val/json/other.json": LABELME_BOX | {"imagePath": "..\\photos\\b.jpg"}},
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_box_and_splits(tmp_path, export):
    training, validation, files = EXPORTS[export]
    for name, content in files.items():
        write(photos(tmp_path, training, validation) / name, content)
    dataset = read_dataset(tmp_path)
    assert [[e.photo for e in split] for split in (dataset.examples, dataset.validation)] == [
        [tmp_path / training],
        [tmp_path / validation],
    ]
    assert [boxes(e) for e in dataset.examples + dataset.validation] == [[("crack", (6, 4, 36, 24), False)]] * 2
    assert not audit(tmp_path).problems and "flaws" not in dataset.catalogue.kinds


@pytest.mark.parametrize("export", ["coco", "yolo", "voc"])
def test_label_studio_s_own_exports_of_a_rotated_photo(tmp_path, export):
    converter = pytest.importorskip("label_studio_sdk.converter")
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = save(tmp_path / "out/images/a.jpg", np.zeros((WIDTH, HEIGHT, 3), np.uint8), exif=exif)
    shapes = {"r": ("rectanglelabels", {"x": 10, "y": 10, "width": 50, "height": 50, "rotation": 0})}
    if export != "voc":
        shapes["p"] = ("polygonlabels", {"points": [[70, 50], [90, 50], [90, 75], [70, 75]]})
    result = [
        {"from_name": name, "to_name": "i", "type": tag, "value": value | {tag: ["crack"]}}
        | {"original_width": WIDTH, "original_height": HEIGHT}
        for name, (tag, value) in shapes.items()
    ]
    tasks = write(tmp_path / "t.json", [{"id": 1, "data": {"i": str(photo)}, "annotations": [{"result": result}]}])
    tags = "".join(
        f'<{tag} name="{tag[0].lower()}" toName="i"><Label value="crack"/></{tag}>'
        for tag in ("RectangleLabels", "PolygonLabels")
    )
    tool = converter.Converter(f'<View><Image name="i" value="$i"/>{tags}</View>', str(tmp_path))
    getattr(tool, f"convert_to_{export}")(str(tasks), str(tmp_path / "out"), is_dir=False)
    found = read_dataset(tmp_path / "out").examples[0].read_objects().objects
    assert np.abs(np.subtract([one.box for one in found], [(6, 4, 36, 24), (42, 20, 54, 30)][: len(shapes)])).max() <= 1
    assert [one.kind for one in found] == ["crack"] * len(shapes)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_label_fits_a_rotated_photo_whether_it_was_drawn_upright_or_as_stored(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = ring()
    stored[2:5, 3:20] = True
    upright = np.asarray(ImageOps.exif_transpose(Image.open(save(tmp_path / "a.png", stored, exif=exif))))
    for mask in (stored, upright):
        size = {"height": mask.shape[0], "width": mask.shape[1]}
        write(tmp_path / "labels.json", coco_file(["a.png"], {"segmentation": rle(mask)}, **size))
        assert (read_dataset(tmp_path).examples[0].read_mask().objects == upright).all()


def test_labels_follow_photos_that_were_shrunk(tmp_path):
    write(photos(tmp_path, "a.jpg") / "l.json", coco_file(["a.jpg"], {"bbox": [60, 40, 1, 200]}, width=600, height=400))
    assert boxes(read_dataset(tmp_path).examples[0]) == [("crack", (6, 4, 7, 24), False)]


def test_camera_traps_have_cameras_empty_frames_and_animals_without_a_box(tmp_path):
    names = [f"site/{number}.jpg" for number in range(5)]
    annotations = [BOX, {"image_id": 1, "category_id": 0}, {"image_id": 2}]
    annotations.append({"image_id": 3, "sequence_level_annotation": True})
    categories = [{"id": 0, "name": "empty"}, {"id": 7, "name": "paca"}]
    write(photos(tmp_path, *names) / "l.json", coco_file(names, *annotations, categories=categories, location=12))
    dataset = read_dataset(tmp_path)
    assert [(e.kind, e.camera) for e in dataset.examples] == [("boxes", "12"), ("mask", "12"), ("present", "12")]
    assert [photo.stem for photo in dataset.unlabelled] == ["3", "4"] and dataset.catalogue.kinds == ["paca"]


def test_megadetector_s_doubtful_boxes_are_unlabelled(tmp_path):
    detections = [{"category": "1", "conf": conf, "bbox": [x, 0.1, 0.2, 0.5]} for conf, x in [(0.9, 0), (0.1, 0.5)]]
    images = [{"file": "cam\\a.jpg", "detections": detections}, {"file": "cam/c.jpg", "failure": "damaged"}]
    images.append({"file": "cam/b.jpg", "detections": [detections[0] | {"conf": 0.01}]})
    document = {"detection_categories": {"1": "animal", "2": "person"}, "images": images}
    write(photos(tmp_path, "cam/a.jpg", "cam/b.jpg", "cam/c.jpg") / "md.json", document)
    animal, blank = read_dataset(tmp_path).examples
    assert boxes(animal) == [("animal", (0, 4, 12, 24), False)] and animal.camera == "cam"
    assert animal.read_objects().unlabelled[4:24, 30:42].all() and blank.read_mask().unlabelled is None


def test_labelme_groups_holes_masks_and_ignored_regions(tmp_path):
    square = [[2, 2], [20, 2], [20, 20], [2, 20]]
    patch = base64.b64encode(encode_image(np.eye(4, dtype=np.uint8), ".png")).decode()
    shapes = [
        {"label": "moth", "points": square, "group_id": 1},
        {"label": "moth", "points": [[30.5, 10], [33, 12]], "group_id": 1, "shape_type": "circle"},
        {"label": "_background_", "points": [[5, 5], [10, 10]], "shape_type": "rectangle"},
        {"label": "__ignore__", "points": [[50, 0], [60, 5]], "shape_type": "rectangle"},
        {"label": "egg", "points": [[40, 30], [43, 33]], "shape_type": "mask", "mask": patch},
    ]
    write(photos(tmp_path, "a.jpg") / "a.json", {"shapes": shapes, "imagePath": "renamed.jpg"})
    annotation = read_dataset(tmp_path).examples[0].read_objects()
    expected, radius = Image.new("1", (WIDTH, HEIGHT)), np.hypot(2.5, 2)
    ImageDraw.Draw(expected).rectangle((2, 2, 20, 20), 1)
    ImageDraw.Draw(expected).ellipse((30.5 - radius, 10 - radius, 30.5 + radius, 10 + radius), 1, 1)
    ImageDraw.Draw(expected).rectangle((5, 5, 9, 9), 0)
    moth, egg = annotation.objects
    assert (painted([moth], WIDTH, HEIGHT) == np.asarray(expected)).all() and annotation.unlabelled.sum() == 50
    assert (egg.kind, egg.box, egg.area) == ("egg", (40, 30, 44, 34), 4)


def test_yolo_polygons_of_thin_objects_and_photos_without_a_file(tmp_path):
    crack = cv2.line(np.zeros((HEIGHT, WIDTH), np.uint8), (3, 4), (50, 31), 1)
    points = cv2.findContours(crack, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0][:, 0] / (WIDTH, HEIGHT)
    write(tmp_path / "labels/train/a.txt", "0 " + " ".join(f"{value:.4f}" for value in points.ravel()))
    photos(tmp_path, "images/train/a.jpg", "images/train/b.jpg", "images/test/c.jpg")
    assert [photo.name for photo in read_dataset(tmp_path).unlabelled] == ["b.jpg"]
    write(tmp_path / "data.yaml", "train: images/train\nval: images/train\ntest: images/test\nnames: [crack]")
    for dataset in (read_dataset(tmp_path), read_dataset(tmp_path / "data.yaml")):
        marked, empty = (example.read_mask().objects for example in dataset.examples)
        assert (marked == crack).all() and not empty.any() and not dataset.test + dataset.validation


def test_one_split_of_a_yolo_set_has_the_set_s_names(tmp_path):
    for name, content in EXPORTS["Roboflow YOLO"][2].items():
        write(photos(tmp_path, "valid/images/a.jpg", "valid/images/b.jpg") / name, content)
    examples = read_dataset(tmp_path / "valid").examples
    assert [boxes(example) for example in examples] == [[("crack", (6, 4, 36, 24), False)], []]


def test_a_label_never_takes_the_photo_of_another_camera_or_split(tmp_path):
    photos(tmp_path, "images/a/1.jpg", "images/b/2.jpg", "images/val/3.jpg")
    write(tmp_path / "l.json", coco_file(["a/1.jpg", "a/2.jpg", "train/3.jpg", "../../outside.jpg"]))
    dataset = read_dataset(tmp_path)
    assert [example.name for example in dataset.examples] == ["a/1"] and len(dataset.catalogue.homeless) == 3
    assert f"{tmp_path / 'l.json'}, images[1]: its photo a/2.jpg is missing" in audit(tmp_path).problems


def test_reports_of_a_prediction_and_other_files_are_no_labels(tmp_path):
    write(photos(tmp_path, "a.jpg", "b.jpg") / "a.json", LABELME_BOX)
    others = {"out/coco.json": coco_file(["b.jpg"]), "out/results.jsonl": "", "out/run.json": {}, "b.txt": "A caption"}
    for name, content in (others | {"b.json": {"title": "b"}, "clip.xml": "<clip/>", "c.yaml": "a: ["}).items():
        write(tmp_path / name, content)
    assert [example.name for example in read_dataset(tmp_path).examples] == ["a"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.json", '{"images": [\n{"id": 1,', "l.json, line 2, column 10: not JSON"),
        ("l.json", coco_file(["a.jpg"], BOX, BOX | {"category_id": 9}), "annotations[1]: its category_id 9"),
        ("l.json", coco_file(["a.jpg"], BOX | {"image_id": 9}), "annotations[0]: its image_id 9"),
        ("l.json", coco_file(["a.jpg"], {"bbox": [1, 2, "x", 4]}), "annotations[0].bbox[2]: "),
        ("l.json", coco_file(["a.jpg"], {"bbox": [70, 2, 3, 4]}), "annotations[0]: it marks no pixel"),
        ("l.json", coco_file(["a.jpg"], {"segmentation": [[1, 2, 3, 4, 5]]}), "annotations[0]: it has 5 coordinates"),
        ("l.json", coco_file(["a.jpg"], {"segmentation": [[1, 2, 3, 4, 5, 1e12]]}), "annotations[0]: it reaches far"),
        ("l.json", coco_file(["a.jpg"], {"segmentation": {"size": [40, 60], "counts": "11"}}), "do not add up"),
        ("l.json", coco_file(["a.jpg"], {"segmentation": {"size": [40, 60], "counts": "o"}}), "run-length text"),
        ("l.json", coco_file(["a.jpg"], BOX, width=10**6, height=10**6), "above the limit"),
        ("l.json", coco_file(["a.jpg"], BOX, width=40, height=60), "images[0] is 40×60 but its photo is 60×40"),
        ("l.json", coco_file(["a.jpg", "./a.jpg"], BOX), "are both labels of"),
        ("a.json", {"shapes": [{"label": "x", "points": [[1, 2]]}]}, "a.json, shapes[0]: a polygon needs 3 points"),
        ("a.json", {"shapes": [{"label": " ", "points": [[1, 2]]}]}, "shapes[0].label: "),
        ("a.xml", VOC_BOX[:-5], "a.xml: not XML (unclosed token: line 1"),
        ("a.xml", VOC_BOX.replace(">36<", ">wide<"), "a.xml, object 1, xmax: expected a number"),
        ("labels/a.txt", YOLO_BOX + "\n2 0.5 0.5 0.1 0.1", "a.txt, line 3: the class 2 is not named in"),
        ("labels/a.txt", "0 0.5 0.5 0.1", "a.txt, line 1: 3 coordinates"),
        ("labels/a.txt", "0 30 20 5 5", "a.txt, line 1: coordinates must be shares"),
        ("labels/a.txt", "crack 0.5 0.5 0.1 0.1", "a.txt, line 1: expected a class"),
        ("data.yaml", "names: [a, b\n", "data.yaml: not YAML"),
    ],
)
def test_a_malformed_label_is_named_with_its_place(tmp_path, name, content, message):
    write(photos(tmp_path, "a.jpg") / "classes.txt", "pit\ncrack")
    write(tmp_path / name, content)
    with pytest.raises(CrypsisError) as raised:
        read_dataset(tmp_path).examples[0].read_objects()
    assert message in str(raised.value) and any(message in problem for problem in audit(tmp_path).problems)


def class_values():
    values = np.zeros((HEIGHT, WIDTH), np.uint8)
    values[5:20, 5:6], values[5:20, 6:8], values[30:35, 30:50] = 2, 1, 1
    return values


def with_palette(values, colours):
    image = Image.fromarray(values)
    image.putpalette(np.ravel(colours).tolist())
    return image


NAMES = {"classes.txt": "background\npit\ncrack\n"}
COLOURS = np.array([(0, 128, 0), (250, 50, 83), (0, 0, 0)], np.uint8)
LABEL_MAP = {"labelmap.txt": "# label:color_rgb:parts:actions\npit:250,50,83::\nbackground:0,128,0::\ncrack:0,0,0::"}


@pytest.mark.parametrize(
    ("name", "picture", "table"),
    [
        ("masks/a.png", class_values(), NAMES),
        ("masks/a.png", class_values().astype(np.uint16), NAMES),
        ("masks/a.png", with_palette(class_values(), [(0, 0, 0), (9, 9, 200), (200, 9, 9)]), NAMES),
        ("masks/a.png", np.array([voc_colour(value) for value in range(3)], np.uint8)[class_values()], NAMES),
        ("SegmentationClass/a.png", COLOURS[class_values()], LABEL_MAP),
        ("SegmentationClass/a.png", with_palette(2 - class_values(), COLOURS[::-1]), LABEL_MAP),
        (
            "images/a_mask.png",
            class_values(),
            {"images/_classes.csv": "Pixel Value, Class\n0, background\n1, pit\n2, crack"},
        ),
    ],
)
def test_index_and_colour_masks_name_their_kinds(tmp_path, name, picture, table):
    save(photos(tmp_path, "images/a.jpg") / name, picture)
    for file, content in table.items():
        write(tmp_path / file, content)
    dataset = read_dataset(tmp_path)
    assert boxes(dataset.examples[0]) == [
        ("pit", (6, 5, 8, 20), True),
        ("pit", (30, 30, 50, 35), True),
        ("crack", (5, 5, 6, 20), True),
    ]
    assert (dataset.examples[0].read_mask().objects == (class_values() > 0)).all()
    assert dataset.catalogue.kinds == ["pit", "crack"]


def test_a_value_without_a_name_is_an_error_but_a_plain_mask_is_none(tmp_path):
    write(photos(tmp_path, "images/a.jpg") / "classes.txt", NAMES["classes.txt"])
    save(tmp_path / "masks/a.png", class_values() * 2)
    assert "a.png: the value 4 at x = 5, y = 5 is no kind in" in audit(tmp_path).problems[0]
    save(tmp_path / "masks/a.png", ring())
    assert boxes(read_dataset(tmp_path).examples[0]) == [(None, (40, 20, 58, 38), True)]


def test_strokes_and_corrected_masks_get_their_kinds(tmp_path):
    write(photos(tmp_path, *(f"images/{name}.jpg" for name in "abcd")) / "classes.txt", NAMES["classes.txt"])
    stroke = np.zeros((HEIGHT, WIDTH), np.uint8)
    stroke[32, 35:45], stroke[2] = 1, 2
    save(tmp_path / "scribbles/a.png", np.array([255, 2, 0], np.uint8)[stroke])
    for name in "bc":
        save(tmp_path / f"masks/{name}.png", class_values())
        save(tmp_path / f"crypsis-labels/masks/images/{name}.png", (stroke == 1) * np.uint8(255))
    write(tmp_path / "crypsis-labels/kinds/images/c.json", {"marks": [{"kind": "dent", "x": 0.6, "y": 0.8}]})
    save(tmp_path / "scribbles/d.png", stroke)
    write(tmp_path / "scribbles/d.json", {"marks": [{"kind": "pit", "x": 0.6, "y": 0.8}]})
    dataset = read_dataset(tmp_path)
    assert [boxes(e) for e in dataset.examples] == [
        [(k, (35, 32, 45, 33), True)] for k in ("crack", "pit", "dent", "pit")
    ]
    assert (dataset.examples[0].read_scribbles() == stroke).all() and dataset.catalogue.kinds == [
        "pit",
        "crack",
        "dent",
    ]
