"""The small files that lie beside a memory report's database."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ttviz_core.ingest import documents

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


def is_one(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in _ROLES.values())


def is_mesh_mapping(name: str) -> bool:
    return bool(_ROLES["mesh"].fullmatch(name))


def rank_of(role: str, path: Path) -> int:
    """Numbered files count hosts from 1."""
    match = _ROLES[role].fullmatch(path.name)
    return int(match[1]) - 1 if match and match[1] else 0


def numbering(name: str) -> tuple[int, int] | None:
    """The rank and the number of hosts that a file name states."""
    match = re.search(r"_(\d{1,6})_of_(\d{1,6})\.\w+$", name)
    return (int(match[1]) - 1, int(match[2])) if match and 1 <= int(match[1]) <= int(match[2]) else None


def latest_run(paths: Iterable[Path]) -> tuple[dict[int, Path], int]:
    """Folders get reused. Returns the files of the newest complete run by rank, and how many hosts it had."""
    runs: dict[tuple[bool, int], dict[int, Path]] = {}
    for path in paths:
        numbers = numbering(path.name)
        rank, hosts = numbers or (0, 1)
        runs.setdefault((numbers is not None, hosts), {}).setdefault(rank, path)

    def merit(key: tuple[bool, int]) -> tuple[bool, float, bool]:
        is_numbered, hosts = key
        return len(runs[key]) == hosts, max(path.stat().st_mtime for path in runs[key].values()), is_numbered

    best = max(runs, key=merit)
    return dict(sorted(runs[best].items())), best[1]


def read(path: Path, expected: type, notes: list[str]) -> Any:
    """A side file never stops a report from opening: one that is unusable reads as empty, and adds to `notes`."""
    try:
        if path.suffix == ".json":
            content = documents.read_json(path)
        else:
            content = documents.parse_yaml(documents.read_text(path, documents.MAX_YAML_BYTES))
        if not isinstance(content, expected):
            raise ValueError(f"it does not hold {'a list' if expected is list else 'names with values'}")
    except ValueError as error:
        notes.append(f"{path.name} was left out: {error}.")
        return expected()
    return content


def report_name(files: Iterable[tuple[str, Path]]) -> str | None:
    for role, path in files:
        config = read(path, dict, []) if role == "config" else {}
        if isinstance(name := config.get("report_name"), str) and name.strip():
            return name.strip()
    return None
