"""The demo, converted once for all tests of a process."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from ttviz_core import demo
from ttviz_core.basics import settings


@functools.cache
def _first_home():
    folder = tempfile.TemporaryDirectory(prefix="ttviz-demo-")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", folder.name)
        demo.install()
    return folder


def install():
    """Gives a test that has no library yet one of its own. Its files are links, so their cached tables are shared."""
    first, home = Path(_first_home().name), settings.home()
    shutil.copytree(first / "library", home / "library", copy_function=os.link, ignore=shutil.ignore_patterns("*.lock"))
    (home / "cache").symlink_to(first / "cache")
    return demo.install()
