"""What one of our own queries names, as DuckDB's parser sees it."""

import functools
import threading
from collections.abc import Iterator

import duckdb
import orjson

_parsing = threading.Lock()


@functools.cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})


@functools.lru_cache(maxsize=1024)
def parameters(sql: str) -> frozenset[str]:
    with _parsing:
        (statement,) = _parser().extract_statements(sql)
    return frozenset(statement.named_parameters)


def tables(sql: str) -> set[str]:
    """The tables, views and common table expressions that a SELECT reads."""
    with _parsing:
        ((serialised,),) = _parser().execute("SELECT json_serialize_sql(?, skip_empty := true)", [sql]).fetchall()
    tree = orjson.loads(serialised)
    if tree["error"]:
        raise duckdb.ParserException(tree["error_message"])
    return set(_table_names(tree))


def _table_names(tree: object) -> Iterator[str]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += node
        elif isinstance(node, dict):
            waiting += node.values()
            if node.get("type") == "BASE_TABLE":
                yield node["table_name"]
