"""Kinds, boxes and small objects: from a set's labels to a model's answers."""

import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import crypsis
from crypsis.annotation.convert import convert
from crypsis.annotation.simulate import simulate_folder
from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import Example
from crypsis.data.photos import read_photo
from crypsis.inference.boxes import _object_likeness
from crypsis.inference.detector import Detector
from crypsis.inference.regions import Box
from crypsis.models.card import Card
from crypsis.models.registry import NAMED
from crypsis.models.search_rules import EFFORTS, SearchRules
from crypsis.training.cache import DiskCache
from crypsis.training.corpus import Corpus, gather
from crypsis.training.crops import zoomed
from crypsis.training.kinds import Sample, _AtObjects, fitted_head, kinds_by_photo, learn_kinds
from crypsis.training.scene import Scene
from crypsis.training.settings import resolve_settings
from crypsis.training.sizing import has_few_masks, with_enough_steps, with_matched_search
from crypsis.training.splitting import held_out_cameras
from crypsis.training.tiling import Extent, finer_search
from tests.helpers import TINY_LYNX, iou, save
from tests.inference.test_search import discs, toy

COLOURS = {"red": (255, 0, 0), "jaune, <été>": (255, 255, 0)}  # the toy detector finds both


def two_discs(seed):
    """A photo with a disc of each kind, and its index mask."""
    random = np.random.default_rng(seed)
    values = np.zeros((120, 200), np.uint8)
    for value, x in zip(random.permutation([1, 2]).tolist(), (50, 150), strict=True):
        cv2.circle(values, (x, int(random.integers(40, 80))), int(random.integers(18, 28)), value, -1)
    return np.array([(0, 0, 0), *COLOURS.values()], np.uint8)[values], values


def set_with_kinds(root, count=4):
    for seed in range(count):
        rgb, values = two_discs(seed)
        save(root / f"images/{seed}.png", rgb)
        save(root / f"masks/{seed}.png", values)
    (root / "classes.txt").write_text("\n".join(["background", *COLOURS]), "utf-8")
    return root


def as_boxes(root, target):
    convert(root, target, "coco")
    document = json.loads((target / "annotations.json").read_text())
    for annotation in document["annotations"]:
        annotation["segmentation"] = []
    (target / "annotations.json").write_text(json.dumps(document))
    return target


def corpus_of(root, labels="auto", gigabytes=1):
    examples, cache = gather([root], labels, [], []), DiskCache(root.parent / "cache", gigabytes)
    return Corpus(examples, NAMED["lynx-small"].preprocessing, True, cache, lambda rgb, boxes: rgb[..., 0] > 0)


@pytest.mark.parametrize("labels", ["masks", "boxes", "scribbles"])
def test_kinds_are_learnt_from_any_label_and_named_in_every_answer(tmp_path, labels):
    root = set_with_kinds(tmp_path / "set")
    if labels == "boxes":
        root = as_boxes(root, tmp_path / "boxes")
    if labels == "scribbles":
        simulate_folder(root / "masks", root / "scribbles", 0)
        shutil.rmtree(root / "masks")
    corpus, plain = corpus_of(root), toy()
    head = learn_kinds(plain, corpus, kinds_by_photo(corpus), [0])
    card = Card.from_json(replace(plain.card, kinds=head).to_json(), tmp_path)
    detector = Detector(plain.runtime, card)
    rgb, values = two_discs(9)
    found = detector.predict(rgb)
    expected = [list(COLOURS)[values[y0:y1, x0:x1].max() - 1] for x0, y0, x1, y1 in (one.box for one in found.objects)]
    assert [row["kind"] for row in found.table()] == expected and sorted(expected) == list(detector.kinds)
    assert all(0.5 < one.kind_score < 1 for one in found.objects)
    unnamed = plain.predict(rgb)
    assert (found.mask == unnamed.mask).all() and unnamed.objects[0].kind is None and "kind" not in unnamed.table()[0]
    assert (np.asarray(found.overlay()) != np.asarray(unnamed.overlay())).any()


def test_kinds_are_learnt_without_sweeping_the_empty_tiles():
    detector, photo = toy(), read_photo(discs(4000, 3000, (300, 300, 40)))
    seen = detector.search(photo, _AtObjects([Box(260, 260, 340, 340)]))
    assert len(seen.wide) == 2 and seen.logits.max() > 0


def test_kind_scores_are_chances():
    random = np.random.default_rng(0)
    numbers = random.integers(3, size=2600)
    samples = [Sample(random.normal(size=8) + 1.5 * np.eye(8)[n], "abc"[n], False) for n in numbers]
    head = fitted_head(samples[:600])
    kinds, scores = zip(*(head.name(one.description) for one in samples[600:]), strict=True)
    right = np.mean([kind == one.kind for kind, one in zip(kinds, samples[600:], strict=True)])
    assert 0.7 < right < 0.85 and np.mean(scores) == pytest.approx(right, abs=0.04)


def test_an_unknown_kind_stops_a_run_before_it_trains(tmp_path):
    save(set_with_kinds(tmp_path / "set") / "masks/2.png", two_discs(2)[1] * 3)
    with pytest.raises(CrypsisError, match=r"2\.png: the value . at x = .* is no kind in"):
        kinds_by_photo(corpus_of(tmp_path / "set"))


def test_a_run_from_boxes_gives_kinds_to_results_and_exports(tmp_path):
    boxes = as_boxes(set_with_kinds(tmp_path / "set", 3), tmp_path / "boxes")
    settings = TINY_LYNX | {"tuned.epochs": 0, "validation": 0}
    model = crypsis.train(boxes, tmp_path / "run", scratch=True, settings=settings)
    from crypsis.inference.export import export

    export(model, tmp_path / "model.onnx", "fp32")
    detector = crypsis.load(tmp_path / "model.onnx", backend="onnxruntime", threshold=0)
    assert detector.kinds == tuple(sorted(COLOURS)) and "non-commercial" not in detector.card.licence
    assert detector.predict(two_discs(9)[0]).objects[0].kind in COLOURS


def test_the_background_in_a_box_is_told_from_its_object():
    random = np.random.default_rng(0)
    inside, in_box = np.zeros((20, 20), bool), np.zeros((20, 20), np.float32)
    inside[4:16, 4:16], in_box[4:16, 4:16] = np.tri(12), 1
    looks = random.normal(size=(2, 32))[inside.astype(int)] + random.normal(0, 0.4, (20, 20, 32))
    assert iou(_object_likeness(looks.transpose(2, 0, 1), in_box) > 0.5, inside) > 0.95


def test_whole_cameras_are_held_out(tmp_path):
    def frames(*counts):
        return [
            Example(f"{c}/{n}", tmp_path, "boxes", camera=f"c{c}")
            for c, count in enumerate(counts)
            for n in range(count)
        ]

    assert len(held_out_cameras(frames(*[10] * 30), 0.1)) == 3 and held_out_cameras(frames(60, 30, 70), 0.1) == {"c1"}
    assert not held_out_cameras(frames(100), 0.1) and not held_out_cameras(frames(10, 10, 10), 0)

    names = [f"{camera}/{number}.png" for camera in "abcd" for number in range(5)]
    for name in names:
        save(tmp_path / "set" / name, two_discs(0)[0])
    images = [{"file": name, "detections": [{"category": "1", "conf": 1, "bbox": [0, 0, 1, 1]}]} for name in names]
    (tmp_path / "set/md.json").write_text(json.dumps({"detection_categories": {"1": "animal"}, "images": images}))
    corpus = corpus_of(tmp_path / "set")
    training, validation = ({corpus.examples[i].camera for i in part} for part in corpus.split(0.1))
    assert len(validation) == 1 and len(training - validation) == 3


@pytest.mark.parametrize("gigabytes", [1, 0])
def test_small_objects_keep_their_pixels_in_tiles(tmp_path, gigabytes):
    rgb = discs(3000, 2000, (500, 400, 10), (2300, 1500, 10))
    save(tmp_path / "set/images/a.bmp", rgb)
    save(tmp_path / "set/masks/a.png", rgb[..., 0])
    corpus = corpus_of(tmp_path / "set", gigabytes=gigabytes)
    rules = finer_search(SearchRules(), list(corpus.extents.values()))
    corpus.add_tiles(rules)
    tiles = [corpus[index] for index in corpus.tiles]
    assert all((tile.label == tile.rgb[..., 0]).all() for tile in tiles)
    assert max(tile.object_pixels.sum() for tile in tiles) == rgb[..., 0].astype(bool).sum() / 2
    assert {tile.kind for tile in tiles} == {"mask", "empty"} and corpus[0].kind == "empty"
    assert corpus.as_searched(0).object_pixels.sum() == rgb[..., 0].astype(bool).sum()


def test_the_search_follows_the_size_of_the_objects():
    def finer(width, height, *sides):
        return finer_search(SearchRules(), [Extent(Box(0, 0, width, height), [side]) for side in sides])

    assert (
        finer(6000, 4000, 200, 900) is None and finer(300, 300, 4) is None and finer(6000, 4000, 9, *[500] * 20) is None
    )
    for effort in EFFORTS:
        rules = finer(6000, 4000, 16, 16, 300).efforts[effort]
        assert rules.sweeps[0] == 2 and rules.tile and rules.detail > 4000


def test_a_zoom_shows_one_object_as_a_close_look_would():
    rgb = discs(1000, 1000, (200, 200, 4), (800, 800, 4))
    crops = [zoomed(Scene(rgb, rgb[..., 0], "mask"), np.random.default_rng(seed)) for seed in range(20)]
    assert all(crop.object_pixels.sum() == 49 and 100 < min(crop.label.shape) < 300 for crop in crops)


def test_a_run_from_scratch_fits_a_small_set_unless_told_otherwise():
    def sized(photos, **overrides):
        settings = with_enough_steps(
            resolve_settings(None, {"scratch": True} | overrides, has_few_masks(["mask"] * photos)), photos, 1
        )
        return settings.batch, settings.tuned.epochs

    assert (sized(8), sized(200), sized(2000)) == ((4, 40), (4, 14), (8, 4))
    assert sized(200, batch=8) == sized(200, scratch=False) == (8, 8) and sized(200, **{"tuned.epochs": 3}) == (4, 3)
    assert has_few_masks(["mask", "boxes", "scribble", "empty"]) and not has_few_masks(["mask", "scribble", "scribble"])
    card = NAMED["lynx-small"]
    standard = with_matched_search(card, 448).search.efforts["standard"]
    assert (standard.glance, standard.close, standard.again) == (448, 448, 0) and with_matched_search(card, 224) == card
