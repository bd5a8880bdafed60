"""The in-memory DuckDB database of one run. Safe to share between threads."""

import threading
import time
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Answer, Row, Table
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.basics.store import Store
from ttviz_core.engine import cache, catalog, copies, eviction, parsing, pool, resources
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.checksum import is_whole
from ttviz_core.engine.frames import fetch_frame
from ttviz_core.engine.job import Job, fetch_rows
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.registry import STEP_BY_TABLE, SUPPLIED, Derivation, Step
from ttviz_core.engine.source import Source
from ttviz_core.engine.tables import Tables, needs

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

T = TypeVar("T")
A = TypeVar("A", bound=Answer)

_TOUCH_SECONDS = 30
_REMEMBERED_BYTES = 1 << 20
_REMEMBERED_ROWS = 200


def connect(memory_bytes: int | None = None, /, **config: str) -> duckdb.DuckDBPyConnection:
    """A database that never fetches an extension and never reads Python variables as tables."""
    base = {
        "autoinstall_known_extensions": "false",
        "autoload_known_extensions": "false",
        "python_enable_replacements": "false",
        "temp_directory": str(cache.spill_folder()),
    }
    return duckdb.connect(config={**base, **resources.limits(memory_bytes), **config})


class Database:
    def __init__(
        self, sources: Iterable[Source], options: TraceOptions, supply: Callable[[], Mapping[str, Path]] = dict
    ) -> None:
        """`supply` gives the current files of the supplied tables. It is called for each query that needs them."""
        self.tables = Tables(sources, options)
        self._supply = supply
        self._slot = pool.Slot(connect)
        self._lock = threading.Lock()
        self._next_touch = 0.0
        self._parts: weakref.WeakSet[Database] = weakref.WeakSet()
        self._short_results = Store(_REMEMBERED_BYTES, cache.digest)
        self._is_closed = False

    def query(self, sql: str, **parameters: object) -> "Query":
        """One of our own queries. Values are bound as `$name`; those it does not name are ignored."""
        return Query(self, sql, parameters)

    @property
    def name(self) -> str:
        """Those of its reports. Empty without any."""
        return " and ".join(dict.fromkeys(source.name for source in self.tables.source_by_role.values()))

    def has(self, role: str) -> bool:
        return role in self.tables.source_by_role

    def part(self, source: Source) -> "Database":
        """A database of some of this one's files, which is closed with it."""
        self._require_open()
        part = Database([source], self.tables.options)
        with self._lock:
            self._parts.add(part)
        return part

    def close(self) -> None:
        self._is_closed = True
        with self._lock:
            parts = list(self._parts)
        for part in parts:
            part.close()
        self._slot.close()

    def run(self, sql: str, parameters: dict[str, object], fetch: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        return self.with_cursor(sql, parameters, lambda cursor, used: fetch(cursor.execute(sql, used)))

    def rows(self, sql: str, parameters: dict[str, object]) -> list[Row]:
        """Short results are remembered: many answers begin with the same queries, and planning one takes long."""
        self._require_open()

        def is_worth_keeping(rows: list[Row]) -> bool:
            return len(rows) <= _REMEMBERED_ROWS and SUPPLIED.isdisjoint(self.tables.in_order(catalog.references(sql)))

        return self._short_results.get(
            (sql, parameters), lambda: self.run(sql, parameters, fetch_rows), is_worth_keeping
        )

    def with_cursor(
        self,
        sql: str,
        parameters: dict[str, object],
        action: Callable[[duckdb.DuckDBPyConnection, dict[str, object]], T],
    ) -> T:
        """`action` gets a cursor that has the relations of `sql`, and the parameters that `sql` names."""
        used = {name: value for name, value in parameters.items() if name in parsing.parameters(sql)}

        def attempt() -> T:
            self._define(catalog.references(sql))
            with (
                resources.explaining_lack_of_memory(f"{self.name or 'The run'} could not be analysed"),
                self._cursor() as cursor,
            ):
                return action(cursor, used)

        return self.healing(attempt)

    def healing(self, attempt: Callable[[], T]) -> T:
        """Tries once more if a cached file turns out to be damaged, or was evicted meanwhile."""
        with self._held():
            try:
                return attempt()
            except duckdb.Error:
                self._require_open()
                if not self._drop_unreadable():
                    raise
                return attempt()

    def is_converted(self, name: str) -> bool:
        return all(is_whole(path) for needed in self.tables.in_order([name]) if (path := self.tables.path(needed)))

    def convert(self, names: Iterable[str]) -> list[str]:
        """Makes sure that the files behind these relations exist. Returns the relations to define, in order."""
        self._require_open()
        ordered = self.tables.in_order(names)
        has_grown = False
        for name in ordered:
            if (path := self.tables.path(name)) and not is_whole(path):
                with self._held():
                    self._build(name, path)
                has_grown = True
        self._keep_cache_small(has_grown=has_grown)
        return ordered

    def _keep_cache_small(self, *, has_grown: bool) -> None:
        """Marks this run's folders as in use, and lets those of others go if the cache is over its limit."""
        if has_grown or time.monotonic() > self._next_touch:
            self._next_touch = time.monotonic() + _TOUCH_SECONDS
            for folder in self.tables.folders():
                cache.touch(folder)
        if has_grown:
            eviction.evict(keep=self.tables.folders())

    def supplied(self, names: Iterable[str]) -> Mapping[str, Path]:
        """The files of the supplied tables, if these relations read any."""
        return self._supply() if SUPPLIED.intersection(self.tables.in_order(names)) else {}

    def _require_open(self) -> None:
        if self._is_closed:
            raise ReportError("This run has been closed. Ask it inside its `with` block, or open it again.")

    def _held(self) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
        """Must span both the defining of relations and their use."""
        self._require_open()
        return self._slot.held()

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        with self._held() as connection, self._lock:
            return connection.cursor()

    def _define(self, names: Iterable[str]) -> None:
        ordered = self.convert(names)
        supplied = self.supplied(ordered)
        with self._held() as connection, self._lock:
            for name in ordered:
                if name not in self._slot.defined or name in SUPPLIED:
                    connection.execute(self.tables.definition(name, supplied.get(name)))
                    self._slot.defined.add(name)

    def _build(self, name: str, path: Path) -> None:
        self._define(needs(name))
        step = STEP_BY_TABLE.get(name)
        sources = self.tables.source_by_role
        source = sources[step.roles[0]] if step and step.roles else next(iter(sources.values()))

        def fill(scratch: Path) -> None:
            with self._cursor() as cursor:
                job = Job(source, cursor, scratch)
                if isinstance(step, Derivation):
                    step.run(job, self)
                elif step:
                    self._read(step, job)
                else:
                    progress.report("Analysing", 0)
                    job.write(name, catalog.relations()[name].body)

        targets = [path.with_name(f"{table}.parquet") for table in (step.tables if step else (name,))]
        try:
            cache.ensure_published(targets, fill, failure=f"{source.name} could not be converted")
        except (duckdb.ConversionException, duckdb.OutOfRangeException) as error:
            raise ReportError(
                f"{source.main.name} holds a value that cannot be right ({first_line(error)[:160]}). Copy it again."
            ) from error

    def _read(self, step: Step, job: Job) -> None:
        """A change during the step explains any error that it met, so that is checked even then."""
        copies.restore(job.source.paths())
        self.tables.require_unchanged(job.source)
        try:
            step.run(job)
        finally:
            self.tables.require_unchanged(job.source)

    def _drop_unreadable(self) -> bool:
        found = False
        for name in catalog.relations():
            path = self.tables.path(name)
            if path and (path.exists() or name in self._slot.defined):
                try:
                    with self._cursor() as cursor:
                        cursor.execute(
                            "SELECT max(hash(t)) FROM read_parquet(?) AS t", [catalog.pattern(path)]
                        ).fetchall()
                except duckdb.Error:
                    path.unlink(missing_ok=True)
                    found = True
        return found


@dataclass(frozen=True)
class Query:
    """Runs when its result is asked for, as a DataFrame for pages or as plain rows for the CLI."""

    database: Database
    sql: str
    parameters: dict[str, object]

    def df(self) -> "pd.DataFrame":
        return self.database.run(self.sql, self.parameters, lambda cursor: cursor.df())

    def arrow(self) -> "pa.Table":
        return self.database.with_cursor(
            self.sql, self.parameters, lambda cursor, used: cursor.sql(self.sql, params=used).to_arrow_table()
        )

    def copy_to(self, path: Path, options: str) -> None:
        """Lets DuckDB write the result to a file. `options` are those of its COPY statement."""
        copy = f"COPY ({self.sql}) TO {literal(path)} ({options})"
        self.database.with_cursor(self.sql, self.parameters, lambda cursor, used: cursor.execute(copy, used))

    def rows(self) -> list[Row]:
        return self.database.rows(self.sql, self.parameters)

    def tuples(self) -> list[tuple[Any, ...]]:
        return self.database.run(self.sql, self.parameters, lambda cursor: cursor.fetchall())

    def table(self, meanings: Mapping[str, str] | None = None) -> Table:
        """`meanings` describe the columns that the query computes."""
        views = tuple(name for name in catalog.references(self.sql) if catalog.relations()[name].is_public)
        frame = self.database.with_cursor(self.sql, self.parameters, lambda own, used: fetch_frame(own, self.sql, used))
        return Table(frame, views, meanings or {})

    def records(self, kind: type[A]) -> list[A]:
        """Each row as an answer, whose fields are filled from the columns of the same names."""
        names = {own.name for own in fields(kind)}
        return [kind(**{name: value for name, value in row.items() if name in names}) for row in self.rows()]

    def record(self, kind: type[A]) -> A | None:
        return next(iter(self.records(kind)), None)

    def first(self) -> Row | None:
        return next(iter(self.rows()), None)

    def one(self) -> Row:
        """The row of a query that always has exactly one, such as an aggregate."""
        (row,) = self.rows()
        return row

    def column(self) -> list[Any]:
        return [row[0] for row in self.tuples()]

    def then(self, sql: str, **parameters: object) -> "Query":
        """A further query, in which `this` is the result of this one."""
        return Query(self.database, f"WITH this AS ({self.sql}) FROM ({sql})", self.parameters | parameters)
