"""Whatever one photo, video or folder does, it gets its own error line, and the others are finished."""

import errno
import os
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import crypsis
from crypsis.results.names import Names, folded
from crypsis.results.pictures import Kind, picture_path
from tests.data.test_videos import make_video
from tests.helpers import contents, records
from tests.results import toy

OUT = Path("out")


def statuses(results):
    return [(Path(record.path).name, record.status) for record in results]


def raising(error):
    def fault():
        raise error

    return fault


@pytest.mark.parametrize("suffix", [".bmp", ".avi"])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda: np.empty(2**60, np.uint8), "out of memory"),
        (lambda: cv2.resize(np.zeros((1, 1, 4)), (2**27, 2**27)), "out of memory"),
        (raising(RuntimeError("std::bad_alloc")), "out of memory"),
        (raising(OSError(errno.EIO, "Input/output error")), "Input/output error"),
        (lambda: b"Caf\xe9".decode(), "unexpected UnicodeDecodeError"),
        (raising(KeyError("a\nb")), "unexpected KeyError"),
    ],
)
def test_any_fault_is_the_error_of_one_input_and_is_tried_again(suffix, fault, words):
    toy.put("card/a.bmp", 1), toy.put(f"card/b{suffix}", 2), toy.put("card/c.avi", 4, frames=1)
    results = toy.predict("card", before=lambda number: number == 2 and fault())
    assert statuses(results) == [("a.bmp", "ok"), (f"b{suffix}", "error"), ("c.avi", "ok")]
    (error,) = results.summary.errors
    assert error.startswith(str(Path(f"card/b{suffix}"))) and words in error and "\n" not in error
    toy.predict("card"), toy.predict("card", out="unbroken")
    assert contents(OUT) == contents(Path("unbroken"))


def test_a_photo_that_lacked_memory_because_of_another_is_tried_alone():
    toy.put("card/a.bmp", 1), toy.put("card/b.bmp", 2)
    both_running, calls = threading.Barrier(2, timeout=10), []

    def short_of_memory_together(number):
        calls.append(number)
        if calls.count(number) == 1:
            both_running.wait()
            raise MemoryError

    assert not toy.predict("card", before=short_of_memory_together).summary.errors


def test_a_photo_for_which_the_system_may_kill_the_run_comes_last(monkeypatch):
    monkeypatch.setattr("crypsis.common.budget.BYTES_AT_ONCE", 16 * toy.WIDTH * toy.HEIGHT)
    toy.put("card/b.bmp", 2), toy.put("card/c.avi", 4, frames=1)
    Image.fromarray(toy.pixels(1)).resize((500, 500)).save("card/a.bmp")
    with pytest.raises(SystemExit):
        toy.predict("card", before=lambda number: number == 1 and toy.never())
    assert statuses(crypsis.open_results(OUT)) == [("b.bmp", "ok"), ("c.avi", "ok")]


def test_a_full_disk_ends_the_run(monkeypatch):
    toy.put("card/a.bmp", 1)
    monkeypatch.setattr("crypsis.batch.pictures.encode_mask", lambda _: raising(OSError(errno.ENOSPC, "full"))())
    with pytest.raises(OSError, match="full"):
        toy.predict("card")
    assert not records(OUT)


def test_a_picture_that_cannot_be_replaced_stays_marked_as_outdated(capsys):
    toy.put("card/a.bmp", 1), toy.put("card/b.bmp", 4)
    toy.predict("card")
    (OUT / "overlays/a.jpg").unlink(), (OUT / "overlays/a.jpg").mkdir()
    toy.report(threshold=0.7)
    assert [line["outdated"] for line in records(OUT)] == [["overlays"], []] and "a.jpg" in capsys.readouterr().err


def test_a_failed_overwrite_keeps_the_earlier_result():
    toy.put("card/a.bmp", 1)
    toy.predict("card")
    results = toy.predict("card", model="b", overwrite=True, before=lambda _: 1 / 0)
    assert [record.method.model for record in results] == ["a"] and results.summary.errors and toy.shown() == {"a": 1}


def test_names_at_the_limit_are_kept_also_when_displaced():
    stem = "森" * 83 + "ab"  # 251 bytes
    for number, suffix in enumerate((".bmp", ".png", ".avi")):
        toy.put(f"card/{stem}{suffix}", number)
    toy.predict("card", report="html")
    toy.put(f"card/{stem}.avi", 5), toy.put(f"card/{stem}.bmp", 6)
    assert not toy.predict("card").summary.errors
    assert sorted(toy.shown().values()) == [0, 1, 2, 5, 6] and toy.shown()[stem] == 5


def test_a_path_that_is_too_long_for_the_output_gets_an_error_line():
    limit = os.pathconf(".", "PC_PATH_MAX") if hasattr(os, "pathconf") else pytest.skip("no limit is stated")
    deep = "/".join(["d" * 99] * ((limit - len(str(Path.cwd())) - 20) // 100))
    toy.put(f"card/{deep}/a.bmp", 1), toy.put("card/b.bmp", 2)
    results = toy.predict("card", out="/".join(["o" * 200] * 2), report="html")
    assert statuses(results) == [("b.bmp", "ok"), ("a.bmp", "error")] and "too long" in results.summary.errors[0]


def test_a_name_that_is_not_utf8_is_resumed():
    try:
        toy.put(os.fsdecode(b"card/caf\xe9.bmp"), 1)
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    toy.predict("card", report="html,csv,coco,megadetector")
    assert toy.predict("card", opened=toy.never).summary.with_objects == 1


PARTS = st.sampled_from(["a", "A", "a~2", "a.png", "a.mp4", "000000", "é", "e\u0301", "森" * 90, "森" * 91])


@settings(max_examples=200)
@given(st.lists(st.tuples(st.lists(PARTS, min_size=1, max_size=3).map("/".join), st.booleans()), max_size=8))
def test_no_two_inputs_share_a_file_and_no_file_is_a_folder(inputs):
    names, files = Names(wish for wish, _ in inputs), []
    for wish, video in inputs:
        name = names.give(wish, video)
        files += [folded(picture_path(name, kind, 0 if video else None, 9)) for kind in (Kind.MASKS, Kind.OVERLAYS)]
        assert all(len(part.encode()) <= 255 for part in f"{name}.png".split("/"))
    folders = {parent.as_posix() for file in files for parent in Path(file).parents}
    assert len(set(files)) == len(files) and folders.isdisjoint(files)


@pytest.fixture
def closed(monkeypatch):
    """The names of folders in `drive` that cannot be listed or entered. Permissions would not stop root."""
    names = set()

    def guarded(original, inside):
        def call(path, *arguments, **options):
            parts = () if isinstance(path, int) else inside(Path(path)).parts
            if "drive" in parts and names.intersection(parts):
                raise PermissionError(errno.EACCES, "Permission denied", str(path))
            return original(path, *arguments, **options)

        return call

    monkeypatch.setattr(os, "scandir", guarded(os.scandir, lambda path: path))
    monkeypatch.setattr(os, "stat", guarded(os.stat, lambda path: path.parent))
    return names


def test_a_closed_folder_has_an_error_line_until_it_opens(closed):
    toy.put("drive/a.bmp", 1), toy.put("drive/private/b.bmp", 2), Path("drive/lost+found").mkdir()
    closed.update(["private", "lost+found"])
    assert statuses(toy.predict("drive", report="megadetector")) == [("a.bmp", "ok"), ("private", "error")]
    assert len(toy.predict("drive", opened=toy.never).summary.errors) == 1
    closed.remove("private")
    assert statuses(toy.predict("drive/a.bmp")) == [("a.bmp", "ok"), ("private", "error")]
    assert statuses(toy.predict("drive")) == [("a.bmp", "ok"), ("b.bmp", "ok")]
    closed.add("private")
    assert toy.predict("drive", prune=True).summary.pruned == 0 and toy.shown() == {"a": 1, "private/b": 2}


def test_a_repaired_photo_loses_its_error_line_also_below_a_link():
    toy.put("photos/a.bmp", 1), Path("elsewhere").mkdir(), Path("elsewhere/b.bmp").touch()
    Path("photos/site").symlink_to(Path("elsewhere").resolve())
    assert statuses(toy.predict("photos")) == [("a.bmp", "ok"), ("b.bmp", "error")]
    toy.put("elsewhere/b.bmp", 2)
    assert statuses(toy.predict("photos")) == [("a.bmp", "ok"), ("b.bmp", "ok")]


def test_a_video_that_fails_midway_goes_on_from_there():
    toy.put("card/clip.avi", 1, frames=12)
    calls = []
    results = toy.predict("card", before=lambda number: (calls.append(number), len(calls) > 6 and 1 / 0))
    done = len(results) - 1
    assert done and [record.status for record in results] == ["ok"] * done + ["error"]
    calls.clear()
    toy.predict("card", before=calls.append), toy.predict("card", out="unbroken")
    assert len(calls) == 12 - done and contents(OUT) == contents(Path("unbroken"))


@pytest.mark.parametrize("bad", [0, 2])
def test_a_video_with_a_bad_frame_keeps_the_others_and_is_finished(bad):
    make_video(Path("clip.avi"), "mjpeg", [toy.pixels(1)] * 8, bad=[bad])
    *good, failure = toy.predict("clip.avi")
    assert [result.frame for result in good] == sorted({*range(8)} - {bad}) and "clip.avi" in failure.error
    assert toy.predict("clip.avi", opened=toy.never).summary.errors == [failure.error]
    assert toy.shown() == {"clip": 1}
    toy.report("html", threshold=0.7)
    assert [line["outdated"] for line in records(OUT)] == [[]] * 8 and len(contents(OUT / "thumbnails")) == 7
