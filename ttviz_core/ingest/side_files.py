"""The small files that lie beside a memory report's database."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.ingest import csv_file

_RANK = r"(?:_(\d+)_of_\d+)?"
_ROLES = {
    "config": re.compile(rf"config{_RANK}\.json"),
    "cluster": re.compile(rf"cluster_descriptor{_RANK}\.yaml"),
    "mesh": re.compile(rf"physical_chip_mesh_coordinate_mapping{_RANK}\.yaml"),
    "history": re.compile(r"operation_history()\.json"),
}


def find(folder: Path) -> list[tuple[str, Path]]:
    paths = sorted(folder.iterdir())
    return [(role, path) for role, pattern in _ROLES.items() for path in paths if pattern.fullmatch(path.name)]


def rank_of(role: str, path: Path) -> int:
    """Numbered files count hosts from 1."""
    match = _ROLES[role].fullmatch(path.name)
    return int(match[1]) - 1 if match and match[1] else 0


def read_json(path: Path) -> Any:
    """None when the file is unreadable: a side file never stops a report from opening."""
    try:
        return orjson.loads(csv_file.decode(path.read_bytes()))
    except (OSError, ValueError):
        return None


def read_yaml(path: Path) -> Any:
    import yaml

    try:
        # The base loader keeps scalars as text; the others read a PCI address as a base-60 number.
        return yaml.load(csv_file.decode(path.read_bytes()), Loader=yaml.BaseLoader)
    except (OSError, RecursionError, yaml.YAMLError):
        return None


def report_name(files: Iterable[tuple[str, Path]]) -> str | None:
    for role, path in files:
        config = read_json(path) if role == "config" else None
        if isinstance(config, dict) and isinstance(name := config.get("report_name"), str) and name.strip():
            return name.strip()
    return None
