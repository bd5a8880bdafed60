"""Reads the two tables that repeat every live buffer at every operation, and collapses them into spans.

They reach 100 million rows. Each batch is reduced at once to one 64-bit mask per buffer and 64 operations,
so no large sort is needed and memory follows the number of distinct buffers.
"""

from collections.abc import Iterable

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.job import Job
from ttviz_core.ingest import sqlite_file
from ttviz_core.memory.memory_db import MEMORIES, column_expression

_BUFFER = ("rank", "device_id", "buffer_type", "address", "max_size_per_bank")
_CHUNK = ("rank", "device_id", "buffer_type", "address", "bank_id", "core_x", "core_y")
_MEMORY_NAME = f"coalesce({list(MEMORIES)}[buffer_type + 1], 'TYPE_' || buffer_type) AS memory"


def convert_buffers(job: Job) -> None:
    _stage(job, "buffers", _BUFFER, _masks(_BUFFER, "batch"), task="Reading buffers")
    job.write(
        "_buffer_spans", f"SELECT *, {_MEMORY_NAME}, max_size_per_bank AS bytes_per_bank FROM ({_spans(_BUFFER)})"
    )


def convert_chunks(job: Job) -> None:
    """Per-core placement: `buffer_chunks` from schema 3.1, and one row per page before it."""
    task = "Reading per-core placement"
    key = (*_CHUNK, "chunk_address", "chunk_size", "page_size", "num_pages")
    with sqlite_file.connect(job.source.main) as connection:
        has_chunks = bool(sqlite_file.columns(connection, "buffer_chunks"))
    if has_chunks:
        _stage(job, "buffer_chunks", key, _masks(key, "batch"), task=task)
    else:
        group = f"operation_id, {', '.join(_CHUNK)}"
        per_batch = f"""
            SELECT {group}, min(page_address) AS low, max(page_address + page_size) AS high,
                max(page_size) AS page_size, count(*) AS pages
            FROM batch GROUP BY ALL"""
        _stage(job, "buffer_pages", (*_CHUNK, "page_address", "page_size"), per_batch, task=task)
        chunks = f"""(
            SELECT {group}, min(low) AS chunk_address, max(high) - min(low) AS chunk_size,
                max(page_size) AS page_size, sum(pages) AS num_pages
            FROM staged GROUP BY ALL)"""
        job.cursor.execute(f"CREATE OR REPLACE TEMP TABLE staged AS {_masks(key, chunks)}")
    job.write("_chunk_spans", f"SELECT *, {_MEMORY_NAME} FROM ({_spans(key)})")


def _stage(job: Job, table: str, columns: tuple[str, ...], reduce_batch: str, *, task: str) -> None:
    """Fills the cursor's own table `staged` with `reduce_batch` of each batch."""
    names = ("operation_id", *columns)
    with sqlite_file.connect(job.source.main) as connection:
        present = sqlite_file.columns(connection, table)
        total = sqlite_file.row_count(connection, table) if present else 0
    nothing = ", ".join(f"0::BIGINT AS {name}" for name in names)

    def fill(expressions: Iterable[str]) -> None:
        job.cursor.execute(
            f"CREATE OR REPLACE TEMP TABLE staged AS WITH batch AS (SELECT {nothing} LIMIT 0) {reduce_batch}"
        )
        selected = ", ".join(f"{expression} AS {name}" for expression, name in zip(expressions, names, strict=True))
        query = f"SELECT {selected} FROM {table}"
        for batch in sqlite_file.integer_batches(job.source.main, query, task=task, total=total) if present else ():
            job.cursor.register("batch", batch)
            job.cursor.execute(f"INSERT INTO staged {reduce_batch}")

    # Casting every value takes half as long again, so it waits until one turns out not to be an integer.
    try:
        fill(name if name in present else column_expression(name, present) for name in names)
    except ReportError:
        fill(column_expression(name, present) for name in names)


def _masks(key: tuple[str, ...], rows: str) -> str:
    return f"""
        SELECT {", ".join(f"coalesce({name}, 0) AS {name}" for name in key)},
            operation_id >> 6 AS word, bit_or(1::UBIGINT << (operation_id & 63)::UBIGINT) AS bits
        FROM {rows} WHERE operation_id IS NOT NULL GROUP BY ALL"""


def _spans(key: tuple[str, ...]) -> str:
    """Runs of consecutive operation ids, from the masks in `staged`."""
    columns = ", ".join(key)
    return f"""
        WITH words AS (SELECT {columns}, word, bit_or(bits) AS bits FROM staged GROUP BY ALL),
        pieces AS (
            SELECT {columns}, word * 64 AS low, word * 64 + 63 AS high FROM words WHERE ~bits = 0
            UNION ALL
            SELECT {columns}, word * 64 + bit, word * 64 + bit
            FROM words, range(64) AS offsets(bit) WHERE ~bits != 0 AND (bits >> bit::UBIGINT) & 1 = 1
        ),
        edges AS (
            SELECT *, coalesce(lag(high) OVER (PARTITION BY {columns} ORDER BY low) != low - 1, true) AS is_start
            FROM pieces
        )
        SELECT {columns}, min(low) AS first_operation_id, max(high) AS last_operation_id
        FROM (SELECT *, sum(is_start::INT) OVER (PARTITION BY {columns} ORDER BY low) AS run FROM edges)
        GROUP BY {columns}, run"""
