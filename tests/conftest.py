import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import crypsis

os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # for the tests' own imports
if "PYTEST_XDIST_WORKER" in os.environ:  # PyTorch's threads wait for each other, and crawl on shared cores
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["CRYPSIS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def seeded_weights():
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)


@pytest.fixture(scope="session")
def research_data():
    if not os.environ.get("CRYPSIS_DATA"):
        pytest.skip("CRYPSIS_DATA is not set")
    return Path(os.environ["CRYPSIS_DATA"])


@pytest.fixture(scope="session")
def detector(private_cache):
    return crypsis.load(many=True)


@pytest.fixture(scope="session")
def exact_detector(private_cache):
    return crypsis.load(backend="onnxruntime", precision="fp32")


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(chromium):
    """A new page, whose test fails if a script raises or opens a dialog."""
    with chromium.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert not faults
