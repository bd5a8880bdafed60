"""`runs.json`, which makes a library one of format 2. It says which reports make a run, and changes by one rename.

A report that it does not mention is a run by itself. So a library of format 1 opens without being written to, and
the reports' own records stay as that format has them.
"""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics import atomic, settings
from ttviz_core.basics.errors import ReportError, first_line

FORMAT_VERSION = 2


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The chip and the number of active experts, where the trace does not state them or states them wrongly."""

    arch: str | None = None
    active_experts: int | None = None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """`reports` are ids. Without a `name`, the run is named after them. `is_arranged` once a user has regrouped it."""

    id: str
    reports: tuple[str, ...]
    name: str | None = None
    former_names: tuple[str, ...] = ()
    settings: RunSettings = field(default_factory=RunSettings)
    is_arranged: bool = False


def path() -> Path:
    return settings.home() / "library" / "runs.json"


def read() -> tuple[list[Entry], ReportError | None]:
    """The entries, or none and why: damage here must not hide the reports. A newer format is refused."""
    try:
        data = orjson.loads(path().read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise newer(path())
        return [_entry(fields) for fields in data["runs"]], None
    except (FileNotFoundError, NotADirectoryError):
        return [], None
    except (OSError, ValueError, LookupError, TypeError) as error:
        return [], ReportError(
            f"{path()} is damaged ({first_line(error)}), so reports are listed as runs of their own. "
            "Restore it from a backup, or attach them again."
        )


def write(entries: Iterable[Entry]) -> None:
    """The caller holds the library's lock. A damaged file is kept beside the new one."""
    if read()[1]:
        path().rename(path().with_name(f"runs.damaged-{os.urandom(4).hex()}.json"))
    content = {"format_version": FORMAT_VERSION, "runs": [asdict(entry) for entry in entries]}
    with atomic.replacing(path()) as draft:
        draft.write_bytes(orjson.dumps(content, option=orjson.OPT_INDENT_2))


def newer(file: Path | str) -> ReportError:
    return ReportError(
        f"{file} was written by a newer ttviz, and was left untouched. "
        "Upgrade ttviz, or set TTVIZ_HOME to another folder."
    )


def _entry(fields: dict[str, Any]) -> Entry:
    entry = Entry(
        id=fields["id"],
        reports=tuple(fields["reports"]),
        name=fields["name"],
        former_names=tuple(fields["former_names"]),
        settings=RunSettings(**fields["settings"]),
        is_arranged=fields["is_arranged"],
    )
    texts = (entry.id, entry.name or "", entry.settings.arch or "", *entry.reports, *entry.former_names)
    if not all(isinstance(text, str) for text in texts) or not isinstance(entry.settings.active_experts, int | None):
        raise ValueError("a field has the wrong type")
    return entry
