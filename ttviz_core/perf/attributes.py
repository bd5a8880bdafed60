"""Flattens attribute values that are C++ objects, such as `Config(block=2;grid=(x=8;y=8))`."""

import re
from collections.abc import Iterator

from ttviz_core.engine.job import Job

_OBJECT = re.compile(r"([\w:<>]*)[({](\s*\.?\w+\s*=.*)[)}]", re.DOTALL)
_FIELD = re.compile(r"\s*\.?(\w+)\s*=\s*(.*?)\s*", re.DOTALL)
_PUNCTUATION = re.compile(r"[()\[\]{};,]")
_UNSET = ("", "std::nullopt", "nullopt", "None")
# Real objects nest four deep. Below this, a value stays text.
_DEEPEST = 8


def write(job: Job) -> None:
    pairs = job.rows("SELECT DISTINCT name, text FROM _attribute_pairs ORDER BY ALL")
    job.write_rows(
        "_attribute_fields",
        (
            {"attribute": pair["name"], "text": pair["text"], "place": place, "name": name, "value": value}
            for pair in pairs
            for place, (name, value) in enumerate(flatten(pair["name"], pair["text"]))
        ),
    )


def flatten(name: str, text: str) -> Iterator[tuple[str, str | None]]:
    """Dotted names and their values. An object's own value is its type, and one that is not set has None."""
    found = _OBJECT.fullmatch(text) if name.count(".") < _DEEPEST else None
    if not found:
        # The profiler writes every comma as a semicolon.
        yield name, None if text in _UNSET else text.replace(";", ",")
        return
    yield name, found[1] or text.replace(";", ",")
    for piece in _pieces(found[2]):
        if field := _FIELD.fullmatch(piece):
            yield from flatten(f"{name}.{field[1]}", field[2])


def _pieces(text: str) -> Iterator[str]:
    """Cuts at the separators that lie outside all brackets."""
    depth = start = 0
    for mark in _PUNCTUATION.finditer(text):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] in ")]}":
            depth -= 1
        elif depth == 0:
            yield text[start : mark.start()]
            start = mark.end()
    yield text[start:]
