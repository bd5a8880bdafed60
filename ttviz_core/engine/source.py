"""The files of one report."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import KIND_LABELS, Kind
from ttviz_core.engine import cache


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
        """Changes when any of its files does."""
        # A copy in the cache can be made again at any time. Its path already tells the state of its original.
        copies = [path for path in self.paths() if path.is_relative_to(cache.root())]
        return cache.digest([copies, cache.fingerprint(path for path in self.paths() if path not in copies)])

    def size_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.paths() if path.exists())


def one_run(sources: Iterable[Source]) -> tuple[Source, ...]:
    """The reports as a run holds them: one of each kind, with several ops CSVs as its hosts, in the order given."""
    distinct = list(dict.fromkeys(sources))
    by_kind = {kind: [source for source in distinct if source.kind == kind] for kind in KIND_LABELS}
    if len(by_kind["memory"]) > 1:
        names = units.listing([source.name for source in by_kind["memory"]])
        raise ReportError(f"A run has one memory report, but these are several: {names}. Give one of them.")
    return tuple(_joined(same) for same in by_kind.values() if same)


def _joined(sources: list[Source]) -> Source:
    files = dict.fromkeys(file for source in sources for file in source.files)
    return replace(sources[0], files=tuple(sorted(files, key=lambda file: file[0] not in ("db", "ops"))))
