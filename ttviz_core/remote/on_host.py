"""The program that `in_place` sends to a host's own python3. It reads one report, and writes only to stdout.

It must run on Python 3.6 with nothing but the standard library, so its annotations are quoted.
"""

import csv
import gzip
import json
import math
import os
import re
import resource
import signal
import sqlite3
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

_ROWS_AT_ONCE = 200_000
_MAX_ANSWER_BYTES = 32 << 20
_MAX_ERRORS = 20
_MAX_OP_CODES = 20
# Actions of SQLite's authorizer: READ, SELECT, FUNCTION and RECURSIVE.
_READING = (20, 21, 31, 33)
_DURATION = '"DEVICE KERNEL DURATION [ns]"'


class Refusal(Exception):
    """Carries a word that `in_place` turns into a sentence."""


class Heartbeat:
    """Shows that work goes on. Once nobody listens, the write fails, and that ends the work."""

    def __init__(self, seconds: "float | None") -> None:
        self._next = time.monotonic()
        self._deadline = self._next + (seconds or math.inf)

    def is_late(self) -> bool:
        now = time.monotonic()
        if now >= self._next:
            self._next = now + 0.5
            os.write(1, b"\n")
        return now > self._deadline


def open_database(path: str) -> sqlite3.Connection:
    # Even a read-only connection creates files beside a WAL database, unless it is declared immutable.
    return sqlite3.connect("file:" + quote(path) + "?immutable=1", uri=True)


def load_trace(path: str, heartbeat: Heartbeat) -> sqlite3.Connection:
    """The ops CSV as the table `ops`, in memory. NUMERIC columns turn what looks like a number into one."""
    database = sqlite3.connect(":memory:")
    csv.field_size_limit(1 << 30)
    opener: Any = gzip.open if path.endswith(".gz") else open
    with opener(path.encode(), "rt", encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.reader(line.replace("\0", "") for line in file)
        header = [name.strip() for name in next(reader, [])]
        if "OP CODE" not in header:
            raise Refusal("not a trace")
        columns = ['"' + name.replace('"', '""') + '"' for name in header]
        distinct = {column.lower(): column for column in columns}.values()
        database.execute(f"CREATE TABLE ops ({' NUMERIC, '.join(distinct)} NUMERIC)")
        insert = f"INSERT INTO ops ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        for row in filter(None, reader):
            if heartbeat.is_late():
                raise Refusal("time")
            database.execute(insert, ([cell.strip() or None for cell in row] + [None] * len(header))[: len(header)])
    database.commit()
    return database


def tables(database: sqlite3.Connection) -> "dict[str, list[str]]":
    names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY 1")]
    return {
        name: [row[1] for row in database.execute('PRAGMA table_info("' + name.replace('"', '""') + '")')]
        for name in names
    }


def records(database: sqlite3.Connection, query: str, *values: object) -> "list[dict[str, Any]]":
    cursor = database.execute(query, values)
    return [{column[0]: cell(row[i]) for i, column in enumerate(cursor.description)} for row in cursor]


def cell(value: object) -> object:
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def summarise_memory(database: sqlite3.Connection, memories: "list[str]") -> "dict[str, Any]":
    schema = tables(database)
    if "operations" not in schema:
        raise Refusal("not a report")

    def column(table: str, name: str, otherwise: str = "NULL") -> str:
        return f"coalesce({name}, {otherwise})" if name in schema.get(table, ()) else otherwise

    peaks = []
    owner = f"{column('buffers', 'rank', '0')}, {column('buffers', 'device_id', '0')}"
    for (rank, device, memory), (size, operation) in sorted(
        peaks_between_operations(database, owner, memories).items()
    ):
        query = f"SELECT name FROM operations WHERE operation_id = ? AND {column('operations', 'rank', '0')} = ?"
        (name,) = database.execute(query, (operation, rank)).fetchone() or (None,)
        where = {"rank": rank, "device_id": device, "memory": memory}
        peaks.append(dict(where, bytes_per_bank=size, operation_id=operation, name=cell(name)))
    errors, error_count = [], 0
    if "errors" in schema:
        shown = (
            f"{column('errors', 'rank', '0')} AS rank, {column('errors', 'operation_id')} AS operation_id, "
            f"{column('errors', 'operation_name')} AS name, "
            f"substr({column('errors', 'error_message')}, 1, 2000) AS message"
        )
        errors = records(database, f"SELECT {shown} FROM errors LIMIT ?", _MAX_ERRORS)
        error_count = database.execute("SELECT count(*) FROM errors").fetchone()[0]
    count = database.execute("SELECT count(*) FROM operations").fetchone()[0]
    return {"operations": count, "peaks": peaks, "error_count": error_count, "errors": errors, "tables": schema}


def peaks_between_operations(database: sqlite3.Connection, owner: str, memories: "list[str]") -> "dict[tuple, tuple]":
    """The most bytes per bank, and the first operation that reaches them, by rank, device and memory.

    `buffers` reaches 100 million rows, so it is summed a slice at a time: one sort would fill the host's memory.
    """
    totals: dict = {}
    if "buffers" not in tables(database):
        return totals
    last = database.execute("SELECT coalesce(max(rowid), 0) FROM buffers").fetchone()[0]
    start = 0
    while start <= last:
        # A slice ends between operations, so that a buffer listed twice for one of them counts once.
        end = database.execute(
            "SELECT rowid FROM buffers WHERE rowid > ?1 AND operation_id IS NOT "
            "(SELECT operation_id FROM buffers WHERE rowid >= ?1 LIMIT 1) LIMIT 1",
            (start + _ROWS_AT_ONCE,),
        ).fetchone() or (last + 1,)
        query = f"""
            WITH slice (rank, device, kind, operation, address, size) AS (
                SELECT DISTINCT {owner}, buffer_type, operation_id, address, max_size_per_bank FROM buffers
                WHERE rowid >= ? AND rowid < ? AND operation_id IS NOT NULL
            )
            SELECT CAST(rank AS INTEGER), CAST(device AS INTEGER), kind, CAST(operation AS INTEGER), total(size)
            FROM slice GROUP BY 1, 2, 3, 4"""
        for rank, device, kind, operation, size in database.execute(query, (start, end[0])):
            name = re.sub(r"^BUFFERTYPE\W+", "", str(kind or 0).upper())
            memory = memories[int(name)] if name.isdecimal() and int(name) < len(memories) else name
            totals[rank, device, memory, operation] = totals.get((rank, device, memory, operation), 0) + int(size)
        start = end[0]
    peaks: dict = {}
    for key, size in sorted(totals.items()):
        if size > peaks.get(key[:3], (-1,))[0]:
            peaks[key[:3]] = (size, key[3])
    return peaks


def summarise_trace(database: sqlite3.Connection) -> "dict[str, Any]":
    """Adds up every row's kernel duration. That is not device time, which merges chips and covers one pass."""
    schema = tables(database)
    names = [name.lower() for name in schema["ops"]]
    duration = _DURATION if _DURATION[1:-1].lower() in names else "NULL"
    summed = f"sum(CASE WHEN typeof({duration}) != 'text' THEN {duration} / 1e3 END) AS summed_kernel_us"
    ops = "ops WHERE \"OP TYPE\" IS NOT 'signpost'" if "op type" in names else "ops"
    devices = 'count(DISTINCT "DEVICE ID")' if "device id" in names else "NULL"
    (whole,) = records(database, f"SELECT count(*) AS operations, {devices} AS devices, {summed} FROM {ops}")
    by_code = f'SELECT "OP CODE" AS op_code, count(*) AS ops, {summed} FROM {ops} GROUP BY 1 ORDER BY 3 DESC LIMIT ?'
    return dict(whole, op_codes=records(database, by_code, _MAX_OP_CODES), tables=schema)


def run_query(database: sqlite3.Connection, query: str, most_rows: int) -> "dict[str, Any]":
    refused = []

    def authorize(action: int, _table: "str | None", name: "str | None", *_: object) -> int:
        if action in _READING and not (action == 31 and name in ("load_extension", "fts3_tokenizer")):
            return sqlite3.SQLITE_OK
        refused.append(action)
        return sqlite3.SQLITE_DENY

    # The first use of these declares a table, which the authorizer would take for a write.
    with suppress(sqlite3.OperationalError):
        database.execute("SELECT 1 FROM json_each('[]'), json_tree('[]')").fetchall()
    # VACUUM INTO, which writes a file, has no action of its own; it is stopped by the ATTACH that it runs.
    database.set_authorizer(authorize)
    try:
        cursor = database.execute(query)
    except (sqlite3.Error, sqlite3.Warning) as error:
        if refused or "one statement" in str(error):
            raise Refusal("not read-only") from error
        raise
    if cursor.description is None:
        raise Refusal("not read-only")
    rows: list = []
    size, is_cut = 0, False
    for row in cursor:
        values = [cell(value) for value in row]
        size += len(json.dumps(values))
        is_cut = len(rows) == most_rows or size > _MAX_ANSWER_BYTES
        if is_cut:
            break
        rows.append(values)
    return {"columns": [column[0] for column in cursor.description], "rows": rows, "is_cut": is_cut}


def answer(request: "dict[str, Any]") -> "dict[str, Any]":
    heartbeat = Heartbeat(request["seconds"])
    is_memory = request["kind"] == "memory"
    try:
        if is_memory:
            Path(os.fsdecode(request["path"].encode())).open("rb").close()  # SQLite would not say why it cannot.
        database = open_database(request["path"]) if is_memory else load_trace(request["path"], heartbeat)
        database.text_factory = lambda data: data.decode(errors="replace")
        database.execute("PRAGMA temp_store = MEMORY")
        database.execute("PRAGMA query_only = ON")
        database.set_progress_handler(heartbeat.is_late, 20_000)
        if request["query"] is not None:
            return run_query(database, request["query"], request["rows"])
        return summarise_memory(database, request["memories"]) if is_memory else summarise_trace(database)
    except Refusal as refusal:
        return {"failure": str(refusal)}
    except MemoryError:
        return {"failure": "memory"}
    except (sqlite3.Error, csv.Error, OSError, EOFError, ValueError) as error:
        is_query = request["query"] is not None and type(error) in (sqlite3.OperationalError, sqlite3.ProgrammingError)
        failure = "time" if heartbeat.is_late() else "query" if is_query else "unreadable"
        return {"failure": failure, "detail": getattr(error, "strerror", None) or str(error)}


def main(text: str) -> None:
    request = json.loads(text)
    # The host is someone's workstation, with a model running on it.
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    ceiling = resource.getrlimit(resource.RLIMIT_DATA)[1]
    if ceiling == resource.RLIM_INFINITY or ceiling > request["memory_bytes"]:
        resource.setrlimit(resource.RLIMIT_DATA, (request["memory_bytes"], ceiling))
    if request["seconds"]:
        signal.alarm(int(request["seconds"]) + 5)  # A single long step of SQLite never calls the heartbeat.
    sys.stdout.write(json.dumps(answer(request)) + "\n")
