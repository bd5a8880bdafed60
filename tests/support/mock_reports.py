"""Captures that the real ttnn made on a mock N150.

Those named `_dry` are NO_DISPATCH, and `decoder_b8_oom` holds its own, as `ttviz record` leaves it.
"""

import tarfile
from pathlib import Path

from tests.support import needs

_FOLDERS = (needs.ROOT / "tests" / "fixtures" / "mock_device", needs.ROOT / "ttviz_core" / "demo")
_ARCHIVES = {path.name.removesuffix(".tar.gz"): path for folder in _FOLDERS for path in folder.glob("*.tar.gz")}
NORMAL = sorted(name for name in _ARCHIVES if not name.endswith("_dry"))


def packed(name):
    return _ARCHIVES[name]


def unpacked(name, folder):
    """The report's files, directly in `folder`, without a dry capture that it holds."""
    with tarfile.open(packed(name)) as archive:
        files = [
            each.replace(name=Path(each.name).name) for each in archive if each.isfile() and "/dry/" not in each.name
        ]
        archive.extractall(folder, files, filter="data")
    return folder
