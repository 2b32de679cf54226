import json
import os
import shutil
import socket
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch.utils._pytree import tree_map_only

import crypsis
from crypsis.common.errors import CrypsisError
from crypsis.data.labels import read_scribbles
from crypsis.models import modelfile
from crypsis.models.card import read_card
from crypsis.models.registry import ARCHITECTURES, NAMED
from crypsis.training.cache import DiskCache
from crypsis.training.relabelling import label_from
from crypsis.training.scene import Scene
from crypsis.training.settings import resolve_settings
from tests.helpers import COMMAND, TINY, TINY_LYNX, as_flags, grass, iou, make_dataset, save, scene, small_card

RECIPES = Path(__file__).parents[2] / "recipes"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    root = tmp_path_factory.mktemp("mixed")
    make_dataset(root, 5)
    return make_dataset(root, 4, ("scribbles",), start=5)


def same_weights(first, second):
    torch.testing.assert_close(load_file(first), load_file(second), rtol=0, atol=0)


def stop_at(share):
    def listener(done):
        if done > share:
            raise KeyboardInterrupt

    return listener


@pytest.mark.parametrize("labels", ["masks", "scribbles"])
def test_lynx_learns_a_new_domain_from_scratch(tmp_path, labels):
    data = make_dataset(tmp_path / "data", 20, (labels,))
    model = crypsis.train(data, tmp_path / "run", scratch=True, settings=TINY_LYNX | {"frozen.epochs": 12})
    assert {"curves.png", "samples.jpg"} < {path.name for path in model.parent.iterdir()}
    assert read_card(model).presence_shift is None and read_card(model).int8
    recorded = json.loads((tmp_path / "run/training.json").read_text())["settings"]
    assert recorded["optimiser"]["kind"] == {"masks": "muon", "scribbles": "adamw"}[labels]
    rgb, mask = scene(99)
    assert iou(crypsis.load(model, backend="onnxruntime", precision="int8").predict(rgb).mask, mask) > 0.6


@pytest.mark.smoke
def test_a_run_inherits_the_licence_and_empty_scenes_train_the_presence_head(tmp_path, mixed, capsys):
    save(tmp_path / "empty/a.jpg", grass())
    card = read_card(crypsis.train(mixed, tmp_path / "run", empty=tmp_path / "empty", settings=TINY_LYNX))
    assert card.presence_shift is not None
    assert "non-commercial" in card.licence and card.licence in capsys.readouterr().err


@pytest.mark.parametrize(("model", "settings"), [("lynx-small", TINY_LYNX), ("crnet", TINY | {"frozen.epochs": 1})])
def test_a_resumed_run_without_cache_gives_the_same_weights(tmp_path, mixed, model, settings, capsys):
    settings = settings | {"tuned.epochs": 2}  # 9 photos, so the last batch has 1
    unbroken = crypsis.train(mixed, tmp_path / "a", model, settings=settings)
    with pytest.raises(KeyboardInterrupt):
        crypsis.train(mixed, tmp_path / "b", model, settings=settings | {"cache_gb": 0}, on_progress=stop_at(0.7))
    same_weights(unbroken, crypsis.train(mixed, tmp_path / "b", model, settings=settings))
    assert "Resuming at step 6 of 9" in capsys.readouterr().err
    with pytest.raises(CrypsisError, match="differs in tuned.epochs"):
        crypsis.train(mixed, tmp_path / "b", model, settings=settings | {"tuned.epochs": 3})


def test_scribbles_become_masks_once_and_the_run_resumes_on_them(tmp_path, capsys):
    data = make_dataset(tmp_path / "data", 8, ("scribbles",))
    settings = TINY_LYNX | {"frozen.epochs": 10, "relabelled.epochs": 3}
    unbroken = crypsis.train(data, tmp_path / "a", settings=settings)
    made = torch.load(tmp_path / "a/relabelled.pt")
    assert len(made) >= 4 and f"{len(made)} of 8 scribbled photos" in capsys.readouterr().err
    assert np.mean([iou(read_scribbles(label) == 1, scene(number)[1]) for number, label in made.items()]) > 0.7
    with pytest.raises(KeyboardInterrupt):
        crypsis.train(data, tmp_path / "b", settings=settings, on_progress=stop_at(0.9))
    same_weights(unbroken, crypsis.train(data, tmp_path / "b", settings=settings))


def test_a_teacher_labels_photos_without_a_mask_and_hands_on_its_licence(tmp_path, mixed):
    for number in range(8):
        save(tmp_path / f"present/{number}.png", scene(20 + number)[0])
    teacher = crypsis.train(mixed, tmp_path / "teacher", settings=TINY_LYNX | {"licence": "the teacher's terms"})
    weights = []
    for name, settings in (("taught", {}), ("alone", {"loss.distillation": 0, "loss.likeness": 0})):
        settings = TINY_LYNX | settings | {"teacher": str(teacher)}
        model = crypsis.train(mixed, tmp_path / name, present=tmp_path / "present", settings=settings)
        weights.append(load_file(model)["head.weight"])
    assert not weights[0].equal(weights[1]) and "the teacher's terms" in read_card(model).licence


def test_a_made_mask_obeys_the_strokes_and_leaves_an_unstroked_object_open():
    strokes, marked = np.zeros((40, 90), np.uint8), np.zeros((40, 90), bool)
    strokes[10, 5:15], strokes[35] = 1, 2
    marked[5:15, 5:14] = marked[5:15, 70:80] = True
    scribbled = Scene(np.zeros((40, 90, 3), np.uint8), strokes, "scribble")
    assert label_from(marked, scribbled)[[6, 10, 6, 6], [6, 14, 75, 40]].tolist() == [1, 1, 0, 2]
    assert label_from(np.roll(marked, 5, axis=1), scribbled) is None
    marked[30:, :10] = True
    assert label_from(marked, scribbled) is None


def test_an_old_run_resumes_without_the_tracer_and_the_augmentation_that_came_later(tmp_path, mixed):
    modelfile.save(tmp_path / "start", *modelfile.build(small_card("lynx-small", tracer=True), pretrained=True))
    settings = TINY_LYNX | {"model": str(tmp_path / "start")}
    plain = settings | {"network.tracer": False, "augment.close_up": 0}
    unbroken = crypsis.train(mixed, tmp_path / "a", settings=plain)
    with pytest.raises(KeyboardInterrupt):
        crypsis.train(mixed, tmp_path / "b", settings=plain, on_progress=stop_at(0.7))
    record = json.loads((tmp_path / "b/training.json").read_text())
    del record["settings"]["network"]["tracer"], record["settings"]["augment"]["close_up"], record["settings"]["preset"]
    (tmp_path / "b/training.json").write_text(json.dumps(record))
    same_weights(unbroken, crypsis.train(mixed, tmp_path / "b", settings=settings))
    assert json.loads((tmp_path / "b/training.json").read_text())["settings"]["augment"]["close_up"] == 0


def test_a_run_keeps_its_defaults_when_the_preset_changes_and_still_refuses_other_choices(tmp_path, mixed, monkeypatch):
    unbroken = crypsis.train(mixed, tmp_path / "a", settings=TINY_LYNX | {"seed": 1})
    with pytest.raises(KeyboardInterrupt):
        crypsis.train(mixed, tmp_path / "b", settings=TINY_LYNX | {"seed": 1}, on_progress=stop_at(0.7))
    lynx = ARCHITECTURES["lynx"]
    (tmp_path / "preset.toml").write_text(lynx.preset.read_text().replace("rate = 6e-4", "rate = 9e-4"))
    monkeypatch.setitem(ARCHITECTURES, "lynx", replace(lynx, preset=tmp_path / "preset.toml"))
    assert resolve_settings(None, {}).tuned.rate == 9e-4
    with pytest.raises(CrypsisError, match="differs in seed"):
        crypsis.train(mixed, tmp_path / "b", settings=TINY_LYNX)
    same_weights(unbroken, crypsis.train(mixed, tmp_path / "b", settings=TINY_LYNX | {"seed": 1}))


def test_a_run_that_version_0_2_left_unfinished_resumes(tmp_path, capsys):
    """The checkpoint is that version's own, with each tensor shrunk to its mean."""
    for number in range(4):
        save(tmp_path / f"data/images/{number}.bmp", scene(number)[0])
        save(tmp_path / f"data/masks/{number}.bmp", np.pad(np.full((32, 40), 255, np.uint8), ((32, 32), (40, 40))))
    run = shutil.copytree(Path(__file__).parent / "run_format_1", tmp_path / "run")
    torch.save(tree_map_only(torch.Tensor, torch.clone, torch.load(run / "checkpoint.pt")), run / "checkpoint.pt")
    settings = {"size": 112, "batch": 4, "frozen.epochs": 0, "tuned.epochs": 3}
    model = crypsis.train(tmp_path / "data", run, settings=settings)
    assert "Resuming at step 2 of 3" in capsys.readouterr().err and read_card(model).graphs


def test_running_out_of_memory_names_the_batch_and_the_random_state_is_kept(tmp_path, mixed):
    def exhaust(_):
        torch.empty(2**60, dtype=torch.uint8)

    before = torch.get_rng_state()
    with pytest.raises(CrypsisError, match="out of memory.*--set batch="):
        crypsis.train(mixed, tmp_path, settings=TINY_LYNX, on_progress=exhaust)
    assert torch.get_rng_state().equal(before)


def test_two_processes_make_the_same_update_as_one(tmp_path, mixed):
    """Lynx has no batch norm or drop path. Here it trains with all five scribble losses and with masks."""
    settings = TINY_LYNX | {"batch": 9, "frozen.epochs": 0, "precision": "fp32", "optimiser.kind": "sgd"}
    settings |= {"tuned.rate": 1.0, "loss.cross_view": 1, "loss.significance": 0.3}
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    command = [*COMMAND, "train", mixed, "-o", tmp_path / "two", "--device", "cpu", *as_flags(settings)]
    ranks = [{"RANK": rank, "LOCAL_RANK": rank, "OMP_NUM_THREADS": "1"} for rank in "01"]
    processes = [subprocess.Popen(command, env=os.environ | group | rank) for rank in ranks]
    assert [process.wait(180) for process in processes] == [0, 0]
    crypsis.train(mixed, tmp_path / "one", settings=settings)
    one, two = (torch.load(tmp_path / run / "checkpoint.pt")["trainer"]["optimiser"]["state"] for run in ("one", "two"))
    assert max(state["momentum_buffer"].abs().max() for state in one.values()) > 1e-2
    torch.testing.assert_close(one, two, rtol=1e-3, atol=2e-5)


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_checkpoint(tmp_path, mixed):
    with pytest.raises(CrypsisError, match="not finite"):
        crypsis.train(mixed, tmp_path, "crnet", settings=TINY | {"frozen.epochs": 1, "tuned.rate": 1e30})
    weights = torch.load(tmp_path / "checkpoint.pt")["trainer"]["weights"]
    assert all(tensor.isfinite().all() for tensor in weights.values()) and not list(tmp_path.glob("*.safetensors"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuned.epoch": 1}, "unknown setting tuned.epoch"),
        ({"network.lsr": False}, "unknown setting network.lsr"),
        ({"batch": 0}, "batch = 0"),
        ({"size": 100}, "multiples of 32"),
        ({"model": "nonesuch"}, "no model nonesuch"),
    ],
)
def test_bad_settings_are_named(tmp_path, mixed, settings, message):
    with pytest.raises(CrypsisError, match=message):
        crypsis.train(mixed, tmp_path, "hitnet", settings=TINY | settings)


def test_faults_in_the_data_are_named_before_training(tmp_path, capsys):
    data = make_dataset(tmp_path / "data", 5, ("scribbles",))
    save(data / "masks/0.png", np.ones((200, 50), bool))
    (data / "images/1.jpg").write_bytes(b"")
    with pytest.raises(CrypsisError, match="(?s)0.png is 50×200.*1.jpg: the file is empty"):
        crypsis.train(data, tmp_path / "run", "hitnet", settings=TINY)
    save(data / "masks/0.png", scene(0, 60, 48)[1])
    (data / "images/1.jpg").unlink()
    save(data / "scribbles/2.png", np.zeros((96, 120), np.uint8))
    crypsis.train(data, tmp_path / "run", "hitnet", settings=TINY | {"batch": 1})
    notes = capsys.readouterr().err
    assert all(part in notes for part in ("1.png", "resized", "0.png", "no stroke", "2.png", "on 3 photos"))


def test_the_cache_keeps_to_its_budget(tmp_path):
    cache = DiskCache(tmp_path / "cache", 1e-6)
    for key in "abc":
        cache.put(key, [torch.ones(100)])
    assert [cache.get(key) is None for key in "abc"] == [False, False, True]


@pytest.mark.parametrize(
    "recipe", [p for p in sorted(RECIPES.glob("*.toml")) if "cyclegan" not in p.name], ids=lambda p: p.stem
)
def test_recipes_are_valid(recipe):
    settings = resolve_settings(recipe, {})
    assert modelfile.network_class(NAMED[settings.model]).options_type(**settings.network)


@pytest.mark.parametrize("name", ["hitnet", "crnet"])
def test_published_recipes_run_on_the_public_layouts(tmp_path, name):
    kind, photos, labels = {"hitnet": ("masks", "Imgs", "GT"), "crnet": ("scribbles", "Image", "Scribble")}[name]
    data = make_dataset(tmp_path / "data", 4, (kind,))
    (data / "images").rename(data / photos)
    (data / kind).rename(data / labels)
    model = crypsis.train(data, tmp_path / "run", recipe=RECIPES / f"{name}-as-published.toml", settings=TINY)
    assert read_card(model).network == name
    assert "paper" in json.dumps(json.loads((tmp_path / "run/training.json").read_text())["settings"])
