import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Works in a copy of what release 1 stored, whose paths are all relative."""
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", tmp_path / "stored")
    monkeypatch.chdir(folder)
    return folder
