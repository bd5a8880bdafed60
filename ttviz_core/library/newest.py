"""The newest reports that tt-metal has written on this machine. Nothing is opened, so listing them is quick."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ttviz_core.basics.kinds import Kind

# The profiler puts a named run one folder deeper.
_PATTERNS: dict[Kind, tuple[str, ...]] = {
    "memory": ("generated/ttnn/reports/*/db.sqlite",),
    "perf": (
        "generated/profiler/reports/*/ops_perf_results*.csv",
        "generated/profiler/reports/*/*/ops_perf_results*.csv",
    ),
}


@dataclass(frozen=True)
class Generated:
    """`path` is what `add_path` takes, and `name` is its folder within `reports`."""

    name: str
    kind: Kind
    path: Path
    modified: datetime
    size_bytes: int


def newest_generated(most: int = 5) -> list[Generated]:
    """The reports under `TT_METAL_HOME`, newest first. None if it is not set."""
    home = os.environ.get("TT_METAL_HOME")
    if not home:
        return []
    found = _generated(Path(home).expanduser())
    return sorted(found, key=lambda each: (each.modified, each.name), reverse=True)[:most]


def _generated(home: Path) -> Iterator[Generated]:
    for kind, patterns in _PATTERNS.items():
        for path in (path for pattern in patterns for path in home.glob(pattern)):
            with suppress(OSError):  # A run may delete its report at any time.
                status = path.stat()
                name = "/".join(path.relative_to(home).parts[3:-1])
                if status.st_size:
                    yield Generated(name, kind, path, datetime.fromtimestamp(status.st_mtime, UTC), status.st_size)
