import mimetypes
import socket

import httpx
import pytest
from fastapi.testclient import TestClient

from benchmarks.timing import serving
from crypsis.data.photos import encode_image
from crypsis.inference.found import decode_masks
from crypsis.web.app import create_app
from crypsis.web.prediction import Limits
from tests.helpers import cat, crypsis_run, grass

TOKEN = {"Authorization": "Bearer secret"}


@pytest.fixture(scope="module")
def client(detector):
    limits = ["--max-megabytes", 1, "--max-megapixels", 1, "--max-queue", 2]
    with (
        serving("serve", "--token", "secret", *limits) as (_, address),
        httpx.Client(base_url=address, headers=TOKEN) as client,
    ):
        yield client


@pytest.mark.smoke
def test_the_api_gives_what_python_gives(client, detector):
    photo, found = encode_image(cat(), ".png"), detector.predict(cat())
    for upload in ({"content": photo}, {"files": {"file": photo}}):
        answer = client.post("/predict", **upload).json()
        assert answer["score"] == found.score
        assert (decode_masks([part["mask"] for part in answer["objects"]], 451, 300) == found.mask).all()
    assert client.post("/predict?threshold=1", content=photo).json()["candidates"] == answer["objects"]


def test_a_request_chooses_its_effort(client, detector):
    photo = encode_image(cat(), ".png")
    answer = client.post("/predict?effort=fast", content=photo).json()
    fast, standard = (detector.with_effort(effort).predict(cat()).objects[0] for effort in ("fast", "standard"))
    assert answer["objects"][0]["area"] == fast.area != standard.area
    assert "preview" not in answer and "kind" in answer["objects"][0]
    assert client.post("/predict?effort=most", content=photo).status_code == 422


def test_limits_and_bad_uploads(client):
    uploads = [
        (bytes(1_100_000), 413),
        (iter([bytes(600_000)] * 2), 413),
        (encode_image(grass(1200, 1000), ".jpg"), 413),
        (b'{"url": "photo.jpg"}', 400),
        (b"", 400),
    ]
    assert [client.post("/predict", content=content).status_code for content, _ in uploads] == [s for _, s in uploads]


def test_a_full_queue_gets_503_while_health_answers(client):
    head = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\nContent-Length: 9\r\n"
    with socket.socket() as first, socket.socket() as second:
        for stalled in (first, second):
            stalled.connect(("127.0.0.1", client.base_url.port))
            stalled.sendall(head + b"Expect: 100-continue\r\n\r\n")
            assert b"100 Continue" in stalled.recv(99)
        assert client.post("/predict", content=b"x").status_code == 503
        assert client.get("/health").json()["status"] == "ok"


def test_the_token_is_needed(client):
    assert client.post("/predict", headers={"Authorization": "Bearer guess"}).status_code == 401
    assert "token" in crypsis_run("serve", "--host", "0.0.0.0", status=2).stderr


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(detector, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")  # as Windows' registry may
    assert mimetypes.guess_type("docs.js")[0] == "text/plain"
    local = TestClient(create_app(detector, Limits()), "http://localhost")
    assert local.get("/page/docs.js").headers["content-type"].startswith("text/javascript")
    assert local.get("/page/..%2Fapp.py").status_code == local.get("/page/app.py").status_code == 404
