import os
import time
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import crypsis
from crypsis.models import modelfile
from crypsis.models.card import read_card
from crypsis.models.registry import locate
from crypsis.runtimes import choosing, on_onnxruntime, on_openvino
from crypsis.runtimes.choosing import candidates
from crypsis.runtimes.model import Model
from crypsis.runtimes.runtime import Wish
from tests.helpers import cat, cat_in_grass, crypsis_run, iou, save

SHIPPED = Model(locate("lynx-small"), read_card(locate("lynx-small")))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The shipped model at a small size."""
    network, card, ranges = modelfile.load(SHIPPED.path)
    path = tmp_path_factory.mktemp("small") / "model.safetensors"
    modelfile.save(path, network, replace(card, preprocessing=replace(card.preprocessing, size=224)), ranges)
    return path


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CRYPSIS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def spoil(monkeypatch, runtime_class, change):
    run = runtime_class.__call__
    monkeypatch.setattr(runtime_class, "__call__", lambda self, image: change(run(self, image)))


@pytest.mark.smoke
@pytest.mark.parametrize("choice", candidates(SHIPPED, Wish(device="cpu")), ids=str)
def test_every_way_to_run_the_shipped_model_finds_the_same_animal(exact_detector, choice):
    rgb = cat_in_grass()[0]
    detector = crypsis.load(backend=choice.runtime, precision=choice.precision)
    assert (
        detector.runtime.choice == choice and iou(detector.predict(rgb).mask, exact_detector.predict(rgb).mask) > 0.96
    )


def test_int8_does_not_overflow_on_an_old_processor(exact_detector, tmp_path):
    rgb, old = cat_in_grass()[0], os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    flags = ["--backend", "openvino", "--precision", "int8", "--save", "probs"]
    crypsis_run("predict", save(tmp_path / "a.png", rgb), "-o", tmp_path / "out", *flags, env=old)
    assert iou(np.asarray(Image.open(tmp_path / "out/probs/a.png")) > 127, exact_detector.predict(rgb).mask) > 0.96


def slowly(outputs):
    time.sleep(0.3)
    return outputs


def test_the_fastest_way_wins_and_is_remembered(small, cache, monkeypatch):
    spoil(monkeypatch, on_openvino.OpenVino, slowly)
    assert crypsis.load(small, precision="fp32").runtime.name == "onnxruntime"
    monkeypatch.setattr(choosing, "_best", lambda *_: pytest.fail("a second trial"))
    assert crypsis.load(small, precision="fp32").runtime.name == "onnxruntime"


def crash(_):
    raise RuntimeError("no kernel")


@pytest.mark.parametrize(
    "fault",
    [
        lambda outputs: outputs | {"features": 1.3 * outputs["features"]},
        lambda outputs: outputs | {"logits": outputs["logits"] + 2},
        lambda outputs: outputs | {"logits": outputs["logits"] * np.nan},
        crash,
    ],
)
def test_a_faster_way_that_is_wrong_or_fails_is_passed_over(small, cache, monkeypatch, fault):
    spoil(monkeypatch, on_onnxruntime.OnnxRuntime, slowly)
    spoil(monkeypatch, on_openvino.OpenVino, fault)
    assert crypsis.load(small, precision="fp32").runtime.name == "onnxruntime"


def test_a_damaged_cache_mends_itself(small, cache):
    def predict():
        return crypsis.load(small, backend="openvino", precision="int8").predict(cat()).logits

    expected = predict()
    (entry,) = cache.glob("compiled/*.blob")
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-5000], whole[:9_000_000] + bytes(500_000) + whole[9_500_000:]):
        entry.write_bytes(damaged)
        assert (predict() == expected).all() and entry.read_bytes() != damaged


def test_a_model_file_with_a_damaged_graph_is_named(small, cache, tmp_path):
    (tmp_path / "m").write_bytes(small.read_bytes().replace(b"LayerNormalization", b"LayerNormalizatioX"))
    with pytest.raises(crypsis.CrypsisError, match="is it damaged"):
        crypsis.load(tmp_path / "m")


def test_a_cache_that_cannot_be_written_is_named_and_prediction_goes_on(small, cache, capsys):
    cache.touch()
    assert crypsis.load(small, backend="onnxruntime", precision="fp32").predict(cat()).objects
    assert str(cache) in capsys.readouterr().err


@pytest.mark.parametrize(
    ("wish", "message"),
    [
        ({"backend": "tensorflow"}, "not one of"),
        ({"backend": "torch", "precision": "int8", "device": "cpu"}, "it can run as torch in fp32"),
        ({"backend": "openvino", "device": "cuda"}, "cannot run here with --backend openvino, --device cuda"),
        ({"device": "cuda:99"}, "cannot compute on the device cuda:99"),
        ({"device": "meta"}, "cannot compute on the device meta"),  # it holds tensors but has no kernels
    ],
)
def test_a_wish_that_cannot_be_met_is_named(wish, message):
    with pytest.raises(crypsis.CrypsisError, match=message):
        crypsis.load(**wish)


def test_the_version_names_the_runtime(detector):
    text, runtime = crypsis_run("--version").stdout, detector.runtime
    assert all(part in text for part in ("crypsis ", runtime.name, runtime.precision, runtime.device))
