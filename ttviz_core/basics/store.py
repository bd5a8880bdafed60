"""Values that were worked out before, within a limit on their size."""

import pickle
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# What keeping a value costs beside its own bytes.
_ENTRY_BYTES = 256


class Store:
    """Drops the least recently used. Values are kept pickled, so their size is known and no caller can alter them."""

    def __init__(self, most_bytes: int, digest: Callable[[Any], str]) -> None:
        """`digest` gives a short name to a key."""
        self._digest = digest
        self._most_bytes = most_bytes
        self._bytes = 0
        self._kept: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, work_out: Callable[[], T], keep_if: Callable[[T], bool] = lambda _: True) -> T:
        digest = self._digest(key)
        with self._lock:
            if kept := self._kept.get(digest):
                self._kept.move_to_end(digest)
        if kept:
            return pickle.loads(kept)
        value = work_out()
        if keep_if(value):
            self._keep(digest, pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        return value

    def _keep(self, digest: str, pickled: bytes) -> None:
        with self._lock:
            # One huge value must not push out all the others.
            if digest in self._kept or len(pickled) > self._most_bytes // 2:
                return
            self._kept[digest] = pickled
            self._bytes += _ENTRY_BYTES + len(pickled)
            while self._bytes > self._most_bytes:
                self._bytes -= _ENTRY_BYTES + len(self._kept.popitem(last=False)[1])
