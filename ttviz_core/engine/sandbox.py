"""Runs a user's SQL in a throwaway database that can read one run's tables and nothing else.

A query with a time limit runs in a process of its own. DuckDB neither counts nor interrupts the making of
one huge string or list, so only ending the process enforces the limits.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import duckdb

from ttviz_core.basics import settings
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import QueryError
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.engine import catalog, query_views
from ttviz_core.engine.catalog import literal, pattern
from ttviz_core.engine.database import Database, connect

T = TypeVar("T")
# The database of one run, or those of several by their names.
Queried = Database | Mapping[str, Database]

_WORD = re.compile(r"\w+")
_UNKNOWN_COLUMN = re.compile(r'Referenced column "(.*?)" (?:was )?not found')
_EXPLAIN = re.compile(r"explain\b\s*(analy[sz]e\b|\(\s*(analy[sz]e|format)\b[\w\s,']*\))?", re.IGNORECASE)
# Functions that a SELECT may call, yet which change settings, reveal them, or run SQL built from text.
_FORBIDDEN_FUNCTIONS = re.compile(
    r"query(_table)?|json_execute_serialized_sql|(en|dis)able_\w+|\w*checkpoint|truncate_\w+|write_\w+|current_setting|getenv"
    r"|duckdb_(settings|extensions|secrets|temporary_files|external_file_cache)|which_secret"
)
_READ_ONLY = "Only one read-only statement can be run. Start it with SELECT, WITH, FROM, PIVOT, DESCRIBE or SUMMARIZE."
_NO_ACCESS = "A query can read only this run's views: no other files, extensions or settings."

_MIB = 1 << 20
# A result grows several times over as Python objects, so it gets only a share of the memory limit.
_RESULT_SHARE = 0.25
_START_UP_SECONDS = 20
_OUT_OF_TIME, _OUT_OF_MEMORY = 91, 92  # exit statuses of the query's process


@dataclass(frozen=True, kw_only=True)
class Limits:
    """None means no limit."""

    seconds: float | None = None
    rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class _Task:
    """Plain values, so that it can be handed to another process."""

    definitions: list[str]
    paths: list[str]
    statement: str
    seconds: float | None
    rows: int | None
    memory_mb: int

    def connect(self, **config: str) -> duckdb.DuckDBPyConnection:
        size = self.memory_mb
        return connect(size * _MIB, max_temp_directory_size=f"{2 * size}MiB", **config)

    def lock_in(self, connection: duckdb.DuckDBPyConnection) -> None:
        for definition in self.definitions:
            connection.execute(definition)
        paths = ", ".join(literal(form) for path in self.paths for form in (path, pattern(path)))
        connection.execute(
            f"SET allowed_paths = [{paths}]; SET enable_external_access = false; SET lock_configuration = true"
        )

    def result(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyRelation:
        result = connection.sql(self.statement)
        return result if self.rows is None else result.limit(self.rows + 1)


def fetch_rows(result: duckdb.DuckDBPyRelation) -> tuple[list[str], list[tuple[object, ...]]]:
    """Column names, made unique, and rows."""
    result = result.select("*")
    # Python's form of a time with a zone needs pytz, which is not a dependency.
    columns = (
        f"#{number}::VARCHAR" if "TIMESTAMP WITH TIME ZONE" in str(kind) else f"#{number}"
        for number, kind in enumerate(result.types, 1)
    )
    try:
        return result.columns, result.select(", ".join(columns)).fetchall()
    except OverflowError as error:
        raise QueryError("An interval in the result is too long to be read. Cast it to text with ::VARCHAR.") from error


def execute_limited(queried: Queried, sql: str) -> QueryResult:
    """Within the limits that the settings give."""
    most = settings.sql_rows()
    columns, rows = execute(queried, sql, Limits(seconds=settings.sql_seconds(), rows=most), fetch_rows)
    if len(rows) <= most:
        return QueryResult(columns, rows, None)
    remedy = "Aggregate, add a LIMIT, or raise the limit (TTVIZ_SQL_ROWS)."
    cut = Doubt("rows_cut", "Rows were left out", f"Only the first {most:,} rows are shown.", remedy)
    return QueryResult(columns, rows[:most], cut)


def execute(queried: Queried, sql: str, limits: Limits, fetch: Callable[[duckdb.DuckDBPyRelation], T]) -> T:
    """`fetch` gets up to one row more than the limit, so that the caller can tell that rows were cut."""
    memory_mb = settings.sql_memory_mb()

    def attempt(statement: str, views: query_views.Views) -> T:
        task = _Task(**views._asdict(), statement=statement, memory_mb=memory_mb, **asdict(limits))
        try:
            if limits.seconds:
                return _run_apart(task, fetch)
            with task.connect() as connection:
                task.lock_in(connection)
                return fetch(task.result(connection))
        except duckdb.OutOfMemoryException as error:
            raise _out_of_memory(task) from error
        except duckdb.PermissionException as error:
            raise QueryError(_NO_ACCESS) from error
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
            raise _invalid(error, sql) from error

    try:
        with connect(enable_external_access="false") as connection:
            statement = _check(connection, sql)
        if isinstance(queried, Database):
            return queried.healing(lambda: attempt(statement, query_views.of_run(queried, statement)))
        return attempt(statement, query_views.of_runs(queried, statement))
    except duckdb.Error as error:
        raise _invalid(error, sql) from error


def _run_apart(task: _Task, fetch: Callable[[duckdb.DuckDBPyRelation], T]) -> T:
    with tempfile.TemporaryDirectory(prefix="ttviz-query-") as folder:
        answer = Path(folder, "answer.duckdb")
        try:
            process = subprocess.run(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()", answer],
                input=json.dumps(asdict(task)).encode(),
                capture_output=True,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
                timeout=(task.seconds or 0) + _START_UP_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise _out_of_time(task) from error
        if process.returncode in (_OUT_OF_TIME, _OUT_OF_MEMORY):
            raise _out_of_time(task) if process.returncode == _OUT_OF_TIME else _out_of_memory(task)
        if process.returncode:
            last_words = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise QueryError(f"The query crashed ({last_words or process.returncode}). Try a simpler one.")
        if process.stdout:
            kind, message = json.loads(process.stdout)
            raise getattr(duckdb, kind, duckdb.Error)(message)
        with connect() as connection:
            connection.execute(f"ATTACH {literal(answer)} AS answer (READ_ONLY)")
            return fetch(connection.sql("FROM answer.result"))


def _serve() -> None:
    """The query's own process. It stores the result in the database named by its argument, or prints the error."""
    task, answer = _Task(**json.load(sys.stdin)), Path(sys.argv[1])
    try:
        with task.connect(temp_directory=str(answer.with_name("spill"))) as connection:
            connection.execute("SET enable_progress_bar = false")
            connection.execute(f"ATTACH {literal(answer)} AS answer (STORAGE_VERSION 'latest')")
            task.lock_in(connection)
            threading.Thread(target=_watch, args=(task, _resident_bytes()), daemon=True).start()
            task.result(connection).create("answer.main.result")
            ((size,),) = connection.execute(
                "SELECT list_sum([*COLUMNS(*)]) FROM (SELECT sum(strlen(COLUMNS(*)::VARCHAR)) FROM answer.result)"
            ).fetchall()
            if (size or 0) > _RESULT_SHARE * task.memory_mb * _MIB:
                sys.exit(_OUT_OF_MEMORY)
    except duckdb.TransactionException:
        sys.exit(_OUT_OF_MEMORY)  # The only transaction stores the result, and it found no room.
    except duckdb.Error as error:
        json.dump([type(error).__name__, str(error)], sys.stdout)


def _watch(task: _Task, resident_at_start: int) -> None:
    deadline = time.monotonic() + (task.seconds or 0)
    # Leaves room for DuckDB to reach its own limit and spill to disk.
    most = resident_at_start + (1.25 * task.memory_mb + 64) * _MIB
    while time.monotonic() < deadline:
        if _resident_bytes() > most:
            os._exit(_OUT_OF_MEMORY)
        time.sleep(0.01)
    os._exit(_OUT_OF_TIME)


def _resident_bytes() -> int:
    """0 where the system does not say."""
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    except OSError:
        return 0


def _out_of_time(task: _Task) -> QueryError:
    return QueryError(
        f"The query was stopped after {task.seconds:g} s (TTVIZ_SQL_SECONDS). Filter earlier, or join fewer rows."
    )


def _out_of_memory(task: _Task) -> QueryError:
    return QueryError(
        f"The query or its result needs more than {task.memory_mb:,} MiB of memory (TTVIZ_SQL_MEMORY_MB). "
        "Filter or aggregate earlier."
    )


def _invalid(error: duckdb.Error, sql: str) -> QueryError:
    text = " ".join(str(error).split("\nLINE ")[0].split())
    if "extension" in text.lower() and "install" in text.lower():
        return QueryError(_NO_ACCESS)
    if missing := re.search(r"Table with name (\S+) does not exist", text):
        views = ", ".join(sorted(view.name for view in catalog.public_views()))
        return QueryError(f"There is no view named {missing[1]}. The views are: {views}.")
    if (unknown := _UNKNOWN_COLUMN.search(text)) and f'"{unknown[1]}"' in sql:
        similar = text.partition("Candidate bindings: ")[2].replace('"', "")
        return QueryError(
            f"There is no column named {unknown[1]}. In SQL, double quotes name a column. "
            f"For text, use single quotes: {literal(unknown[1])}."
            + (f" Similar columns: {similar}." if similar else "")
        )
    return QueryError(text)


def _check(connection: duckdb.DuckDBPyConnection, sql: str) -> str:
    """The one statement in `sql`, if it only reads."""
    try:
        statements = connection.extract_statements(sql)
    except duckdb.PermissionException as error:
        raise QueryError(_READ_ONLY) from error
    if len(statements) != 1:
        raise QueryError(_READ_ONLY if statements else "The query is empty. Try: SELECT * FROM operations")
    (statement,) = statements
    text = _trimmed(statement.query)
    if statement.type == duckdb.StatementType.EXPLAIN and (prefix := _EXPLAIN.match(text)):
        _check(connection, text[prefix.end() :])
    elif statement.type != duckdb.StatementType.SELECT and not _is_pivot(connection, statement.type, text):
        raise QueryError(_READ_ONLY)
    if "pg_settings" in text.lower() or any(map(_FORBIDDEN_FUNCTIONS.fullmatch, _called_functions(text))):
        raise QueryError(_NO_ACCESS)
    return text


def _is_pivot(connection: duckdb.DuckDBPyConnection, kind: duckdb.StatementType, text: str) -> bool:
    """A PIVOT parses as several statements. Unlike a write that contains one, it is valid as a subquery."""
    try:
        return kind == duckdb.StatementType.MULTI and len(connection.extract_statements(f"FROM (\n{text}\n)")) == 1
    except duckdb.ParserException:
        return False


def _tokens(text: str) -> list[str]:
    """Each with the space and comments that follow it."""
    encoded = text.encode()  # Token offsets count bytes.
    starts = [start for start, kind in duckdb.tokenize(text) if kind != duckdb.token_type.comment]
    return [
        encoded[start:end].decode(errors="replace") for start, end in zip(starts, [*starts[1:], None], strict=False)
    ]


def _trimmed(statement: str) -> str:
    """Without leading comments or the closing semicolon, so that it can stand as a subquery."""
    return "".join(token for token in _tokens(statement) if not token.startswith(";")) + "\n"


def _called_functions(text: str) -> list[str]:
    pairs = pairwise(_tokens(text))
    return [word[0].lower() for name, after in pairs if after.startswith("(") and (word := _WORD.search(name))]
