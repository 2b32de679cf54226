import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

import crypsis
from crypsis.inference.export import check, export
from crypsis.models import modelfile
from crypsis.models.card import read_card
from crypsis.models.registry import locate
from crypsis.runtimes.libraries import onnxruntime
from examples.onnx_predict import predict as plain_predict
from tests.helpers import cat, cat_in_grass, crypsis_run, grass, iou, save, small_card


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    for name in ("fp32.onnx", "fp16.onnx", "int8.onnx", "int8.xml"):
        export(locate("lynx-small"), folder / name, name[:4])
    return folder


def test_fewer_bits_make_a_smaller_valid_file(exports):
    sizes = {path.name: path.stat().st_size / (exports / "fp32.onnx").stat().st_size for path in exports.iterdir()}
    assert sizes["fp16.onnx"] < 0.55 and sizes["int8.onnx"] < 0.33 and sizes["int8.bin"] < 0.33
    for path in exports.glob("*.onnx"):
        onnx.checker.check_model(path)


@pytest.mark.parametrize("name", ["fp16.onnx", "int8.onnx", "int8.xml"])
def test_an_export_predicts_offline_and_without_the_hub(exports, exact_detector, name, tmp_path):
    rgb, offline = cat_in_grass()[0], os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    crypsis_run("predict", save(tmp_path / "a.png", rgb), "-m", exports / name, "-o", tmp_path / "out", env=offline)
    assert iou(np.asarray(Image.open(tmp_path / "out/masks/a.png")) > 0, exact_detector.predict(rgb).mask) > 0.96


def test_an_int8_result_does_not_depend_on_what_shares_its_batch(exports):
    session, prepare = (
        onnxruntime().InferenceSession(exports / "int8.onnx"),
        read_card(locate("lynx-small")).preprocessing,
    )
    first, second = (
        session.run(None, {"image": np.stack([prepare(cat()), other])})
        for other in (prepare(grass()), 9 * prepare(cat()))
    )
    assert len(first) == 2 and all((one[0] == other[0]).all() for one, other in zip(first, second, strict=True))


@pytest.mark.smoke
def test_the_client_in_the_manual_is_short_and_finds_the_animal(exports, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/deploying.md").read_text("utf-8")
    (client,) = (code for code in re.findall(r"```python\n(.*?)```", manual, re.S) if "onnxruntime" in code)
    assert len(client.splitlines()) <= 20 and not re.search(r"import.*(crypsis|cv2|torch)|from crypsis", client)
    for rgb, mask in (cat_in_grass(), (grass(), None)):
        arguments = [exports / "int8.onnx", save(tmp_path / "a.png", rgb), tmp_path / "mask.png"]
        subprocess.run([sys.executable, "-c", client, *arguments], check=True)
        marked = np.asarray(Image.open(tmp_path / "mask.png")) > 0
        assert not marked.any() if mask is None else iou(marked, mask) > 0.8


def test_the_full_example_comes_close_to_predict(exports, exact_detector):
    rgb = cat_in_grass()[0]
    (mask, score), found = plain_predict(exports / "fp32.onnx", rgb), exact_detector.predict(rgb)
    assert iou(mask, found.mask) > 0.95 and score > 0.5


def test_a_model_without_ranges_stores_its_weights_in_int8(tmp_path):
    modelfile.save(tmp_path / "m", *modelfile.build(small_card("hitnet"), True))
    export(tmp_path / "m", tmp_path / "m.onnx", "int8")
    assert (tmp_path / "m.onnx").stat().st_size < 0.3 * (tmp_path / "m").stat().st_size
    with pytest.raises(crypsis.CrypsisError, match="it is an export"):
        crypsis.load(tmp_path / "m.onnx", iterations=2)


@pytest.mark.parametrize("precision", ["fp32", "int8"])
def test_an_export_that_is_wrong_in_a_batch_is_caught(precision):
    def right(images):
        return [images[:, :1], images.mean(axis=(1, 2, 3))]

    card = read_card(locate("lynx-small"))
    check(right, right, card, precision)
    with pytest.raises(crypsis.CrypsisError, match="differs from the model at batch 3"):
        check(lambda images: right(images[::-1]), right, card, precision)


def test_files_that_are_no_exports_are_named(exports, tmp_path):
    (tmp_path / "cut.onnx").write_bytes((exports / "int8.onnx").read_bytes()[:99_999])
    onnx.save(onnx.helper.make_model(onnx.GraphProto()), tmp_path / "foreign.onnx")
    (tmp_path / "text.xml").write_text("no model")
    for name in ("alone.xml", "cut.xml"):
        (tmp_path / name).write_bytes((exports / "int8.xml").read_bytes())
    (tmp_path / "cut.bin").write_bytes(bytes(999))
    for name in ("cut.onnx", "foreign.onnx", "text.xml", "alone.xml", "cut.xml"):
        with pytest.raises(crypsis.CrypsisError, match=name.partition(".")[0]):
            crypsis.load(tmp_path / name)


def test_each_runtime_resamples_the_positions_as_pytorch_does(exact_detector):
    reference, openvino = (crypsis.load(backend=name, precision="fp32", device="cpu") for name in ("torch", "openvino"))
    for shape in ((28, 42), (154, 336), (56, 700)):
        image = exact_detector.card.preprocessing(cat(), shape)
        expected = reference.runtime(image)["features"]
        for detector in (exact_detector, openvino):
            np.testing.assert_allclose(detector.runtime(image)["features"], expected, atol=2e-3)
