"""Cards come and go, folders are renamed and options change."""

import json
import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import crypsis
from crypsis import CrypsisError
from crypsis.data.folders import OUTPUT_FOLDERS
from crypsis.results.pictures import Kind
from tests.helpers import contents, records
from tests.results import toy
from tests.results.kills import killed_after

OUT = Path("out")


def card(folder, *numbers, suffix=".bmp"):
    for place, number in enumerate(numbers):
        toy.put(f"{folder}/IMG_{place}{suffix}", number)


def whereabouts():
    return {line["source"]["name"]: line["whereabouts"] for line in records(OUT)}


def test_the_folders_of_pictures_are_those_that_a_listing_passes_over():
    assert set(Kind) == set(OUTPUT_FOLDERS)


@pytest.mark.parametrize("suffix", [".bmp", ".avi"])
def test_a_second_card_with_the_same_names_sizes_and_times(suffix, capsys):
    card("card", 1, 2, suffix=suffix), card("second", 5, suffix=suffix)
    toy.predict("card", report="coco,megadetector,csv")
    first = contents(OUT / "overlays")
    Path("card").rename("first"), Path("second").rename("card")
    toy.predict("card")
    (displaced,) = set(whereabouts()) - {"IMG_0", "IMG_1"}
    assert whereabouts() == {"IMG_0": "present", displaced: "replaced", "IMG_1": "away"}
    assert toy.shown() == {"IMG_0": 5, displaced: 1, "IMG_1": 2}
    assert "megadetector.json: left out 1 " in capsys.readouterr().err
    images = json.loads((OUT / "megadetector.json").read_text())["images"]
    assert [image["detections"][0]["conf"] for image in images] == [toy.score(5), toy.score(2)]
    assert displaced in (OUT / "results.csv").read_text("utf-8")

    Path("card").rename("second"), Path("first").rename("card")
    toy.predict("card", opened=toy.never)
    assert first.items() <= contents(OUT / "overlays").items() and sorted(toy.shown().values()) == [1, 2, 5]
    assert toy.predict("card", prune=True).summary.pruned == 1
    assert contents(OUT / "overlays") == first and set(whereabouts()) == {"IMG_0", "IMG_1"}


def test_a_mount_point_without_its_drive_loses_nothing():
    card("drive", 1, 2), toy.put("local/c.bmp", 3)
    toy.predict("drive", "local")
    Path("drive").rename("away"), Path("drive").mkdir()
    toy.predict("drive", "local")
    with pytest.raises(CrypsisError, match="no photos"):
        toy.predict("drive", prune=True)
    assert whereabouts() == {"IMG_0": "away", "IMG_1": "away", "c": "present"} and len(toy.shown()) == 3


def test_cards_given_by_the_same_relative_path_get_absolute_paths_in_reports(monkeypatch, tmp_path):
    for name, number in (("one", 1), ("two", 2)):
        card(tmp_path / name, number)
        monkeypatch.chdir(tmp_path / name)
        toy.predict(".", out=tmp_path / "out", report="coco")
    images = json.loads((tmp_path / "out/coco.json").read_text())["images"]
    assert [toy.number_of(toy.read(image["file_name"])) for image in images] == [1, 2]


@pytest.mark.parametrize("how", ["renamed", "copied and deleted", "link left behind"])
def test_a_renamed_folder_is_recognised(how):
    card("photos/site", 1, 2, 1), toy.put("photos/site/clip.avi", 4)
    Path("photos/site/broken.jpg").write_text("no photo")
    before = len(toy.predict("photos"))
    if how == "copied and deleted":
        shutil.copytree("photos/site", "photos/river", copy_function=shutil.copy), shutil.rmtree("photos/site")
    else:
        Path("photos/site").rename("photos/river")
    if how == "link left behind":
        Path("photos/site").symlink_to("river")
    results = toy.predict("photos", before=toy.never)
    assert len(results) == before and {Path(record.path).parent.name for record in results} == {"river"}
    assert toy.shown() == {"river/IMG_0": 1, "river/IMG_1": 2, "river/IMG_2": 1, "river/clip": 4}
    assert os.listdir(OUT / "masks") == ["river"]  # noqa: PTH208


def test_identical_copies_keep_a_line_each():
    card("card", 1)
    toy.predict("card")
    shutil.copytree("card", "backup")
    assert [record.path for record in toy.predict("backup")] == [str(Path(f, "IMG_0.bmp")) for f in ("card", "backup")]


def test_the_threshold_and_the_reports_belong_to_the_folder():
    card("card", 1, 2)
    toy.predict("card", threshold=0.7, report="csv,html")
    card("more", 4)
    results = toy.predict("more")
    assert results.threshold == 0.7 and [row["objects"] for row in results.table()] == [0, 0, 1]
    assert len((OUT / "results.csv").read_text("utf-8").splitlines()) == 4
    toy.report("csv", threshold=0.4)
    assert '"threshold": 0.4' in (OUT / "gallery.html").read_text("utf-8")
    assert [row["objects"] for row in results.table()] == [1, 1, 1]


@pytest.mark.parametrize("suffix", [".bmp", ".avi"])
@pytest.mark.parametrize("meanwhile", [[], [5]])
def test_report_neither_deletes_nor_misdraws_while_the_card_is_out(suffix, meanwhile, capsys):
    card("card", 1, suffix=suffix)
    toy.predict("card", save="masks,overlays,cutouts")
    toy.predict("card", out="expected", save="masks,overlays,cutouts", threshold=0.7, report="html")
    before = contents(OUT / "overlays"), contents(OUT / "cutouts")
    Path("card").rename("pocket")
    card("card", *meanwhile, suffix=suffix)
    toy.report("html", threshold=0.7)
    assert "only when the photo is back: 1" in capsys.readouterr().err
    assert (contents(OUT / "overlays"), contents(OUT / "cutouts")) == before and not (OUT / "thumbnails").exists()
    assert contents(OUT / "masks") == contents(Path("expected/masks"))
    assert records(OUT)[0]["outdated"] == ["cutouts", "overlays"]

    shutil.rmtree("card", ignore_errors=True), Path("pocket").rename("card")
    toy.report()
    assert contents(OUT) == contents(Path("expected"))


def test_a_gallery_has_the_thumbnails_of_earlier_sources():
    toy.put("A/a.bmp", 1), toy.put("B/b.bmp", 2)
    toy.predict("A")
    toy.predict("B", report="html")
    assert set(contents(OUT / "thumbnails")) == {"a.jpg", "b.jpg"}


def test_another_runtime_resumes_and_another_model_spares_what_is_away():
    card("card", 1, 2), card("second", 5)
    toy.predict("card", backend="slow")
    toy.predict("card", "second", backend="fast")
    assert {line["path"]: line["method"]["backend"] for line in records(OUT)} == {
        str(Path("card/IMG_0.bmp")): "slow",
        str(Path("card/IMG_1.bmp")): "slow",
        str(Path("second/IMG_0.bmp")): "fast",
    }
    before = contents(OUT)
    with pytest.raises(CrypsisError, match="another model"):
        toy.predict("card", model="b")
    assert contents(OUT) == before

    Path("second").rename("pocket")
    results = toy.predict("card", model="b", save="masks", overwrite=True)
    assert [record.method.model for record in results] == ["b", "a", "b"] and toy.shown() == {"IMG_0~2": 5}
    assert all(
        ((toy.read(OUT / r.mask) > 0) == toy.animal(n, r.method.model)).all()
        for r, n in zip(results, (1, 5, 2), strict=True)
    )
    assert {record.method.model for record in toy.predict("pocket", model="b")} == {"b"}


def test_another_stride_redoes_only_the_videos():
    toy.put("card/clip.avi", 1, frames=5), toy.put("card/photo.bmp", 2)
    toy.predict("card", stride=2)
    with pytest.raises(CrypsisError, match="another stride"):
        toy.predict("card", stride=3)
    predicted = []
    results = toy.predict("card", stride=3, overwrite=True, before=predicted.append)
    assert predicted == [1, 1] and [record.frame for record in results] == [0, 3, None]
    assert set(contents(OUT / "masks")) == {"clip/000000.png", "clip/000003.png", "photo.png"}


def test_a_rerun_reads_no_photo_and_writes_nothing(monkeypatch):
    card("card", 1, 2), toy.put("card/clip.avi", 4)
    toy.predict("card", report="html,coco")
    written = {path: path.stat().st_mtime_ns for path in OUT.rglob("*.*")}
    for reader in ("batch.worker.Worker.run", "batch.tasks.sequence_info", "results.survey.file_hash"):
        monkeypatch.setattr(f"crypsis.{reader}", toy.never)
    assert toy.predict("card", opened=toy.never).summary.with_objects == 5
    assert {path: path.stat().st_mtime_ns for path in OUT.rglob("*.*")} == written


def test_a_card_that_is_swapped_during_the_run_gives_errors_not_results():
    card("card", 1)
    results = toy.predict("card", before=lambda _: (Path("card").rename("pocket"), card("card", 5)))
    assert [record.status for record in results] == ["error"] and not toy.shown()
    assert [record.score for record in toy.predict("card")] == [toy.score(5)]


@pytest.mark.parametrize(
    ("mine", "options"), [("probs/IMG_0.png", {"save": "probs"}), ("coco.json", {"report": "coco"})]
)
def test_files_that_the_user_added_to_the_folder_are_not_replaced(mine, options):
    card("card", 1)
    toy.predict("card")
    (OUT / mine).parent.mkdir(exist_ok=True), (OUT / mine).write_text("mine")
    with pytest.raises(CrypsisError, match="not from Crypsis"):
        toy.predict("card", **options)
    assert (OUT / mine).read_text() == "mine"


def test_open_results_gives_records_and_a_table():
    card("card", 1, 3), Path("card/broken.jpg").touch()
    toy.predict("card")
    results = crypsis.open_results("out")
    found, empty, failed = results
    assert len(results) == 3 and found.objects[0].box == (28, 4, 34, 10) and found.mask == "masks/IMG_0.png"
    assert not empty.objects and empty.candidates and "empty" in failed.error
    assert [(row["status"], row["area"]) for row in results.table()] == [("ok", 36), ("ok", 0), ("error", None)]
    with pytest.raises(CrypsisError, match="not an output folder"):
        crypsis.open_results("card")


def test_the_pages_of_a_tiff_are_frames():
    first, *others = (Image.fromarray(toy.pixels(number)) for number in (1, 2, 3))
    first.save("stack.tif", save_all=True, append_images=others)
    results = toy.predict("stack.tif")
    assert [(record.mask, record.score) for record in results] == [
        (f"masks/stack/{page:06d}.png", toy.score(page + 1)) for page in range(3)
    ]
    assert len(toy.predict("stack.tif", opened=toy.never)) == 3


def test_joined_or_damaged_lines_are_named_and_never_dropped():
    card("one", 1), card("two", 2)
    toy.predict("one"), toy.predict("two", out="other")
    lines = (OUT / "results.jsonl").read_bytes()
    for added, words in ((Path("other/results.jsonl").read_bytes(), "same output name"), (b"[1, 2\n", "line 2 ")):
        (OUT / "results.jsonl").write_bytes(lines + added)
        with pytest.raises(CrypsisError, match=words):
            toy.predict("one")
        assert (OUT / "results.jsonl").read_bytes() == lines + added


@pytest.mark.parametrize(("before", "after"), [(5, 1), (1, 2)])
def test_a_change_of_stride_can_be_killed_at_any_moment(before, after):
    toy.put("clip.avi", 1)
    toy.predict("clip.avi", out="unbroken", stride=after)
    for changes in range(14):
        out = Path(f"killed-{changes}")
        toy.predict("clip.avi", out=out, stride=before)
        with killed_after(changes):
            toy.predict("clip.avi", out=out, stride=after, overwrite=True)
        toy.predict("clip.avi", out=out, stride=after, overwrite=True)
        assert contents(out) == contents(Path("unbroken"))
