"""Progress of slow work, delivered to whichever front end started it.

The listener belongs to the calling thread, so visitors who share a run each see their own bar.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def is_watched() -> bool:
    return _listener.get() is not None


def report(task: str, done: float, total: float = 1) -> None:
    if listener := _listener.get():
        listener(task, min(max(done / total, 0), 1) if total else 0)
