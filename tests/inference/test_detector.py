import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco

import crypsis
from crypsis.inference.export import Exported, check, export
from crypsis.inference.found import Found, decode_masks
from crypsis.inference.graph import load_graph
from crypsis.inference.torch_backend import TorchBackend
from crypsis.models import modelfile
from crypsis.models.card import locate
from examples.onnx_predict import predict as plain_predict
from tests.helpers import cat, cat_in_grass, crypsis_run, grass, iou, records, save, small_card


@pytest.fixture(scope="module")
def reference():
    return crypsis.load(backend="torch", precision="fp32")


def test_a_small_animal_is_found_with_a_second_look(detector):
    rgb, mask = cat_in_grass()
    found = detector.predict(rgb)
    left, top, right, bottom = detector.look(rgb)[0].box
    assert (right - left) * (bottom - top) < 0.25
    assert (found.prob.dtype, found.mask.dtype) == (np.float32, bool)
    assert found.score > 0.5 and iou(found.mask, mask) > 0.8


def test_an_empty_scene_is_blank(detector):
    found = detector.predict(grass())
    assert found.score < 0.5 and not found.mask.any() and not found.objects


def test_a_path_an_image_and_an_array_agree(detector, tmp_path):
    results = [
        detector.predict(source).prob for source in (save(tmp_path / "a.png", cat()), Image.fromarray(cat()), cat())
    ]
    assert (results[0] == results[1]).all() and (results[0] == results[2]).all()


@pytest.mark.parametrize("size", [(1, 1), (4000, 200), (2, 900)])
def test_odd_shapes(detector, size):
    assert detector.predict(grass(*size)).mask.shape == size[::-1]


def test_the_tuned_path_keeps_the_accuracy_also_on_an_old_processor(detector, reference, tmp_path):
    rgb = cat_in_grass()[0]
    expected = reference.predict(rgb).mask
    assert iou(detector.predict(rgb).mask, expected) > 0.96
    crypsis_run(
        "predict",
        save(tmp_path / "a.png", rgb),
        "-o",
        tmp_path / "out",
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
    )
    assert iou(np.asarray(Image.open(tmp_path / "out" / records(tmp_path / "out")[0]["mask"])) > 0, expected) > 0.96


def test_a_compiled_prediction_needs_neither_pytorch_nor_a_network(detector):
    program = """
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "os.fork") and sys.exit(event))
import crypsis, numpy
crypsis.load(device="cpu").predict(numpy.zeros((9, 9, 3), "uint8"))
assert "torch" not in sys.modules and not sys.modules["openvino_telemetry"]
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_camera_trap_frames(detector, research_data):
    for path in (research_data / "camera-trap").iterdir():
        assert bool(detector.predict(path).objects) != path.name.startswith("blank"), path.name


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)))
def test_objects_are_the_mask_in_coco_rle(mask):
    found = Found(np.where(mask, 3, -3).astype(np.float32), 0.9, 0.5)
    assert (decode_masks([part.mask for part in found.objects], *mask.shape[::-1]) == mask).all()
    for part in found.objects:
        assert coco.encode(coco.decode(part.mask))["counts"].decode() == part.mask["counts"]
        x, y, width, height = coco.toBbox(part.mask)
        assert (part.box, part.area) == ((x, y, x + width, y + height), coco.area(part.mask))


def test_the_threshold_blanks_the_mask_but_not_the_map():
    found = Found(np.ones((2, 2), np.float32), 0.4, 0.5)
    assert not found.mask.any() and not found.objects and len(found.candidates) == 1 and found.prob.min() > 0.7


def test_batches_on_several_devices_give_each_caller_its_own_result(tmp_path):
    modelfile.save(tmp_path / "m", *modelfile.build(small_card("hitnet"), False))
    backend = TorchBackend(load_graph(tmp_path / "m", {}), [torch.device("cpu")] * 2, "fp32", batch=3)
    images = np.random.default_rng(0).normal(0, 3, (16, 3, 64, 64)).astype(np.float32)
    with ThreadPoolExecutor(9) as pool:
        together = [result.logits for result in pool.map(backend, images)]
    np.testing.assert_allclose(together, [backend(image).logits for image in images], atol=1e-5)


def test_the_onnx_example_matches_predict_with_the_second_look(reference, tmp_path):
    export(locate("lynx-small"), tmp_path / "m.onnx")
    rgb = cat_in_grass()[0]
    (mask, score), found = plain_predict(tmp_path / "m.onnx", rgb), reference.predict(rgb)
    assert iou(mask, found.mask) > 0.999 and score == pytest.approx(found.score, abs=1e-4)


def test_a_wrong_export_is_caught(tmp_path):
    modelfile.save(tmp_path / "m", *modelfile.build(small_card("hitnet"), False))
    model = Exported(load_graph(tmp_path / "m", {}))
    with pytest.raises(crypsis.CrypsisError, match="differs from PyTorch"):
        check(model, lambda images: [output + 0.1 for output in model.run(images)])


def test_a_missing_encoder_gets_one_line(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub"), "CRYPSIS_CACHE": str(tmp_path / "cache")}
    result = crypsis_run("predict", "--example", "-o", tmp_path / "out", status=2, env=os.environ | offline)
    assert "not cached" in result.stderr.splitlines()[-1]
