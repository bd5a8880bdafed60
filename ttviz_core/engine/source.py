"""The files of one report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ttviz_core.engine import cache

Kind = Literal["memory", "perf", "npe", "cluster"]
KIND_LABELS: dict[Kind, str] = {
    "memory": "Memory report",
    "perf": "Performance report",
    "npe": "NoC timeline",
    "cluster": "Cluster descriptor",
}


@dataclass(frozen=True)
class Source:
    """`files` pairs each path with its role, such as `db`, `ops` or `config`. The main file comes first."""

    kind: Kind
    name: str
    files: tuple[tuple[str, Path], ...]

    @property
    def main(self) -> Path:
        return self.files[0][1]

    def paths(self, role: str | None = None) -> list[Path]:
        return [path for own_role, path in self.files if role in (None, own_role)]

    def fingerprint(self) -> str:
        return cache.fingerprint(self.paths())

    def size_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.paths() if path.exists())
