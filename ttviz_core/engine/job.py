"""What a conversion step works with: a cursor, its report, and ways to fill its tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

import duckdb
import orjson

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Row
from ttviz_core.engine import catalog
from ttviz_core.engine.catalog import literal
from ttviz_core.engine.source import Source

# Parquet supplies this column, so rows are numbered without giving up parallel reading.
ROW_NUMBER = "file_row_number"
# Rows of traces and graphs are wide; small row groups keep the writer's buffers small.
ROW_GROUP_ROWS = 16_384


def fetch_rows(cursor: duckdb.DuckDBPyConnection) -> list[Row]:
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]


@dataclass(frozen=True)
class Job:
    source: Source
    cursor: duckdb.DuckDBPyConnection
    scratch: Path

    def rows(self, sql: str, **parameters: object) -> list[Row]:
        return fetch_rows(self.cursor.execute(sql, parameters))

    def columns(self, sql: str) -> list[tuple[Any, ...]]:
        """The result by column, which spares a long one an object for each row."""
        rows = self.cursor.execute(sql).fetchall()
        return [tuple(map(itemgetter(index), rows)) for index in range(len(self.cursor.description))]

    def path(self, table: str) -> Path:
        return self.scratch / f"{table}.parquet"

    def pattern(self, table: str) -> str:
        """For reading back a table that this job has written."""
        return catalog.pattern(self.path(table))

    def write(self, table: str, query: str, *, task: str = "Analysing") -> None:
        """Fills `table` from a query. Declared columns are taken by name and cast."""
        relation = catalog.relations()[table]
        if relation.form == "filled":
            casts = (f'"{name}"::{kind} AS "{name}"' for name, kind in relation.columns.items() if name != ROW_NUMBER)
            query = f"SELECT {', '.join(casts)} FROM ({query})"
        options = f"FORMAT parquet, ROW_GROUP_SIZE {ROW_GROUP_ROWS}, WRITE_BLOOM_FILTER false"
        copy = f"COPY ({query}) TO {literal(self.path(table))} ({options})"
        if progress.is_watched():
            self._execute_watched(copy, task)
        else:
            self.cursor.execute(copy)

    def write_rows(self, table: str, rows: Iterable[Mapping[str, object]]) -> None:
        with self.appending(table) as append:
            for row in rows:
                append(row)

    @contextmanager
    def appending(self, table: str) -> Iterator[Callable[[Mapping[str, object]], object]]:
        """Fills `table` row by row through a file, so memory stays flat. Missing keys become NULL."""
        lines = self.scratch / f"{table}.ndjson"
        with lines.open("wb") as file:
            yield lambda row: file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))
        columns = ", ".join(f"'{name}': {literal(kind)}" for name, kind in catalog.relations()[table].columns.items())
        self.write(
            table,
            f"FROM read_json({literal(catalog.pattern(lines))}, format = 'newline_delimited', columns = {{{columns}}})",
        )
        lines.unlink()

    def _execute_watched(self, statement: str, task: str) -> None:
        from concurrent.futures import ThreadPoolExecutor, wait

        self.cursor.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self.cursor.execute, statement)
            try:
                while not wait([running], timeout=0.2).done:
                    progress.report(task, self.cursor.query_progress(), 100)
            except BaseException:
                self.cursor.interrupt()
                raise
            running.result()
