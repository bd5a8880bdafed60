"""Reads modules from the locations that a compiler attaches to its ops."""

import functools
import re

# tt-xla writes `index|Class[dotted.path]|…|file:line|function|line|op`, from the outermost module in.
_NAME = re.compile(r'"(-?\d+\|[^"]*)"')
_MODULE = re.compile(r"[\w.]+\[(.+)\]")
_INDEX = re.compile(r"\.(\d+)(?=\.|$)")


def indexed(dotted: str) -> str:
    """`layers.3.mlp` as `layers[3].mlp`."""
    return _INDEX.sub(r"[\1]", dotted)


@functools.lru_cache(maxsize=16_384)
def module_of(location: str) -> str | None:
    """The innermost module. A file and line, or the name of a value, is no module."""
    for name in _NAME.findall(location):
        if paths := [match[1] for field in name.split("|") if (match := _MODULE.fullmatch(field))]:
            return indexed(paths[-1])
    return None
