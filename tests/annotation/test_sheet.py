import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from crypsis.annotation.sheet import History, Sheet
from crypsis.annotation.simulate import simulate_scribbles
from crypsis.annotation.store import LabelStore
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import read_mask, read_scribbles
from tests.helpers import cat, contents, crypsis_run, make_dataset, save, scene

REFERENCE = Path(__file__).parent / "reference"


def open_sheet(folder, detector):
    store = LabelStore(folder)
    key = next(iter(store.photos))
    return Sheet(store, key, detector.edit(store.photos[key]), History())


def test_every_change_is_on_disk_and_can_be_undone(tmp_path, detector):
    save(tmp_path / "a/cat.png", cat())
    sheet, states = open_sheet(tmp_path, detector), [contents(tmp_path)]
    for change in (
        lambda: sheet.draw(1, 5, [(10, 10), (60, 10)]),
        lambda: sheet.draw(0, 9, [(30, 10)]),
        sheet.accept,
        sheet.mark_empty,
    ):
        change()
        states.append(contents(tmp_path))
    assert read_scribbles(states[2]["crypsis-labels/scribbles/a/cat.png"])[10, [15, 30]].tolist() == [1, 0]
    assert sheet.view().state == "empty" and read_dataset(tmp_path).examples[0].kind == "mask"
    for state in reversed(states[:-1]):
        sheet.undo()
        assert contents(tmp_path) == state
    sheet.redo()
    assert contents(tmp_path) == states[1]


def test_an_existing_mask_is_shown_kept_until_accepted_and_then_backed_up(tmp_path, detector):
    rgb, mask = scene(0)
    save(tmp_path / "a.png", rgb)
    original = save(tmp_path / "crypsis-labels/masks/a.bmp", mask).read_bytes()
    sheet = open_sheet(tmp_path, detector)
    assert (sheet.view().mask == mask).all()
    sheet.draw(1, 3, [(2, 2)])
    assert sheet.view().state == "changed" and contents(tmp_path)["crypsis-labels/masks/a.bmp"] == original
    sheet.accept()
    assert read_mask(read_dataset(tmp_path).examples[0].label)[2, 2]
    assert list(contents(tmp_path / "crypsis-labels/replaced").values()) == [original]


def test_the_page_shows_a_sets_labels_and_never_changes_them(tmp_path, detector):
    before = contents(make_dataset(tmp_path, 1, ("masks", "scribbles")))
    sheet = open_sheet(tmp_path, detector)
    view = sheet.view()
    assert view.state == "accepted" and (view.mask == scene(0)[1]).all() and view.scribbles.any()
    sheet.draw(1, 3, [(2, 2)])
    example = read_dataset(tmp_path).examples[0]
    assert sheet.view().state == "scribbled" and example.read_scribbles()[2, 2] == 1
    assert (example.read_scribbles()[9:] == view.scribbles[9:]).all()
    sheet.draw(0, 999, [(2, 2)])
    assert not sheet.view().scribbles.any()
    sheet.mark_empty()
    assert open_sheet(tmp_path, detector).view().state == "empty"
    assert not read_dataset(tmp_path).examples[0].read_mask().objects.any()
    for _ in range(3):
        sheet.undo()
    assert contents(tmp_path) == before and (sheet.view().scribbles == view.scribbles).all()


def test_a_folder_that_0_2_0_labelled_opens_whole_and_unchanged(tmp_path, detector):
    from crypsis.training.checkpoint import fingerprint

    def digest(array):
        return hashlib.sha256(array.tobytes()).hexdigest()[:16]

    folder = shutil.copytree(REFERENCE / "labelled-by-0.2.0", tmp_path / "photos").resolve()
    expected, before = json.loads((REFERENCE / "labelled-by-0.2.0.json").read_text()), contents(folder)
    store, shown = LabelStore(folder), {}
    for key, photo in store.photos.items():
        view = Sheet(store, key, detector.edit(photo), History()).view()
        mask = digest(view.mask) if view.state in ("accepted", "empty") else None
        shown[photo.relative_to(folder).as_posix()] = {
            "state": view.state,
            "scribbles": digest(view.scribbles),
            "mask": mask,
        }
    assert shown == expected["photos"] and contents(folder) == before
    assert fingerprint(read_dataset(folder).examples) == expected["fingerprint"]  # so its runs resume


def test_photos_with_one_stem_get_their_own_labels(tmp_path):
    for name in ("a.jpg", "a.png"):
        save(tmp_path / name, cat())
    store = LabelStore(tmp_path)
    for key, photo in store.photos.items():
        store.write(key, "masks", photo.name.encode())
    assert [e.label.read_text() == e.photo.name for e in read_dataset(tmp_path).examples] == [True, True]


def test_links_do_not_lead_out_of_the_folder(tmp_path):
    save(tmp_path / "in/crypsis-labels/x.png", cat())
    save(tmp_path / "in/a.png", cat())
    (tmp_path / "in/b.png").symlink_to(save(tmp_path / "outside/secret.png", cat()))
    (tmp_path / "in/crypsis-labels/masks").symlink_to(tmp_path / "outside")
    store = LabelStore(tmp_path / "in")
    assert list(store.names.values()) == ["a"]
    with pytest.raises(CrypsisError, match="outside"):
        store.write(next(iter(store.photos)), "masks", b"x")


@pytest.mark.parametrize("mask", [scene(0)[1], np.eye(30, dtype=bool), np.ones((4, 4), bool), np.zeros((9, 9), bool)])
def test_simulated_strokes_lie_on_their_class(mask):
    scribbles = simulate_scribbles(mask, np.random.default_rng(0))
    assert mask[scribbles == 1].all() and not mask[scribbles == 2].any()
    assert ((scribbles == 1).any(), (scribbles == 2).any()) == (mask.any(), not mask.all())


def test_a_large_mask_gets_strokes_like_a_small_one():
    shares = []
    for scale in (1, 6):
        mask = scene(0, 500, 400)[1].repeat(scale, 0).repeat(scale, 1)
        scribbles = simulate_scribbles(mask, np.random.default_rng(0))
        assert mask[scribbles == 1].all() and not mask[scribbles == 2].any()
        shares.append([(scribbles == label).mean() for label in (1, 2)])
    np.testing.assert_allclose(*shares, rtol=0.5)


def test_the_scribble_command_never_replaces_files(tmp_path):
    make_dataset(tmp_path, 2)
    crypsis_run("scribble", tmp_path / "masks", "-o", tmp_path / "scribbles")
    assert len(read_dataset(tmp_path, "scribbles").examples) == 2
    crypsis_run("scribble", tmp_path / "masks", "-o", tmp_path / "masks", status=2)
