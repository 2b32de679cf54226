"""Crypsis in a host program, and in installs that lack an optional library."""

import os
import subprocess
import sys

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from tests.helpers import make_dataset, records

TRAINING = ["torch", "timm", "accelerate", "onnxscript", "onnx_ir"]
HOST = """
import logging, mimetypes, os, sys, warnings
import cv2, numpy, pydantic
from PIL import Image

def state():
    Image.init()
    settings = Image.MAX_IMAGE_PIXELS, set(Image.OPEN), list(warnings.filters), list(logging.root.handlers)
    return dict(os.environ), settings, [name for name, module in sys.modules.items() if module is None]

sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo", "os.fork") and os._exit(9))
before = state()
import crypsis
for name in set(crypsis.__all__) - {"evaluate"}:
    getattr(crypsis, name)
for wish in ({}, {"backend": "onnxruntime", "precision": "fp32"}):
    crypsis.load(**wish).predict(numpy.zeros((9, 9, 3), "uint8"))
assert state() == before, [(new, old) for new, old in zip(state(), before) if new != old]
assert "torch" not in sys.modules and "openvino_telemetry" not in sys.modules
"""


def without(modules, *arguments, status=0, **options):
    program = f"import sys; sys.modules |= dict.fromkeys({modules}); from crypsis.cli.app import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result


def test_predicting_changes_nothing_in_the_host_program_and_reports_to_nobody(detector, exact_detector, tmp_path):
    plain = {
        key: value for key, value in os.environ.items() if not key.endswith(("_TELEMETRY", "_HOME")) and key != "CI"
    }
    assert (
        subprocess.run(
            [sys.executable, "-c", HOST], env=plain | {"HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
        ).returncode
        == 0
    )
    assert not list(tmp_path.iterdir())  # a library that reports keeps an id for this machine there


def test_a_platform_without_openvino_and_pytorch_predicts(tmp_path):
    without([*TRAINING, "openvino"], "predict", "--example", "-o", tmp_path)
    assert records(tmp_path)[0]["objects"]
    assert "onnxruntime" in without([*TRAINING, "openvino"], "--version").stdout


@pytest.mark.parametrize(
    "command",
    [
        "train data -o run",
        "camouflage data --like data -o run",
        "import a.pth -o run",
        "predict --example -o run --device cuda",
        "predict --example -o run --backend torch",
    ],
)
def test_a_command_that_needs_pytorch_says_what_to_type_before_any_work(tmp_path, command):
    make_dataset(tmp_path / "data", 2)
    (line,) = without(TRAINING, *command.split(), status=2, cwd=tmp_path).stderr.splitlines()
    assert line.endswith('pip install "crypsis[train]"') and not (tmp_path / "run").exists()
