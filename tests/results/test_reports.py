"""The reports, read by the programs that they are for."""

import csv
import json
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from crypsis.inference.found import FoundObject
from crypsis.results.records import Verdict
from crypsis.results.reports.polygons import polygons
from tests.results import toy

OUT = Path("out")


@pytest.fixture
def season():
    """Photos with and without an animal, a clip, one of a single frame, one cut short, and files that are none."""
    toy.put("card/animal.bmp", 1), toy.put("card/blank.bmp", 3)
    toy.put("card/clip.avi", 2), toy.put("card/single.avi", 4, frames=1)
    whole = toy.video_bytes(5, frames=30)
    Path("card/cut.avi").write_bytes(whole[: [*re.finditer(b"00dc", whole[: whole.index(b"idx1")])][-20].start()])
    Path("card/broken.jpg").write_text("no photo"), Path("card/broken.mp4").write_text("no video")
    return toy.predict("card", save="masks,overlays,stills", report="html,csv,coco,megadetector")


def read_with(package, program):
    """Runs a reader in a process of its own, as importing MegaDetector changes Pillow's settings."""
    if not find_spec(package):
        pytest.skip(f"{package} is not installed")
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_megadetectors_validator_accepts_it(season):
    images = {
        Path(image["file"]).name: image for image in json.loads((OUT / "megadetector.json").read_text())["images"]
    }
    assert images["animal.bmp"]["detections"][0]["bbox"] == pytest.approx([28 / 48, 4 / 32, 6 / 48, 6 / 32], abs=1e-4)
    assert (images["single.avi"]["frame_rate"], images["single.avi"]["frames_processed"]) == (10, [0])
    cut = images["cut.avi"]
    assert [found["frame_number"] for found in cut["detections"]] == list(range(10)) and "cut.avi" in cut["warning"]
    assert {name for name, image in images.items() if "failure" in image} == {"broken.jpg", "broken.mp4"}
    toy.judge("blank", Verdict.CORRECTED, kind="moth"), toy.judge("clip", Verdict.REJECTED, frame=1)
    toy.report()
    read_with(
        "megadetector",
        "from megadetector.postprocessing.validate_batch_results import *\n"
        "options = ValidateBatchResultsOptions()\n"
        "options.check_image_existence = options.raise_errors = True\n"
        "assert not validate_batch_results('out/megadetector.json', options)['validation_results']['warnings']",
    )


def test_pycocotools_reads_the_very_masks(season):
    coco = COCO(OUT / "coco.json")
    results = [record for record in season if record.status == "ok"]
    assert len(coco.imgs) == len(results) == 16
    for image, result in zip(coco.imgs.values(), results, strict=True):
        union = sum(coco.annToMask(annotation) for annotation in coco.imgToAnns[image["id"]])
        assert (union * 255 == toy.read(OUT / result.mask)).all()
        file = OUT / image["file_name"] if "video" in image else image["file_name"]
        assert toy.score(toy.number_of(toy.read(file))) == result.score


def test_label_studio_imports_a_task_for_each_photo_and_frame(season):
    read_with(
        "label_studio_sdk",
        "from label_studio_sdk.converter.imports.coco import convert_coco_to_ls\n"
        "convert_coco_to_ls('out/coco.json', 'tasks.json')",
    )
    tasks = json.loads(Path("tasks.json").read_text())
    assert len({task["data"]["image"] for task in tasks}) == 16
    box, outline = tasks[0]["annotations"][0]["result"]
    assert box["value"]["x"] == pytest.approx(100 * 28 / 48) and len(outline["value"]["points"]) == 4


def rows_of(name):
    return list(csv.DictReader((OUT / name).read_text("utf-8-sig").splitlines()))


def test_kinds_and_verdicts_are_in_every_report(season):
    toy.judge("blank", Verdict.CORRECTED, kind="=moth"), toy.judge("animal", Verdict.REJECTED)
    toy.judge("clip", Verdict.CONFIRMED, frame=1, kind="bird", kind_score=0.75)
    toy.report("objects")
    assert [(row["kinds"], row["verdict"], row["model_score"]) for row in rows_of("results.csv") if row["verdict"]] == [
        ("", "rejected", "0.6"),
        ("'=moth", "corrected", "0.3"),
        ("bird", "confirmed", "0.9"),
    ]
    objects = [(row["kind"], row["verdict"]) for row in rows_of("objects.csv") if row["contrast_index"]]
    assert objects[:3] == [("'=moth", "corrected"), ("", ""), ("bird", "confirmed")]

    coco = COCO(OUT / "coco.json")
    named = [(coco.cats[one["category_id"]]["name"], one.get("verdict")) for one in coco.anns.values()]
    assert named[:3] == [("=moth", "corrected"), ("object", None), ("bird", "confirmed")]
    assert coco.imgs[1]["verdict"] == "rejected" and not coco.imgToAnns[1]

    batch = json.loads((OUT / "megadetector.json").read_text())
    images = {Path(image["file"]).name: image for image in batch["images"]}
    assert batch["classification_categories"] == {"1": "=moth", "2": "bird"}
    assert (images["animal.bmp"]["detections"], images["animal.bmp"]["verdict"]) == ([], "rejected")
    assert images["clip.avi"]["detections"][1]["classifications"] == [["2", 0.75]]
    assert images["clip.avi"]["frame_verdicts"] == {"1": "confirmed"}


def test_objects_are_measured_the_same_at_once_or_later_and_keep_their_values_while_the_card_is_out(capsys):
    toy.put("card/a.bmp", 0), toy.put("card/b.bmp", 2), toy.put("card/c.avi", 5, frames=1)
    toy.predict("card", out="later", save=""), toy.report("objects", out="later")
    toy.predict("card", save="", report="objects")
    assert (OUT / "objects.csv").read_bytes() == Path("later/objects.csv").read_bytes()
    photo, frame = rows_of("objects.csv")
    assert [photo[name] for name in ("x0", "area", "length", "perimeter", "unit")] == ["30", "36", "6.0", "24.0", "px"]
    assert float(photo["contrast_index"]) == pytest.approx(255 - 20 - 0.299 * 120) and frame["frame"] == "0"

    Path("card").rename("pocket")
    toy.report(threshold=0.1, pixels_per_mm=2)
    new, kept, _ = rows_of("objects.csv")
    assert (new["area"], new["unit"], new["contrast_index"]) == ("9.0", "mm", "")
    assert kept["contrast_index"] == photo["contrast_index"] and "left empty" in capsys.readouterr().err
    Path("pocket").rename("card")
    toy.report()
    assert all(row["contrast_index"] and row["unit"] == "mm" for row in rows_of("objects.csv"))


def test_every_link_of_the_gallery_leads_to_a_file(season):
    toy.put("pocket/later.bmp", 7), toy.put("pocket/later.avi", 8)
    toy.predict("pocket", out="bare", save="overlays,masks")
    Path("pocket").rename("away")
    toy.report("html", out="bare")
    for out, count in ((OUT, 16), (Path("bare"), 4)):
        cards = json.loads(re.search('id="data">(.*?)</script>', (out / "gallery.html").read_text("utf-8"))[1])["cards"]
        links = [card[key] for card in cards for key in ("thumbnail", "large", "video") if key in card]
        assert sum("thumbnail" in card for card in cards) == count and all(
            (out / unquote(link.split("#")[0])).is_file() for link in links
        )


@settings(max_examples=150)
@given(arrays(bool, (9, 11)).filter(np.any))
def test_polygons_hold_any_mask_exactly(mask):
    mask = np.pad(mask, ((2, 0), (0, 3)))
    rows, columns = np.nonzero(mask)
    box = (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    part = FoundObject(box, int(mask.sum()), 1.0, coco_mask.encode(np.asfortranarray(mask, np.uint8)))
    assert (coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(polygons(part), *mask.shape))) == mask).all()
