"""Answers that the server has given before. A click runs the whole page again, and most of it asks the same."""

import functools
import hashlib
import inspect
import io
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from ttviz_core import Run, TraceOptions, library
from ttviz_core.basics import settings
from ttviz_core.basics.store import Store

_MOST_BYTES = 192 << 20
# These depend on more than the run's files, or do something, or cost nothing.
_ALWAYS_ASKED = ("sql", "query", "check", "operation_preview", "close", "has", "source", "require")


@st.cache_resource(show_spinner=False)
def store() -> Store:
    """Shared by all visitors."""
    return Store(_MOST_BYTES, _digest)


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


def _digest(key: object) -> str:
    pickler = _KeyPickler(written := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    # Otherwise the bytes would depend on which equal values are one object.
    pickler.fast = True
    pickler.dump(key)
    return hashlib.sha256(written.getbuffer()).hexdigest()
