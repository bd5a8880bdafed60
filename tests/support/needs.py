"""What some tests need from outside the repository. They skip without it, except in CI."""

import json
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SAMPLES = Path(os.environ.get("TTVIZ_SAMPLES") or ROOT.parent / "shared" / "samples")


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def samples():
    if not SAMPLES.is_dir():
        absent("real sample reports are absent; set TTVIZ_SAMPLES to their folder")
    return SAMPLES


def program(*names):
    search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    found = next(filter(None, (shutil.which(name, path=search) for name in names)), None)
    return found or absent(f"{names[0]} is not installed")


def ttnn():
    """The Python environment that `.ci/setup-ttnn` makes."""
    environment = Path(os.environ.get("TTNN_MOCK_ENV") or Path.home() / ".cache" / "ttnn-mock")
    if not any(environment.glob("lib/python*/site-packages/ttnn/runtime/sfpi/empty.o")):
        absent("ttnn is not set up; run .ci/setup-ttnn")
    return environment


def sample_cases(index, pick):
    """Parameters read from a sample index. Without samples, one case remains, to skip or fail."""
    return pick(json.loads((SAMPLES / index).read_text())) if SAMPLES.is_dir() else [None]


def memory_sample(name):
    candidates = (SAMPLES / "memory" / f"{name}{suffix}" for suffix in ("", ".zip", ".tar.gz"))
    return next(path for path in candidates if path.exists())
