import pytest

from tests.work.support import Workshop


@pytest.fixture
def shop(tmp_path, monkeypatch):
    workshop = Workshop(tmp_path / "project")
    monkeypatch.setenv("OUT", str(workshop.outside.root))
    monkeypatch.setenv("HOME_PROJECT", str(workshop.root))
    return workshop
