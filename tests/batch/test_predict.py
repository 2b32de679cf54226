import csv
import errno
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from pycocotools.coco import COCO

from crypsis.common.errors import describe
from crypsis.models import modelfile
from tests.helpers import COMMAND, cat, cat_in_grass, contents, crypsis_run, grass, iou, records, save, small_card

pytestmark = pytest.mark.usefixtures("detector")
HOSTILE = "=1+1 <img src=x onerror=alert(1)> #é猫%.png"


def read(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def photos(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8769)[0x9003] = "2021:05:31 08:25:38"
    save(tmp_path / "in/site/turned.JPG", np.rot90(cat_in_grass()[0]).copy(), exif=exif, quality=95)
    save(tmp_path / "in" / HOSTILE, cat())
    save(tmp_path / "in/grass.jpg", grass())
    return tmp_path / "in"


@pytest.fixture
def many(tmp_path):
    for number in range(36):
        save(tmp_path / f"many/{number}.jpg", np.roll(cat(), 9 * number, axis=1))
    return tmp_path / "many"


def make_video(path, frames=6, rotated=False):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264" if path.suffix == ".mp4" else "mjpeg", rate=5)
        rgb = np.rot90(cat_in_grass()[0]).copy() if rotated else cat_in_grass()[0]
        stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
        stream.codec_context.pix_fmt = "yuv420p" if path.suffix == ".mp4" else "yuvj420p"
        for _ in range(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())
    if rotated:  # the track header's matrix, as a phone held upright writes it
        content = path.read_bytes()
        start = content.index(b"tkhd") + 44
        matrix = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
        path.write_bytes(content[:start] + matrix + content[start + 36 :])
    return path


def wait_for_lines(out, count, process):
    while not (out / "results.jsonl").exists() or (out / "results.jsonl").read_bytes().count(b"\n") < count:
        assert process.poll() is None
        time.sleep(0.01)


def test_outputs_mirror_the_sources_and_a_bad_file_does_not_stop_the_run(photos):
    (photos / "broken.jpg").write_bytes((photos / "grass.jpg").read_bytes()[:2000])
    out = photos / "out"
    for _ in range(2):
        assert (
            "2 with objects, 1 empty, 1 failed"
            in crypsis_run("predict", photos, "-o", out, "--save", "masks,probs,overlays,cutouts", status=1).stdout
        )
    lines = {Path(line["path"]).name: line for line in records(out)}
    assert len(records(out)) == 4 and "truncated" in lines["broken.jpg"]["error"]
    turned = lines["turned.JPG"]
    mask = read(out / turned["mask"])
    assert (turned["mask"], turned["width"], turned["height"]) == ("masks/site/turned.png", 512, 384)
    assert set(np.unique(mask)) == {0, 255} and iou(mask > 0, cat_in_grass()[1]) > 0.8
    assert iou(read(out / "probs/site/turned.png") > 127, mask > 0) > 0.999
    assert (read(out / "cutouts/site/turned.png")[..., 3] == mask).all()
    assert read(out / "overlays/site/turned.jpg").shape == (384, 512, 3)


def test_inputs_that_would_share_an_output_are_all_kept(tmp_path):
    for width, name in enumerate(("a/x.jpg", "a/x.png", "b/X.jpg", "b/x~2.jpg"), 20):
        save(tmp_path / name, grass(width, 20))
    crypsis_run("predict", "a", "b", "a/x.jpg", "-o", "out", cwd=tmp_path)
    lines = records(tmp_path / "out")
    assert len({line["mask"].lower() for line in lines}) == len(lines) == 4
    assert all(read(tmp_path / "out" / line["mask"]).shape[1] == line["width"] for line in lines)


def test_nothing_stale_is_passed_off_as_new(photos, tmp_path):
    out = tmp_path / "out"
    crypsis_run("predict", photos, "-o", out, "--report", "csv")
    save(photos / "grass.jpg", cat())
    (photos / HOSTILE).unlink()
    assert "results of 2 photos" in crypsis_run("predict", photos, "-o", out, "--prune").stdout
    assert [line["width"] for line in records(out)] == [451, 512] and len(list((out / "masks").glob("*.png"))) == 1
    assert len((out / "results.csv").read_text("utf-8").splitlines()) == 3

    modelfile.save(tmp_path / "m", *modelfile.build(small_card("hitnet"), False))
    other = [
        "predict",
        photos,
        "-o",
        out,
        "-m",
        tmp_path / "m",
        "--backend",
        "torch",
        "--iterations",
        2,
        "--save",
        "iterations",
    ]
    assert "another model" in crypsis_run(*other, status=2).stderr
    crypsis_run(*other, "--overwrite")
    assert {name for name in contents(out) if "grass" in name} == {
        f"iterations/grass/iteration-{n}.png" for n in (1, 2)
    }


def test_the_users_own_masks_are_not_replaced(photos):
    before = save(photos / "masks/grass.png", cat()).read_bytes()
    crypsis_run("predict", photos / "grass.jpg", "-o", photos, status=2)
    assert (photos / "masks/grass.png").read_bytes() == before


def test_kills_leave_the_same_files_as_an_unbroken_run(many, tmp_path):
    crypsis_run("predict", many, "-o", tmp_path / "unbroken")
    for lines, delay in zip((0, 3, 9, 15, 21), np.random.default_rng(0).uniform(0, 0.1, 5), strict=True):
        with subprocess.Popen([*COMMAND, "predict", many, "-o", tmp_path / "out"]) as process:
            wait_for_lines(tmp_path / "out", lines, process)
            time.sleep(delay)
            process.kill()
    with (tmp_path / "out/results.jsonl").open("a") as journal:
        journal.write('{"path": "torn')
    crypsis_run("predict", many, "-o", tmp_path / "out")
    assert contents(tmp_path / "out") == contents(tmp_path / "unbroken")


def test_ray_gives_the_same_files_though_a_worker_is_killed(many, tmp_path):
    pytest.importorskip("ray")
    crypsis_run("predict", many, "-o", tmp_path / "local")
    with subprocess.Popen([*COMMAND, "predict", many, "-o", tmp_path / "out", "--ray", "local"]) as process:
        while not list((tmp_path / "out/masks").glob("*.png")):
            assert process.poll() is None
            time.sleep(0.05)
        children = psutil.Process(process.pid).children(recursive=True)
        assert not any("dashboard.py" in " ".join(child.cmdline()) for child in children)
        next(child for child in children if "MapWorker" in " ".join(child.cmdline())).kill()
        assert process.wait(180) == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "local")


def test_the_threshold_changes_without_the_model(photos, tmp_path):
    out = tmp_path / "out"
    crypsis_run("predict", photos, "-o", out)
    before, no_model = contents(out), os.environ | {"CRYPSIS_CACHE": str(tmp_path / "cache")}
    crypsis_run("report", out, "--to", "", "--threshold", 1, env=no_model)
    assert not any(line["objects"] or read(out / line["mask"]).any() for line in records(out))
    crypsis_run("report", out, "--to", "", "--threshold", 0.5, env=no_model)
    assert contents(out) == before and not (tmp_path / "cache/compiled").exists()


def test_reports(photos, page):
    (photos / "broken.jpg").touch()
    out = photos / "out"
    crypsis_run("predict", ".", "-o", "out", cwd=photos, status=1)
    crypsis_run("report", out)
    rows = {row["path"]: row for row in csv.DictReader((out / "results.csv").open(encoding="utf-8-sig"))}
    assert f"'{HOSTILE}" in rows and rows["site/turned.JPG"]["taken"] == "2021-05-31 08:25:38"

    coco = COCO(out / "coco.json")
    (image,) = (image for image in coco.imgs.values() if "turned" in image["file_name"])
    union = sum(coco.annToMask(annotation) for annotation in coco.imgToAnns[image["id"]])
    assert (union * 255 == read(out / "masks/site/turned.png")).all()

    images = {image["file"]: image for image in json.loads((out / "megadetector.json").read_text())["images"]}
    box = np.array(cv2.boundingRect(cat_in_grass()[1].view(np.uint8))) / (512, 384, 512, 384)
    assert images["site/turned.JPG"]["detections"][0]["bbox"] == pytest.approx(box, abs=0.03)
    assert "empty" in images["broken.jpg"]["failure"]

    page.goto((out / "gallery.html").as_uri())
    assert page.locator("main a").evaluate_all("all => all.map(a => a.className)") == [
        "found",
        "found",
        "empty",
        "failed",
    ]
    assert HOSTILE in page.inner_text("main")
    assert page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)") == [400] * 3


def test_video_with_stride_and_rotation(tmp_path, page):
    out = tmp_path / "out"
    arguments = ["predict", make_video(tmp_path / "clip.mp4", rotated=True), "-o", out, "--stride", 2]
    crypsis_run(*arguments)
    assert [(line["frame"], line["time"], line["width"]) for line in records(out)] == [
        (0, 0, 512),
        (2, 0.4, 512),
        (4, 0.8, 512),
    ]
    assert iou(read(out / "masks/clip/000004.png") > 0, cat_in_grass()[1]) > 0.8

    whole = contents(out)
    (out / "results.jsonl").write_text(json.dumps(records(out)[0]) + "\n")
    shutil.rmtree(out / "overlays")
    crypsis_run(*arguments)
    assert contents(out) == whole

    page.goto((out / "overlays/clip.mp4").as_uri())
    page.wait_for_function(
        "document.querySelector('video').videoWidth === 512 && document.querySelector('video').currentTime > 0.3"
    )


def test_broken_videos_get_error_lines(tmp_path):
    video = make_video(tmp_path / "cut.avi", frames=12)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 3])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile cut.avi\n")
    crypsis_run("predict", tmp_path, "-o", tmp_path / "out", status=1)
    assert [Path(line["path"]).name for line in records(tmp_path / "out") if line["error"]] == ["cut.avi", "list.mp4"]


@pytest.mark.parametrize(
    "flags", [["nowhere"], ["--save", "mask"], ["--threshold", 7], ["-m", __file__], ["--iterations", 2]]
)
def test_bad_arguments_get_one_line(tmp_path, flags):
    result = crypsis_run("predict", "--example", *flags, cwd=tmp_path, status=2)
    assert len(result.stderr.splitlines()) == 1 and not list(tmp_path.iterdir())


def test_a_write_that_fails_leaves_no_half_file_and_can_be_resumed(photos, tmp_path):
    resource = pytest.importorskip("resource")
    arguments = ["predict", photos, "-o", tmp_path / "out"]
    result = crypsis_run(
        *arguments, status=2, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    )
    assert len(result.stderr.splitlines()) == 1 and not list(tmp_path.glob("out/overlays/**/*.*"))
    assert "0 failed" in crypsis_run(*arguments).stdout
    assert "free some space" in describe(OSError(errno.ENOSPC, "No space left on device"))
