import pytest

from tests.web.served import Served


@pytest.fixture
def served(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = Served()
    yield server
    server.stop()
