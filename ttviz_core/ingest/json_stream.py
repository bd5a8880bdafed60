"""Cuts one huge JSON object into the objects directly inside it, without parsing them.

A timeline is a few arrays of small objects. Finding their braces with NumPy is many times faster than decoding
them, and DuckDB then parses them in parallel.
"""

import re
from collections.abc import Callable, Iterator

from ttviz_core.ingest.documents import MAX_JSON_DEPTH

_CHUNK_BYTES = 1 << 20
MAX_OBJECT_BYTES = 1 << 24
_KEY = re.compile(rb'"([^"]*)"\s*:\s*\[?\s*$')
_SEPARATOR = re.compile(rb"\s*,\s*")
_ESCAPE = re.compile(rb"\\.", re.DOTALL)


class Malformed(ValueError):
    """The message completes the sentence 'The file …'."""


def members(read: Callable[[int], bytes]) -> Iterator[tuple[str, bytes]]:
    """Each object that is a value of the top object or an item of one of its arrays, on one line, with its key."""
    pending, key, depth = b"", "", 0
    while chunk := read(_CHUNK_BYTES):
        text = pending + chunk.replace(b"\n", b" ").replace(b"\r", b" ")
        done = start = 0
        for position, level in _shallow_braces(text, depth):
            is_opening = text[position] == ord("{")
            if is_opening and level == 2:
                start = position
                key = _key_before(text[done:start], key)
            elif not is_opening and level == 1:
                yield key, text[start : position + 1]
                done, depth = position + 1, 1
            elif is_opening and depth == 0 and done:
                raise Malformed("holds more than one JSON value")
            else:
                done, depth = position + 1, level
        pending = text[done:]
        if len(pending) > MAX_OBJECT_BYTES:
            raise Malformed(f"holds an entry of more than {MAX_OBJECT_BYTES >> 20} MiB")
    if depth:
        raise Malformed("is cut short: its JSON does not end")
    if pending.strip():
        raise Malformed("has text outside its JSON, or is cut short")


def _key_before(gap: bytes, current: str) -> str:
    if _SEPARATOR.fullmatch(gap):
        return current
    if match := _KEY.search(gap[-4096:]):
        return match[1].decode(errors="replace")
    raise Malformed(f"is not valid JSON near {gap[-40:].decode(errors='replace')!r}")


def _shallow_braces(text: bytes, depth: int) -> Iterator[tuple[int, int]]:
    """Positions of the braces of the top two levels, each with the depth after it. `text` starts outside any string."""
    import numpy as np

    data = np.frombuffer(_ESCAPE.sub(b"__", text) if b"\\" in text else text, np.uint8)
    braces = np.flatnonzero((data == ord("{")) | (data == ord("}")))
    quotes_before = np.searchsorted(np.flatnonzero(data == ord('"')), braces)
    braces = braces[quotes_before % 2 == 0]
    opens = data[braces] == ord("{")
    levels = depth + np.cumsum(np.where(opens, 1, -1))
    if levels.max(initial=0) > MAX_JSON_DEPTH:
        raise Malformed(f"is nested more than {MAX_JSON_DEPTH} levels deep")
    is_shallow = np.where(opens, levels <= 2, levels <= 1)
    return zip(braces[is_shallow].tolist(), levels[is_shallow].tolist(), strict=True)
