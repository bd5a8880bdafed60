"""What one of our own queries names, as DuckDB's parser sees it."""

import functools
from collections.abc import Iterator

import duckdb
import orjson

from ttviz_core.engine import resources


@functools.lru_cache(maxsize=1024)
def parameters(sql: str) -> frozenset[str]:
    with resources.spare_database() as parser:
        (statement,) = parser.extract_statements(sql)
    return frozenset(statement.named_parameters)


def tables(sql: str) -> set[str]:
    """The tables, views and common table expressions that a SELECT reads."""
    with resources.spare_database() as parser:
        ((serialised,),) = parser.execute("SELECT json_serialize_sql(?, skip_empty := true)", [sql]).fetchall()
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
