"""Downloads, from a stand-in for the hub on this machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import crypsis_run

CONTENT, REVISION = bytes(range(256)) * 400, "c04b5193082a8d5b0c4856c7937384a48136c5de"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
FETCH = f"""
from crypsis.models import card, hub
print(hub.fetch(card.HubFile("some/encoder", "{REVISION}", "{SHA256}")))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(f"{self.command} {self.path} {self.headers['user-agent']}")
        self.send_response(200)
        for name, value in {"X-Repo-Commit": REVISION, "ETag": f'"{SHA256}"', "Content-Length": len(CONTENT)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT[: self.server.cut])

    def do_CONNECT(self):
        self.send_error(407)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.cut, server.address = [], None, f"http://127.0.0.1:{server.server_port}"
        plain = {
            key: value for key, value in os.environ.items() if not key.startswith("HF_") and "proxy" not in key.lower()
        }
        server.environment = plain | {"HF_ENDPOINT": server.address, "HF_HOME": str(tmp_path / "hub")}
        server.environment["CRYPSIS_CACHE"] = str(tmp_path / "cache")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.smoke
def test_only_a_missing_or_damaged_file_is_fetched_and_nothing_is_reported(hub):
    def fetch():
        hub.requests.clear()
        patient = hub.environment | {"HF_HUB_ETAG_TIMEOUT": "1500000000"}  # too long for the HTTP client
        return subprocess.check_output([sys.executable, "-c", FETCH], env=patient, text=True).strip()

    path = fetch()
    assert hub.requests and all("/model.safetensors" in line and "torch" not in line for line in hub.requests)
    assert fetch() == path and not hub.requests
    with open(path, "r+b") as file:  # noqa: PTH123
        file.write(b"damage")
    with open(fetch(), "rb") as file:  # noqa: PTH123
        assert file.read() == CONTENT


@pytest.mark.parametrize("fault", ["offline", "proxy", "cut", "another file"])
def test_a_download_that_fails_gets_one_line(hub, fault, tmp_path):
    hub.cut = 0 if fault == "cut" else None
    changes = {
        "offline": {"HF_HUB_OFFLINE": "1"},
        "proxy": {"HTTPS_PROXY": hub.address, "HF_ENDPOINT": hub.address.replace("http", "https")},
    }
    result = crypsis_run(
        "predict", "--example", "-o", tmp_path / "out", status=2, env=hub.environment | changes.get(fault, {})
    )
    errors = [line for line in result.stderr.splitlines() if not line.startswith(("Downloading", "Finding"))]
    assert len(errors) == 1 and "could not be downloaded" in errors[0]
    assert ("407" in errors[0]) == (fault == "proxy")
