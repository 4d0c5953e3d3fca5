import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of what release 1 stored, whose paths are all relative."""
    folder = shutil.copytree(FIXTURES / "format-1", tmp_path / "format-1")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def stored_by_release_2(stored, tmp_path, monkeypatch):
    """Likewise. Some of it was made from release 1's models, which lie beside it."""
    folder = shutil.copytree(FIXTURES / "format-2", tmp_path / "format-2")
    monkeypatch.chdir(folder)
    return folder
