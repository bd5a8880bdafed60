import os
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support import needs
from ttviz_core import cli as ttviz_cli


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes the user's files in the current folder, whose Python has the fake ttnn."""
    folder = tmp_path / "my project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PYTHONPATH", f"{needs.ROOT / 'tests' / 'fixtures' / 'fake_ttnn'}{os.pathsep}{needs.ROOT}")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in ("TTNN_CONFIG_OVERRIDES", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)

    def write(name, text):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))

    return write


@pytest.fixture
def ttviz(capfd):
    """Like `cli`, but it also holds what the recorded command prints."""

    def run(*words):
        status = ttviz_cli.main(words)
        out, err = capfd.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
