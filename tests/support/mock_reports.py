"""Captures that the real ttnn made on a mock N150. Those named `_dry` are NO_DISPATCH."""

import tarfile
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "fixtures" / "mock_device"
NORMAL = sorted(name for path in FOLDER.iterdir() if not (name := path.name.removesuffix(".tar.gz")).endswith("_dry"))


def packed(name):
    return FOLDER / f"{name}.tar.gz"


def unpacked(name, folder):
    """The report's files, directly in `folder`."""
    with tarfile.open(packed(name)) as archive:
        files = [each.replace(name=Path(each.name).name) for each in archive if each.isfile()]
        archive.extractall(folder, files, filter="data")
    return folder
