"""How many threads and how much memory a database gets. Each thread needs buffers, so the two are set together."""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from ttviz_core.basics import settings
from ttviz_core.basics.errors import ReportError

_MIB = 1 << 20
_BASE_BYTES = 640 * _MIB
# What one thread holds while it converts a large NoC timeline, the hungriest step, with room to spare.
_BYTES_PER_THREAD = 256 * _MIB
# Each open run has threads of its own, and a server holds several runs.
_MOST_DEFAULT_THREADS = 8

_spare_lock = threading.Lock()


def wanted_threads() -> int:
    return settings.threads() or min(_machine()[0], _MOST_DEFAULT_THREADS)


def limits(memory_bytes: int | None = None) -> dict[str, str]:
    """DuckDB's settings. Memory grows with the threads. Where it is given, or short, there are fewer threads."""
    wanted, machine_bytes = wanted_threads(), _machine()[1]
    if memory_bytes is None:
        memory_bytes = min(_BASE_BYTES + wanted * _BYTES_PER_THREAD, machine_bytes)
    threads = max(1, min(wanted, memory_bytes // _BYTES_PER_THREAD))
    # Unless told, DuckDB starts four more threads for each core, to wait on files.
    return {"threads": str(threads), "async_threads": str(threads), "memory_limit": f"{memory_bytes}B"}


@contextmanager
def explaining_lack_of_memory(failure: str) -> Iterator[None]:
    """`failure` opens the message of the error."""
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise ReportError(
            f"{failure}: there was not enough memory. Close other programs and free some space in the temporary "
            "folder, or raise TTVIZ_THREADS, since each thread adds to the memory that ttviz may use."
        ) from error


@contextmanager
def spare_database() -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database for small questions to DuckDB itself. Starting one takes as long as ten queries."""
    with _spare_lock:
        yield _spare()[0]


def _machine() -> tuple[int, int]:
    """The cores and bytes that DuckDB would take. It knows the limits of containers and of Slurm jobs."""
    with _spare_lock:
        return _spare()[1]


@functools.cache
def _spare() -> tuple[duckdb.DuckDBPyConnection, tuple[int, int]]:
    query = "SELECT current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit'))"
    connection = duckdb.connect(config={"async_threads": 0, "enable_external_access": False})
    ((cores, size),) = connection.execute(query).fetchall()
    connection.execute("SET threads = 1")
    return connection, (cores, size)
