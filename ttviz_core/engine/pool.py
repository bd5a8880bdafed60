"""Bounds the threads and memory of a process, however many runs something still refers to.

A database holds only views of cached files, so an idle one can be shut down and started again when it is next asked.
"""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb

MOST_RUNNING = 8

_lock = threading.RLock()
# Least recently used first.
_running: "weakref.WeakKeyDictionary[Slot, None]" = weakref.WeakKeyDictionary()


class Slot:
    """One database, started on demand. `defined` names the relations that it has been given since."""

    def __init__(self, connect: Callable[[], duckdb.DuckDBPyConnection]) -> None:
        self.defined: set[str] = set()
        self._connect = connect
        self._connection: duckdb.DuckDBPyConnection | None = None
        self.users = 0

    @contextmanager
    def held(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """The database is not shut down for another's sake until this ends."""
        with _lock:
            connection = self._connection = self._connection or self._connect()
            self.users += 1
            _running.pop(self, None)
            _running[self] = None
            for oldest in list(_running)[:-MOST_RUNNING]:
                if not oldest.users:
                    oldest.close()
        try:
            yield connection
        finally:
            with _lock:
                self.users -= 1

    def close(self) -> None:
        with _lock:
            _running.pop(self, None)
            if self._connection:
                self._connection.close()
            self._connection = None
            self.defined.clear()
