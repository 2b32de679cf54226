"""`written_by_0_2_0/` is what that release made of `crypsis predict card -o out --threshold 0.4 --report csv,coco`.

Its photos are scikit-image's cat, pasted on scikit-image's grass.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import crypsis
from tests.helpers import contents, records
from tests.results import toy

OUT = Path("out")
DOCUMENTED = ("path", "frame", "time", "status", "error", "width", "height", "score", "taken", "objects", "candidates")


@pytest.fixture
def old(tmp_path):
    """The old lines, after the folder was put here with the paths and times that a checkout does not keep."""
    shutil.copytree(Path(__file__).with_name("written_by_0_2_0"), tmp_path, dirs_exist_ok=True)
    lines = records(OUT)
    for line in lines:
        line["source"]["file"] = str(Path(line["path"]).resolve())
        line["path"] = str(Path(line["path"]))
        os.utime(line["path"], ns=(line["source"]["stamp"][1],) * 2)
    (OUT / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return lines


def documented(lines, fields=(*DOCUMENTED, "mask")):
    """What 0.2.0's manual names of each line, and of its objects."""
    kept = [{key: line.get(key) for key in fields} for line in lines]
    for line in kept:
        for parts in filter(line.get, ("objects", "candidates")):
            line[parts] = documented(line[parts], ("box", "area", "score", "mask"))
    return kept


def pictures():
    return contents(OUT / "masks") | contents(OUT / "overlays")


def test_it_opens_whole_and_unchanged(old):
    before = contents(OUT)
    results = crypsis.open_results("out")
    assert [(row["path"], row["score"], row["mask"]) for row in results.table()] == [
        (line["path"], line.get("score"), line.get("mask")) for line in old
    ]
    assert [len(record.objects) for record in results if record.status == "ok"] == [1, 1, 0, 1, 2]
    assert results.threshold == 0.4 and contents(OUT) == before


@pytest.mark.parametrize("away", [False, True])
def test_report_keeps_its_lines_and_pictures(old, away):
    before = pictures()
    if away:
        shutil.rmtree("card")
    toy.report("html,megadetector")
    assert documented(records(OUT)) == documented(old) and pictures() == before
    assert {line["whereabouts"] for line in records(OUT)} == {"away" if away else "present"}
    assert (OUT / "results.csv").is_file() and len(json.loads((OUT / "coco.json").read_text())["annotations"]) == 5
    clip = json.loads((OUT / "megadetector.json").read_text())["images"][1]
    assert (clip["frame_rate"], clip["frames_processed"]) == (5, [0, 1])
    toy.report(threshold=1), toy.report(threshold=0.4)
    assert documented(records(OUT)) == documented(old)


@pytest.mark.usefixtures("detector")
@pytest.mark.parametrize("folder", ["card", "renamed"])
def test_its_own_model_goes_on_with_it(old, folder, monkeypatch):
    masks = contents(OUT / "masks")
    Path("card").rename(folder)
    monkeypatch.setattr(crypsis.Detector, "predict", toy.never)
    with pytest.raises(crypsis.CrypsisError, match="--overwrite"):  # today's lynx-small has other weights
        crypsis.predict(folder, "out")
    old_hash = json.loads((OUT / "run.json").read_text())["model_hash"]
    monkeypatch.setattr("crypsis.batch.run.model_identity", lambda _: old_hash)
    assert crypsis.predict(folder, "out").summary.with_objects == 4
    fields = set(DOCUMENTED) - {"path", "error"}
    assert documented(records(OUT), fields) == documented(old, fields) and contents(OUT / "masks") == masks
    assert all(Path(line["path"]).parts[0] == folder and line["source"]["sha256"] for line in records(OUT))


def test_its_tinted_thumbnails_are_drawn_again(old):
    run = json.loads((OUT / "run.json").read_text())
    run["options"]["save"].append("thumbnails")
    (OUT / "run.json").write_text(json.dumps(run))
    shutil.copytree(OUT / "overlays", OUT / "thumbnails")
    toy.report("html")
    assert abs(toy.read(OUT / "thumbnails/two.jpg") - toy.read("card/two.jpg").astype(int)).mean() < 2


def test_another_card_is_not_taken_for_its_photos(old):
    before = pictures()
    toy.put("card/two.jpg", 1)
    toy.report("html")
    assert records(OUT)[-1]["whereabouts"] == "replaced" and not (OUT / "thumbnails/two.jpg").exists()
    assert pictures() == before


def test_the_pages_of_a_tiff_take_the_place_of_its_one_result(old):
    first, second = (Image.fromarray(toy.pixels(number)) for number in (1, 2))
    first.save("card/two.tif", save_all=True, append_images=[second])
    Path("card/two.jpg").unlink()
    file = Path("card/two.tif")
    source = {"file": str(file.resolve()), "name": "two", "stamp": [file.stat().st_size, file.stat().st_mtime_ns]}
    (OUT / "results.jsonl").write_text(json.dumps(old[-1] | {"path": str(file), "source": source}) + "\n")
    results = toy.predict(file, model=json.loads((OUT / "run.json").read_text())["model_hash"])
    assert [record.frame for record in results] == [0, 1]
    assert {name for name in pictures() if "two" in name} == {"two/000000.png", "two/000001.png", "two.mp4"}
