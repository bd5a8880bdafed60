"""The real ttnn on a mock card. Tests that use it are `slow`: each pass of a command takes some seconds."""

import os
import shutil
import subprocess
import sys

from tests.support import needs
from ttviz_core.record import mock

MODELS = needs.ROOT / "tests" / "fixtures" / "models"


def copy_models(folder):
    """`run_decoder.py` takes BATCH and BLOCK_W from the environment."""
    shutil.copytree(MODELS, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    return folder


def run(*command, cwd, chip="n150", **variables):
    """Runs a command, unrecorded, in which `python` and `pytest` are those that have ttnn."""
    return _isolated(command, cwd, mock.environment(chip, cwd) | variables)


def record(*words, cwd, chip="n150", **variables):
    """Runs `ttviz record --mock CHIP WORDS…`, as in `record("--out", "run", "--", "python", "model.py", cwd=…)`."""
    command = [sys.executable, "-m", "ttviz_core", "record", "--mock", chip, *words]
    return _isolated(command, cwd, {"PYTHONPATH": needs.ROOT} | variables)


def _isolated(command, cwd, variables):
    """In a network namespace of its own, where nothing that ttnn starts can announce itself or be reached."""
    ttnn = needs.ttnn()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "PYTHONPATH"))}
    environment = inherited | {
        "PATH": f"{ttnn / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
        "TT_METAL_CACHE": str(ttnn / "kernels"),
        **{name: str(value) for name, value in variables.items()},
    }
    unshare = [needs.program("unshare"), "--net", *(["--map-root-user"] if os.getuid() else [])]
    words = [*unshare, *map(str, command)]
    return subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True, errors="replace")
