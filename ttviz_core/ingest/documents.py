"""Small JSON and YAML files, read whole and within limits. A `ValueError` says why one cannot be."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.ingest import text_file

MAX_JSON_BYTES = 64 << 20
MAX_JSON_DEPTH = 254  # orjson writes no deeper.
# The descriptor of a 64-chip system takes 30 KB and holds about 4,000 values.
MAX_YAML_BYTES = 4 << 20
_MAX_YAML_VALUES = 200_000
_MAX_YAML_DEPTH = 32


def read_text(path: Path, max_bytes: int) -> str:
    try:
        return text_file.read_small(path, max_bytes)
    except (OSError, ReportError) as error:
        raise ValueError(first_line(error).partition(". ")[0].replace(path.name, "it", 1)) from error


def read_json(path: Path) -> Any:
    return parse_json(read_text(path, MAX_JSON_BYTES))


def parse_json(text: str | bytes) -> Any:
    try:
        value = orjson.loads(text)
        orjson.dumps(value)  # Fails beyond its own depth limit, well before Python's own recursion would.
    except orjson.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON at line {error.lineno}: {error.msg}") from error
    except orjson.JSONEncodeError as error:
        raise ValueError(f"it is nested more than {MAX_JSON_DEPTH} levels deep") from error
    return value


def number(value: object) -> float | None:
    """A JSON number, which some tools write back as text. None for anything else."""
    try:
        result = float(value) if isinstance(value, int | float | str) else math.nan
    except ValueError:
        return None
    return result if math.isfinite(result) else None


def parse_yaml(text: str) -> Any:
    """Scalars stay text: the typed loaders read a PCI address as a base-60 number."""
    import yaml

    class Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
        def construct_scalar(self, node: yaml.ScalarNode) -> str:
            # An escape can spell half a surrogate pair, which cannot be stored.
            return str(super().construct_scalar(node)).encode(errors="replace").decode()

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
            mapping: dict[str, Any] = super().construct_mapping(node, deep)
            if len(mapping) < len(node.value):
                raise ValueError(f"a key is repeated in the block from line {node.start_mark.line + 1}")
            return mapping

    # YAML takes a no-break space, as pasted from a web page, for part of a key.
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        _check_extent(yaml.parse(text, Loader))
        return yaml.load(text, Loader)
    except (yaml.YAMLError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        cause = " (a tab; indent with spaces)" if mark and text[mark.index : mark.index + 1] == "\t" else ""
        raise ValueError(f"it is not valid YAML{place}{cause}") from error


def _check_extent(events: Iterable[Any]) -> None:
    """Counts before anything is built. An alias counts as all that it stands for, since readers walk it each time."""
    import yaml

    values = 0
    opened: list[tuple[str | None, int]] = []
    anchored: dict[str | None, int] = {}
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchored[anchor] = values - before
        elif isinstance(event, yaml.NodeEvent):
            values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(opened) > _MAX_YAML_DEPTH:
            raise ValueError(f"it is nested more than {_MAX_YAML_DEPTH} levels deep")
        if values > _MAX_YAML_VALUES:
            raise ValueError(f"it holds more than {_MAX_YAML_VALUES:,} values, with its aliases expanded")
