import json
from pathlib import Path

import numpy as np
import pytest

from crypsis.common.errors import CrypsisError
from crypsis.data.datasets import read_dataset
from crypsis.evaluation.measures.contrast import contrastive_index
from crypsis.synthesis.inputs import read_masked_photo
from crypsis.synthesis.run import camouflage
from crypsis.synthesis.trainer import GanTrainer
from crypsis.training import checkpoint
from tests.helpers import contents, crypsis_run, make_dataset, save, scene

QUICK = {"size": 32, "steps": 4, "batch": 2, "pool": 3, "network.width": 8, "network.blocks": 1}


@pytest.fixture
def sets(tmp_path):
    return make_dataset(tmp_path / "salient"), make_dataset(tmp_path / "like", start=20)


def test_the_two_readings_of_the_index():
    mask = (np.arange(400) < 20).reshape(20, 20)
    rgb = np.dstack([20 + 200 * mask] * 3)
    assert [contrastive_index(rgb, mask, reading) for reading in ("literal", "object")] == pytest.approx([10, 200])
    assert contrastive_index(rgb, mask & False, "object") == np.inf


def test_it_writes_a_data_set_with_less_contrast_and_the_translator_can_be_reused(sets, tmp_path):
    summary = camouflage(*sets, tmp_path / "out", threshold=255, overrides=QUICK | {"steps": 60, "rate": 2e-3})
    assert summary["kept"] == 8 and summary["colour_distance"] < 0.7 * summary["colour_distance_before"]
    example = read_dataset(tmp_path / "out").examples[0]
    assert example.name == "0" and (read_masked_photo(example).mask == scene(0)[1]).all()

    again = ["camouflage", sets[0], "--translator", tmp_path / "out/translator.safetensors", "-o", tmp_path / "again"]
    crypsis_run(*again, "--threshold", 255)
    assert contents(tmp_path / "again/images") == contents(tmp_path / "out/images")
    assert "Kept 0 of 8" in crypsis_run(*again, "--threshold", 0).stdout and not contents(tmp_path / "again/images")


def test_a_resumed_run_gives_the_same_translator(sets, tmp_path, monkeypatch):
    camouflage(*sets, tmp_path / "a", overrides=QUICK)
    step = GanTrainer.train_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(checkpoint, "SAVE_SECONDS", 0)
        patch.setattr(GanTrainer, "train_step", lambda self, number: step(self, number) / (number - 2))
        camouflage(*sets, tmp_path / "b", overrides=QUICK)
    camouflage(*sets, tmp_path / "b", overrides=QUICK)
    assert contents(tmp_path / "a")["translator.safetensors"] == contents(tmp_path / "b")["translator.safetensors"]


def test_the_papers_recipe_is_the_plain_cyclegan(sets, tmp_path):
    recipe = Path(__file__).parents[2] / "recipes/cyclegan.toml"
    camouflage(*sets, tmp_path / "out", recipe=recipe, overrides=QUICK | {"epochs": 1})
    settings = json.loads((tmp_path / "out/training.json").read_text())["settings"]
    assert not any([settings["colour_gap"], settings["detail"], settings["network"]["residual"]])


def test_bad_input_is_named_before_training(sets, tmp_path):
    salient, like = sets
    save(salient / "masks/3.png", np.zeros((96, 120), bool))
    for message, culprit in (
        ("empty.*3.png", "masks/3.png"),
        ("no mask.*3.jpg", "images/3.jpg"),
        ("too few", "masks/4.png"),
    ):
        with pytest.raises(CrypsisError, match=f"(?s){message}"):
            camouflage(salient, like, tmp_path / "out")
        (salient / culprit).unlink()
    with pytest.raises(CrypsisError, match="another output folder"):
        camouflage(like, like, salient)
    assert not (tmp_path / "out").exists()
