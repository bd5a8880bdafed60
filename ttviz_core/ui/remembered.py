"""Answers that the server has given before. A click runs the whole page again, and most of it asks the same."""

import functools
import hashlib
import inspect
import io
import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from ttviz_core import Run, TraceOptions, library
from ttviz_core.basics import settings

T = TypeVar("T")

_MOST_BYTES = 192 << 20
# What keeping an answer costs beside its own bytes.
_ENTRY_BYTES = 256
# These depend on more than the run's files, or do something, or cost nothing.
_ALWAYS_ASKED = ("sql", "query", "check", "operation_preview", "close", "has", "source", "require")


class Store:
    """Drops the least recently used. Values are kept pickled, so their size is known and no page can alter them."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._bytes = 0
        self._kept: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, work_out: Callable[[], T]) -> T:
        digest = _digest(key)
        with self._lock:
            if kept := self._kept.get(digest):
                self._kept.move_to_end(digest)
        if kept:
            return pickle.loads(kept)
        value = work_out()
        self._keep(digest, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        return value

    def _keep(self, digest: bytes, pickled: bytes) -> None:
        with self._lock:
            # One huge answer must not push out all the others.
            if digest in self._kept or len(pickled) > self._most_bytes // 2:
                return
            self._kept[digest] = pickled
            self._bytes += _ENTRY_BYTES + len(pickled)
            while self._bytes > self._most_bytes:
                self._bytes -= _ENTRY_BYTES + len(self._kept.popitem(last=False)[1])


@st.cache_resource(show_spinner=False)
def store() -> Store:
    """Shared by all visitors."""
    return Store(_MOST_BYTES)


def identity(reports: list[library.Report], options: TraceOptions | None) -> tuple[str, ...]:
    """Two runs of one identity give the same answers. It changes when a file does."""
    sources = [report.source() for report in reports]
    states = (f"{source} {source.fingerprint()}" for source in sources)
    return str(settings.home()), repr(options or TraceOptions()), *states


class RememberingRun(Run):
    """Works each answer out once. Its answers outlast it, for the next run of the same identity."""

    def __init__(self, reports: list[library.Report], options: TraceOptions | None) -> None:
        self.identity = identity(reports, options)
        self.answers = store()
        super().__init__([report.source() for report in reports], options)


def _remembering(name: str) -> Callable[..., Any]:
    def ask(run: RememberingRun, *arguments: Any, **named: Any) -> Any:
        work_out = functools.partial(getattr(Run, name), run, *arguments, **named)
        # A question that is given a path reads or writes other files.
        if any(isinstance(given, Path) for given in (*arguments, *named.values())):
            return work_out()
        return run.answers.get((run, name, arguments, named), work_out)

    return ask


for _name, _question in inspect.getmembers(Run, inspect.isfunction):
    # The history is the library's, and changes while a run is open.
    if not (_name.startswith("_") or _name in _ALWAYS_ASKED or ".history." in _question.__module__):
        setattr(RememberingRun, _name, _remembering(_name))


class _KeyPickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        return (tuple, (value.identity,)) if isinstance(value, RememberingRun) else NotImplemented


def _digest(key: object) -> bytes:
    pickler = _KeyPickler(written := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    # Otherwise the bytes would depend on which equal values are one object.
    pickler.fast = True
    pickler.dump(key)
    return hashlib.sha256(written.getbuffer()).digest()
