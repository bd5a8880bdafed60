"""Runs a user's SQL in a throwaway database that can read one run's tables and nothing else."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import duckdb

from ttviz_core import settings
from ttviz_core.engine.database import Database, connect
from ttviz_core.engine.options import TraceOptions
from ttviz_core.engine.tables import Tables
from ttviz_core.errors import QueryError
from ttviz_core.sql import catalog
from ttviz_core.sql.catalog import literal

T = TypeVar("T")

_WORD = re.compile(r"\w+")
_EXPLAIN = re.compile(r"\s*explain(\s+analy[sz]e)?\s", re.IGNORECASE)
# A query with one of these words looks at the list of views rather than at named ones.
_CATALOG_WORDS = re.compile(r"show|describe|information_schema|duckdb_\w+|pragma_\w+|pg_\w+|sqlite_\w+|query_table")
# Functions that a SELECT may call, yet which change settings, reveal them, or run SQL built from text.
_FORBIDDEN_FUNCTIONS = re.compile(
    r"query|json_execute_serialized_sql|(en|dis)able_\w+|\w*checkpoint|truncate_\w+|write_\w+|current_setting|getenv"
    r"|duckdb_(settings|extensions|secrets|temporary_files|external_file_cache)|which_secret"
)
_READ_ONLY = "Only one read-only statement can be run. Start it with SELECT, WITH, FROM, PIVOT, DESCRIBE or SUMMARIZE."
_NO_ACCESS = "A query can read only this run's views: no other files, extensions or settings."


@dataclass(frozen=True, kw_only=True)
class Limits:
    """None means no limit."""

    seconds: float | None = None
    rows: int | None = None

    @staticmethod
    def configured() -> "Limits":
        return Limits(seconds=settings.sql_seconds(), rows=settings.sql_rows())

    def cut_message(self) -> str:
        return (
            f"Only the first {self.rows:,} rows are shown. Aggregate, add a LIMIT, or raise the limit (TTVIZ_SQL_ROWS)."
        )


def fetch_rows(result: duckdb.DuckDBPyRelation) -> tuple[list[str], list[tuple[object, ...]]]:
    """Column names, made unique, and rows."""
    names = [name if name not in result.columns[:i] else f"{name}_{i}" for i, name in enumerate(result.columns)]
    return names, result.fetchall()


def execute(database: Database, sql: str, limits: Limits, fetch: Callable[[duckdb.DuckDBPyRelation], T]) -> T:
    """`fetch` gets up to one row more than the limit, so that the caller can tell that rows were cut."""
    memory_mb = settings.sql_memory_mb()

    def attempt() -> T:
        with connect(memory_limit=f"{memory_mb}MiB", max_temp_directory_size=f"{2 * memory_mb}MiB") as connection:
            statement = _check(connection, sql)
            _prepare(connection, database, statement)
            timer = threading.Timer(limits.seconds or 0, connection.interrupt)
            if limits.seconds:
                timer.start()
            try:
                result = connection.sql(statement)
                is_cut = limits.rows is not None and not _EXPLAIN.match(statement)
                return fetch(result.limit(limits.rows + 1) if is_cut and limits.rows else result)
            except (duckdb.InterruptException, duckdb.OutOfMemoryException, duckdb.PermissionException) as error:
                raise _over_limit(error, limits, memory_mb) from error
            except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException) as error:
                raise _invalid(error) from error
            finally:
                timer.cancel()

    try:
        return database.healing(attempt)
    except duckdb.Error as error:
        raise _invalid(error) from error


def _over_limit(error: duckdb.Error, limits: Limits, memory_mb: int) -> QueryError:
    if isinstance(error, duckdb.InterruptException):
        return QueryError(f"The query was stopped after {limits.seconds or 0:g} s. Filter earlier, or join fewer rows.")
    if isinstance(error, duckdb.OutOfMemoryException):
        return QueryError(f"The query needs more than {memory_mb:,} MiB of memory. Filter or aggregate earlier.")
    return QueryError(_NO_ACCESS)


def _invalid(error: duckdb.Error) -> QueryError:
    text = " ".join(str(error).split("\nLINE ")[0].split())
    if "extension" in text.lower() and "install" in text.lower():
        return QueryError(_NO_ACCESS)
    if missing := re.search(r"Table with name (\S+) does not exist", text):
        views = ", ".join(sorted(view.name for view in catalog.public_views()))
        return QueryError(f"There is no view named {missing[1]}. The views are: {views}.")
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
    text = statement.query.strip().rstrip(";")
    if statement.type == duckdb.StatementType.EXPLAIN and (prefix := _EXPLAIN.match(text)):
        _check(connection, text[prefix.end() :])
    elif statement.type != duckdb.StatementType.SELECT and not _is_pivot(connection, statement.type, text):
        raise QueryError(_READ_ONLY)
    if any(_FORBIDDEN_FUNCTIONS.fullmatch(name) for name in _called_functions(text)):
        raise QueryError(_NO_ACCESS)
    return text


def _is_pivot(connection: duckdb.DuckDBPyConnection, kind: duckdb.StatementType, text: str) -> bool:
    """A PIVOT parses as several statements. Unlike a write that contains one, it is valid as a subquery."""
    try:
        return kind == duckdb.StatementType.MULTI and len(connection.extract_statements(f"FROM (\n{text}\n)")) == 1
    except duckdb.ParserException:
        return False


def _called_functions(text: str) -> list[str]:
    encoded = text.encode()  # Token offsets count bytes.
    starts = [start for start, kind in duckdb.tokenize(text) if kind != duckdb.token_type.comment]
    tokens = [
        encoded[start:end].decode(errors="replace") for start, end in zip(starts, [*starts[1:], None], strict=False)
    ]
    pairs = zip(tokens, tokens[1:], strict=False)
    return [word[0].lower() for name, after in pairs if after.startswith("(") and (word := _WORD.search(name))]


def _prepare(connection: duckdb.DuckDBPyConnection, database: Database, statement: str) -> None:
    words = set(_WORD.findall(statement.lower()))
    public = [view.name for view in catalog.public_views()]
    named = [name for name in public if name in words]
    lists_views = any(_CATALOG_WORDS.fullmatch(word) for word in words)
    ordered = database.convert(public if lists_views and not named else named)
    for name in ordered:
        connection.execute(database.tables.definition(name))
    if lists_views:
        _add_descriptions(connection, [name for name in ordered if name in public])
    paths = ", ".join(literal(path) for name in ordered if (path := database.tables.path(name)))
    connection.execute(
        f"SET allowed_paths = [{paths}]; SET enable_external_access = false; SET lock_configuration = true"
    )


def _add_descriptions(connection: duckdb.DuckDBPyConnection, views: list[str]) -> None:
    for view in views:
        connection.execute(f"COMMENT ON VIEW {view} IS {literal(catalog.relations()[view].description)}")
        for column in connection.table(view).columns:
            text = catalog.describe_column(column, view) or ""
            connection.execute(f'COMMENT ON COLUMN {view}."{column}" IS {literal(text)}')


def view_columns(view: str) -> list[tuple[str, str]]:
    """Names and types, found without converting any report."""
    tables = Tables([], TraceOptions())
    with connect() as connection:
        for name in tables.in_order([view]):
            connection.execute(tables.definition(name))
        relation = connection.table(view)
        return [(name, str(kind)) for name, kind in zip(relation.columns, relation.types, strict=True)]
