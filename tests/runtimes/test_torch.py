from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from crypsis.models import modelfile
from crypsis.runtimes import devices
from crypsis.runtimes.runtime import Choice
from crypsis.runtimes.torch_batches import TorchRuntime
from tests.helpers import small_card


def test_a_result_does_not_depend_on_what_shares_its_batch_or_on_its_device():
    runtime = TorchRuntime(Choice("torch", "fp32", "cpu,cpu"), *modelfile.build(small_card("hitnet"), False), batch=3)
    images = np.random.default_rng(0).normal(0, 3, (16, 3, 64, 64)).astype(np.float32)
    with ThreadPoolExecutor(9) as pool:
        together = [outputs["logits"] for outputs in pool.map(runtime, images)]
    np.testing.assert_array_equal(together, [runtime(image)["logits"] for image in images])
    assert np.std(together, axis=0).mean() > 0


def test_a_card_that_is_listed_but_runs_no_kernel_is_left_for_the_cpu(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "computes", lambda name: name == "cpu")
    assert devices.pick_device("auto").type == "cpu" and "has no kernels" in capsys.readouterr().err
