"""Who may talk to the server, with the guard before a page that says nothing."""

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from crypsis.web.guard import Guard


def ask(path, token=None, **headers):
    client = TestClient(Guard(PlainTextResponse("secret"), token), base_url="http://localhost:8000")
    return client.get(path, headers={name.replace("_", "-"): value for name, value in headers.items()})


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"origin": "http://localhost:8000", "sec_fetch_site": "same-origin"}, 200),
        ({"host": "rebound.example"}, 403),
        ({"host": "rebound.example@localhost"}, 403),
        ({"origin": "http://localhost:9000"}, 403),
        ({"origin": "null"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
        ({"sec_fetch_site": "same-site"}, 403),
    ],
)
def test_without_a_token_only_the_own_page_on_loopback_is_answered(headers, status):
    answer = ask("/api/photos", **headers)
    assert answer.status_code == status and (answer.text == "secret") == (status == 200)
    assert "frame-ancestors 'none'" in answer.headers["content-security-policy"]


def test_with_a_token_any_host_is_answered_but_only_for_that_token():
    given = ("Bearer key", "Bearer keys", "key", "")
    assert [ask("/predict", "key", host="lab.example", authorization=one).status_code for one in given] == [
        200,
        *[401] * 3,
    ]
    assert ask("/health", "key").status_code == 200
