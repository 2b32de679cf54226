import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from crypsis.annotation.actions import StaleError
from crypsis.annotation.sheet import Sheet
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import read_mask, read_scribbles
from tests.annotation.sitting import (
    BLUE,
    LEFT,
    RED,
    RIGHT,
    act,
    action,
    key_of,
    labelling,
    marked,
    mask,
    photo,
    put,
    scene,
    stroke,
)
from tests.helpers import contents, iou, make_dataset, save

REFERENCE = Path(__file__).parent / "reference"


def item(workspace, name):
    workspace.desk.sheet(key_of(workspace, name))
    return workspace.collection.listing[key_of(workspace, name)]


def labels(folder):
    return {name: content for name, content in contents(folder).items() if "/history/" not in name}


def test_every_change_is_on_disk_and_can_be_undone_after_a_restart(tmp_path):
    put(tmp_path / "a/b.png", RED, BLUE)
    page, states = labelling(tmp_path), [labels(tmp_path)]
    assert marked(mask(page, "b.png")) == [True, False]
    changes = [stroke(1, (85, 48), (95, 48)), stroke(0, (85, 48)), "accept", "empty"]
    for change, state in zip(changes, ["scribbled", "scribbled", "accepted", "empty"], strict=True):
        assert act(page, "b.png", change) == state
        states.append(labels(tmp_path))
    assert read_scribbles(states[2]["crypsis-labels/scribbles/a/b.png"])[48, [85, 93]].tolist() == [0, 1]
    accepted = read_mask(states[3]["crypsis-labels/masks/a/b.png"])
    assert marked(accepted) == [True, True] and accepted[38:58, 90].all() and not accepted[:, 50:70].any()
    for state in reversed(states[:-1]):
        act(labelling(tmp_path), "b.png", "undo")
        assert labels(tmp_path) == state
    act(labelling(tmp_path), "b.png", "redo")
    assert labels(tmp_path) == states[1]


def test_a_stroke_on_an_animal_ends_an_empty_scene(tmp_path):
    put(tmp_path / "a.png", None, BLUE)
    page = labelling(tmp_path)
    act(page, "a.png", "empty")
    assert act(page, "a.png", stroke(2, (5, 5))) == "empty"
    assert act(page, "a.png", stroke(1, RIGHT)) == "scribbled"
    assert read_dataset(tmp_path).examples[0].kind == "scribble"


def test_paint_changes_just_its_own_pixels(tmp_path):
    put(tmp_path / "a.png", RED, BLUE)
    page = labelling(tmp_path)
    expected = mask(page, "a.png")
    expected[48, 30:91], expected[40:45, 30] = True, False
    for line in (stroke(1, LEFT, RIGHT, width=1), stroke(2, (30, 40), (30, 44), width=1)):
        assert act(page, "a.png", line | {"name": "paint"}) == "accepted"
    assert (read_mask(tmp_path / "crypsis-labels/masks/a.png") == expected).all()


def test_a_box_adds_a_missed_object_or_redraws_one_with_its_kind(tmp_path):
    put(tmp_path / "a.png", RED, BLUE)
    page, discs = labelling(tmp_path), photo(RED, BLUE).max(axis=2) > 150
    act(page, "a.png", stroke(1, LEFT, (30, 75)) | {"name": "paint"})
    act(page, "a.png", {"name": "kind", "kind": "moth"})
    assert act(page, "a.png", {"name": "box", "points": [(106, 32), (74, 64)]}) == "accepted"
    assert marked(mask(page, "a.png")) == [True, True] and mask(page, "a.png")[75, 30]
    act(page, "a.png", {"name": "kind", "kind": "fly", "at": RIGHT})
    act(page, "a.png", {"name": "box", "points": [(14, 32), (46, 64)]})
    assert {one.kind: one.holds(*LEFT) for one in scene(page, "a.png").objects} == {"moth": True, "fly": False}
    assert not mask(page, "a.png")[75, 30] and iou(read_mask(tmp_path / "crypsis-labels/masks/a.png"), discs) > 0.8
    with pytest.raises(CrypsisError, match="no part of the photo"):
        act(page, "a.png", {"name": "box", "points": [(200, 5), (300, 50)]})


def test_a_change_that_comes_while_the_model_works_is_not_overwritten(tmp_path, monkeypatch):
    put(tmp_path / "a.png", RED)
    page, edited = labelling(tmp_path), Sheet.edited
    slow, quick = action(page, "a.png", "accept"), action(page, "a.png", "empty")

    def overtaken(sheet, asked):
        if asked is slow:
            page.desk._edit(quick)
        return edited(sheet, asked)

    monkeypatch.setattr(Sheet, "edited", overtaken)
    with pytest.raises(StaleError):
        page.desk.act(slow)
    assert not read_mask(tmp_path / "crypsis-labels/masks/a.png").any()


def test_a_mask_that_is_copied_in_is_shown_and_never_lost(tmp_path):
    put(tmp_path / "a.png", RED)
    page = labelling(tmp_path)
    unaware = action(page, "a.png", "empty")
    theirs = photo(None, BLUE)[..., 2] > 150
    original = save(tmp_path / "crypsis-labels/masks/a.bmp", theirs).read_bytes()
    list(page.collection.catch_up())
    assert page.collection.listing[unaware.key].state == "accepted" and (mask(page, "a.png") == theirs).all()
    with pytest.raises(StaleError):
        page.desk.act(unaware)
    assert act(page, "a.png", stroke(1, LEFT)) == "changed"
    assert contents(tmp_path)["crypsis-labels/masks/a.bmp"] == original
    act(page, "a.png", "accept")
    assert marked(read_dataset(tmp_path).examples[0].read_mask().objects) == [True, True]
    assert list(contents(tmp_path / "crypsis-labels/replaced").values()) == [original]
    act(page, "a.png", {"name": "restore", "revision": 0})
    assert (read_dataset(tmp_path).examples[0].read_mask().objects == theirs).all()


def test_a_damaged_or_rotated_label_is_named_and_the_photo_opens(tmp_path):
    put(tmp_path / "a.png", RED), put(tmp_path / "b.png", RED)
    save(tmp_path / "crypsis-labels/masks/a.png", np.ones((120, 96), bool))
    (tmp_path / "crypsis-labels/masks/b.png").write_bytes(b"\x89PNG and no more")
    page = labelling(tmp_path)
    for name in ("a.png", "b.png"):
        assert str(Path("masks", name)) in item(page, name).fault and marked(mask(page, name)) == [True, False]
        assert act(page, name, "accept") == "accepted" and not item(page, name).fault
    assert len(contents(tmp_path / "crypsis-labels/replaced")) == 2


def test_a_photo_that_is_rotated_on_disk_gets_a_mask_of_its_new_shape(tmp_path):
    put(tmp_path / "a.png", RED)
    page = labelling(tmp_path)
    scene(page, "a.png")
    before = action(page, "a.png", "accept")
    save(tmp_path / "a.png", np.rot90(photo(RED)))
    with pytest.raises(StaleError):
        page.desk.act(before)
    act(page, "a.png", "accept")
    assert read_mask(tmp_path / "crypsis-labels/masks/a.png").shape == (120, 96)


def test_a_guess_is_accepted_only_from_the_model_that_showed_it(tmp_path):
    put(tmp_path / "a.png", RED)
    page = labelling(tmp_path)
    seen = scene(page, "a.png").model
    page.use(page.first_model, "fast")
    with pytest.raises(StaleError, match="another model"):
        act(page, "a.png", "accept", model=seen)


def test_kinds_reach_training_and_keep_their_keys(tmp_path):
    put(tmp_path / "a.png", RED, RED)
    page = labelling(tmp_path)
    for kind, at in (("pit", None), ("crack", RIGHT)):
        page.add_kind(kind)
        act(page, "a.png", {"name": "kind", "kind": kind, "at": at})
    act(page, "a.png", stroke(1, RIGHT, (115, 48)))
    act(page, "a.png", "accept")
    objects = read_dataset(tmp_path).examples[0].read_objects().objects
    assert [one.kind for one in sorted(objects, key=lambda one: one.box)] == ["pit", "crack"]
    act(page, "a.png", {"name": "toggle", "at": LEFT})
    page = labelling(tmp_path)
    assert item(page, "a.png").kinds == ("crack",) and page.kinds() == ["pit", "crack"]


def test_the_page_shows_a_sets_labels_and_never_changes_them(tmp_path):
    before = contents(make_dataset(tmp_path, 1, ("masks", "scribbles")))
    page, given = labelling(tmp_path), read_scribbles(tmp_path / "scribbles/0.png")
    assert (
        item(page, "0.jpg").state == "accepted" and (mask(page, "0.jpg") == read_mask(tmp_path / "masks/0.png")).all()
    )
    assert act(page, "0.jpg", stroke(1, (2, 2), width=3)) == "scribbled"
    drawn = read_dataset(tmp_path).examples[0].read_scribbles()
    assert drawn[2, 2] == 1 and (drawn[9:] == given[9:]).all()
    act(page, "0.jpg", stroke(0, (2, 2), width=999))
    assert not page.desk.sheet(key_of(page, "0.jpg")).label.scribbles
    assert act(page, "0.jpg", "empty") == "empty"
    assert not read_dataset(tmp_path).examples[0].read_mask().objects.any()
    assert act(page, "0.jpg", "clear") == "accepted" and labels(tmp_path) == before


def test_a_coco_set_shows_its_kinds_and_its_boxes_are_not_overruled_by_nothing(tmp_path):
    put(tmp_path / "a.png", BLUE), put(tmp_path / "b.png", BLUE)
    images = [{"id": n, "file_name": name, "width": 120, "height": 96} for n, name in enumerate(["a.png", "b.png"])]
    box = {"category_id": 1, "bbox": [16, 34, 28, 28]}
    outline = {"segmentation": [[16, 34, 44, 34, 44, 62, 20, 60]]}
    annotations = [box | {"id": 1, "image_id": 0} | outline, box | {"id": 2, "image_id": 1}]
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "moth"}]}
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    page, before = labelling(tmp_path), contents(tmp_path)
    assert [(item(page, name).state, item(page, name).kinds) for name in ("a.png", "b.png")] == [
        ("accepted", ("moth",)),
        ("boxed", ("moth",)),
    ]
    assert act(page, "b.png", "accept") == "boxed" and contents(tmp_path) == before


def test_a_folder_that_0_2_0_labelled_opens_whole_and_unchanged(tmp_path):
    from crypsis.training.checkpoint import fingerprint

    def digest(array):
        return hashlib.sha256(array.tobytes()).hexdigest()[:16]

    folder = shutil.copytree(REFERENCE / "labelled-by-0.2.0", tmp_path / "photos").resolve()
    expected, before = json.loads((REFERENCE / "labelled-by-0.2.0.json").read_text()), contents(folder)
    page, shown = labelling(folder), {}
    for name in expected["photos"]:
        state, scribbles = item(page, name).state, page.desk.sheet(key_of(page, name)).label.scribbles
        shown[name] = {
            "state": state,
            "scribbles": digest(scribbles.pixels if scribbles else np.zeros((24, 32), np.uint8)),
            "mask": digest(mask(page, name)) if state in ("accepted", "empty") else None,
        }
    assert shown == expected["photos"] and contents(folder) == before
    assert fingerprint(read_dataset(folder).examples) == expected["fingerprint"]  # so its runs resume

    revisions = page.collection.revisions(key_of(page, "accepted.jpg"))
    earlier = next(place for place, revision in enumerate(revisions) if "masks" in revision.content)
    act(page, "accepted.jpg", {"name": "restore", "revision": earlier})
    restored = contents(folder)["crypsis-labels/masks/accepted.png"]
    assert restored == before["crypsis-labels/replaced/masks/accepted.67e4c7fa.png"]


def test_a_damaged_newest_model_is_passed_over_and_a_dropped_one_is_named(tmp_path):
    from crypsis.models.registry import DEFAULT_MODEL, locate

    put(tmp_path / "a.png")
    runs = tmp_path.resolve() / "crypsis-labels/runs"
    for number in "12":
        (runs / number).mkdir(parents=True)
    shutil.copy(locate(DEFAULT_MODEL), runs / "1/model.safetensors")
    (runs / "2/model.safetensors").write_bytes(b"cut short")
    page = labelling(tmp_path)
    assert page.desk.assistant.model == str(runs / "1") and "runs/2" in page.notices[0]
    assert "not runs/2" in labelling(tmp_path, model=DEFAULT_MODEL).notices[0]
