"""Errors a user can act on. Each front end catches `TtvizError` once; anything else is a bug."""

import os
from pathlib import Path


class TtvizError(Exception):
    """The message is one line that names the cause and the next step."""


class ReportError(TtvizError):
    """A file, folder or library entry cannot be used."""


class QueryError(TtvizError):
    """A query is invalid, not read-only, or over a limit."""


def require_utf8(path: Path) -> None:
    """DuckDB, JSON and the browser take only UTF-8, while a file's name may be any bytes."""
    shown = os.fsencode(path).decode(errors="backslashreplace")
    if shown != str(path):
        raise ReportError(f"{shown} has a name that is not UTF-8. Rename it, or the folder that has such a name.")


def first_line(error: BaseException) -> str:
    """The gist of another library's error, to quote inside one of ours."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
