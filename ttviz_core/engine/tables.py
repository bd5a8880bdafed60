"""Where each relation of one run is cached, and the statement that defines it in a database."""

import functools
from collections.abc import Iterable
from pathlib import Path

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine import cache, catalog
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.job import ROW_NUMBER
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.registry import STEP_BY_TABLE, SUPPLIED, Derivation
from ttviz_core.engine.source import Source

OPTIONS = "_options"


def needs(name: str) -> tuple[str, ...]:
    relation = catalog.relations()[name]
    if relation.form == "filled":
        return STEP_BY_TABLE[name].needs if name not in (OPTIONS, *SUPPLIED) else ()
    return relation.needs


@functools.cache
def _inputs(name: str) -> frozenset[str]:
    """The file roles that a relation derives from, and `_options` if it depends on those."""
    if isinstance(STEP_BY_TABLE.get(name), Derivation):
        return frozenset([OPTIONS, *(role for step in STEP_BY_TABLE.values() for role in step.roles)])
    if name == OPTIONS:
        return frozenset([OPTIONS])
    own = STEP_BY_TABLE[name].roles if name in STEP_BY_TABLE else ()
    return frozenset(own).union(*(_inputs(needed) for needed in needs(name)))


class Tables:
    def __init__(self, sources: Iterable[Source], options: TraceOptions) -> None:
        self.options = options
        self.source_by_role = {role: source for source in sources for role, _ in source.files}
        self._root = cache.root()
        self._fingerprints = {source: source.fingerprint() for source in set(self.source_by_role.values())}
        self._keys = {role: self._fingerprints[source] for role, source in self.source_by_role.items()}
        self._paths: dict[str, Path | None] = {}

    def require_unchanged(self, source: Source) -> None:
        """Tables are filed under the state that the files had when the run was opened."""
        if source.fingerprint() != self._fingerprints[source]:
            raise ReportError(
                f"{source.name} has been changed, moved or removed since it was opened. "
                "Open it again, once nothing is writing to it."
            )

    def path(self, name: str) -> Path | None:
        """None for what is not stored: views, macros, and tables of an absent report."""
        if name not in self._paths:
            self._paths[name] = self._locate(name)
        return self._paths[name]

    def _locate(self, name: str) -> Path | None:
        form, inputs = catalog.relations()[name].form, _inputs(name)
        keys = sorted({self._keys[role] for role in inputs if role in self._keys})
        if form in ("view", "macro") or not keys:
            return None
        if form == "filled" and not all(role in self._keys for role in STEP_BY_TABLE[name].roles):
            return None
        variant = self.options if OPTIONS in inputs and self.options != TraceOptions() else None
        return self._root / cache.digest([cache.version(), *keys, variant]) / f"{name}.parquet"

    def folders(self) -> set[Path]:
        """The folders of the cache that this run has used so far, with those that its sources were unpacked into."""
        files = [*filter(None, list(self._paths.values())), *(source.main for source in self.source_by_role.values())]
        return {self._root / file.relative_to(self._root).parts[0] for file in files if file.is_relative_to(self._root)}

    def direct_needs(self, name: str) -> tuple[str, ...]:
        """What must exist for the definition to bind. A stored table needs only its file."""
        return () if self.path(name) or catalog.relations()[name].form == "filled" else needs(name)

    def in_order(self, names: Iterable[str]) -> list[str]:
        """The relations behind `names`, each after those its definition uses."""
        ordered: dict[str, None] = {}

        def visit(name: str) -> None:
            if name not in ordered:
                for needed in self.direct_needs(name):
                    visit(needed)
                ordered[name] = None

        for name in names:
            visit(name)
        return list(ordered)

    def definition(self, name: str, supplied: Path | None = None) -> str:
        """`supplied` is the file of a table that is not the run's own."""
        relation = catalog.relations()[name]
        if relation.form == "macro":
            return f"CREATE MACRO {name}{relation.body}"
        if path := supplied or self.path(name):
            numbered = f", {ROW_NUMBER}" if relation.form == "filled" and ROW_NUMBER in relation.columns else ""
            query = f"SELECT *{numbered} FROM read_parquet({literal(catalog.pattern(path))}, hive_partitioning = false)"
        elif name == OPTIONS:
            query = self.options.as_query()
        elif relation.form == "filled":
            nulls = ", ".join(f'NULL::{kind} AS "{column}"' for column, kind in relation.columns.items())
            query = f"SELECT {nulls} WHERE false"
        elif relation.form == "cached" and not SUPPLIED.intersection(self.in_order([name])):
            # Its report is absent. As a view, it would be planned again for each use by each view above it.
            return f"CREATE OR REPLACE TABLE {name} AS {relation.body}"
        else:
            query = relation.body
        return f"CREATE OR REPLACE VIEW {name} AS {query}"
