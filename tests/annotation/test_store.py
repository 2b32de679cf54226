import shutil

import pytest

from crypsis.annotation.store import LabelStore
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.data.labels import encode_mask
from tests.helpers import contents, make_dataset, save, scene


def label(folder, name, seed):
    store = LabelStore(folder)
    key = next(key for key, entry in store.entries.items() if entry.photo == store.folder / name)
    store.write(key, {} if seed is None else {"masks": encode_mask(scene(seed)[1])})


def labelled(folder):
    """The seed of each photo's mask, on which the page and training must agree."""

    def seed_of(mask):
        return next(seed for seed in range(9) if (scene(seed)[1] == mask).all())

    store = LabelStore(folder)
    masks = {entry.photo.name: store.shown(key, "masks") for key, entry in store.entries.items()}
    shown = {name: seed_of(mask.read_mask().objects) for name, mask in masks.items() if mask}
    assert shown == {e.photo.name: seed_of(e.read_mask().objects) for e in read_dataset(folder).examples}
    return shown


@pytest.mark.parametrize("newcomer", ["a.bmp", "a.webp", "A.png"])
def test_a_label_stays_with_its_photo_when_another_takes_its_stem(tmp_path, newcomer):
    save(tmp_path / "first/a.jpg", scene(0)[0])
    label(tmp_path / "first", "a.jpg", 0)
    save(tmp_path / "first" / newcomer, scene(1)[0])
    folder = shutil.copytree(tmp_path / "first", tmp_path / "copy", copy_function=shutil.copyfile)  # forgets all times
    assert labelled(folder) == {"a.jpg": 0}
    label(folder, newcomer, 1)
    label(folder, "a.jpg", 2)
    assert labelled(folder) == {"a.jpg": 2, newcomer: 1}
    label(folder, "a.jpg", None)
    (folder / "a.jpg").unlink()
    assert labelled(folder) == {newcomer: 1}


def test_a_label_does_not_pass_to_another_photo_when_its_own_is_gone(tmp_path):
    for seed, name in enumerate(("a.jpg", "b.jpg")):
        save(tmp_path / name, scene(seed)[0])
        label(tmp_path, name, seed)
    (tmp_path / "a.jpg").unlink()
    save(tmp_path / "a.png", scene(2)[0])
    assert labelled(tmp_path) == {"b.jpg": 1} and "drawn on a.jpg" in read_dataset(tmp_path).catalogue.remarks[0]
    shutil.rmtree(tmp_path / "crypsis-labels/owners")
    assert labelled(tmp_path) == {"a.png": 0, "b.jpg": 1}


def test_the_page_lists_a_sets_photos_but_not_its_masks(tmp_path):
    make_dataset(tmp_path, 2)
    save(tmp_path / "images/new.jpg", scene(2)[0])
    save(tmp_path / "elsewhere/loose.jpg", scene(3)[0])
    assert list(LabelStore(tmp_path).names.values()) == ["images/0", "images/1", "images/new", "elsewhere/loose"]
    for name, seed in (("images/1.jpg", 5), ("images/new.jpg", 2), ("elsewhere/loose.jpg", 3)):
        label(tmp_path, name, seed)
    assert labelled(tmp_path) == {"0.jpg": 0, "1.jpg": 5, "new.jpg": 2, "loose.jpg": 3}


def test_a_label_that_was_drawn_in_a_subfolder_is_changed_there(tmp_path):
    save(tmp_path / "card/a.jpg", scene(0)[0])
    label(tmp_path / "card", "a.jpg", 0)
    label(tmp_path, "card/a.jpg", 1)
    assert labelled(tmp_path) == labelled(tmp_path / "card") == {"a.jpg": 1}


def test_the_label_of_a_photo_that_is_gone_is_kept_before_another_takes_its_name(tmp_path):
    save(tmp_path / "a.jpg", scene(0)[0])
    label(tmp_path, "a.jpg", 0)
    (tmp_path / "a.jpg").unlink()
    save(tmp_path / "a.png", scene(1)[0])
    label(tmp_path, "a.png", 1)
    assert labelled(tmp_path) == {"a.png": 1}
    assert list(contents(tmp_path / "crypsis-labels/replaced").values()) == [encode_mask(scene(0)[1])]


def test_photos_with_one_stem_get_their_own_labels(tmp_path):
    for seed, name in enumerate(("a.jpg", "a.png")):
        save(tmp_path / name, scene(seed)[0])
    for seed, name in enumerate(("a.jpg", "a.png")):
        label(tmp_path, name, seed)
    assert labelled(tmp_path) == {"a.jpg": 0, "a.png": 1}


def test_links_do_not_lead_out_of_the_folder(tmp_path):
    save(tmp_path / "in/crypsis-labels/x.png", scene(0)[0])
    save(tmp_path / "in/a.png", scene(0)[0])
    (tmp_path / "in/b.png").symlink_to(save(tmp_path / "outside/secret.png", scene(0)[0]))
    (tmp_path / "in/crypsis-labels/masks").symlink_to(tmp_path / "outside")
    assert list(LabelStore(tmp_path / "in").names.values()) == ["a"]
    with pytest.raises(CrypsisError, match="outside"):
        label(tmp_path / "in", "a.png", 0)
