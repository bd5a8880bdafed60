"""Modules that are imported when they are first used, so that a command loads only the subjects that it asks about."""

import importlib
from typing import Any


class _Module:
    """`importlib.util.LazyLoader` would do, but threads cannot share it on Python 3.11."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(importlib.import_module(self._name), attribute)


def modules(package: str, names: str) -> list[Any]:
    """For the `else` of an `if TYPE_CHECKING:` that imports the same modules. `names` are parted by spaces."""
    return [_Module(f"{package}.{name}") for name in names.split()]
