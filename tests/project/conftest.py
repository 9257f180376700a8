import subprocess

import pytest


@pytest.fixture(autouse=True)
def _in_an_empty_repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLPORT_TRACEBACK", "1")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    (tmp_path / ".git").mkdir()


@pytest.fixture
def apply():
    """Applies a patch in the current folder."""
    subprocess.run(["git", "init", "--quiet"], check=True)
    return lambda patch: subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)
