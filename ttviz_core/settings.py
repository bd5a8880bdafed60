"""Settings, read from `TTVIZ_*` environment variables each time they are needed."""

import os
from pathlib import Path

from ttviz_core.errors import TtvizError

GIB = 1 << 30
DEFAULT_REPORTS = "TTVIZ_DEFAULT_REPORTS"


def home() -> Path:
    """The folder that holds the library and the cache."""
    if chosen := os.environ.get("TTVIZ_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("ttviz", appauthor=False)


def default_reports() -> list[str]:
    """Names of the reports selected for a visitor whose link names none."""
    return os.environ.get(DEFAULT_REPORTS, "").splitlines()


def max_unpacked_bytes() -> int:
    return int(_number("TTVIZ_MAX_UNPACKED_GB", 64) * GIB)


def max_files() -> int:
    return int(_number("TTVIZ_MAX_FILES", 100_000))


def sql_seconds() -> float:
    return _number("TTVIZ_SQL_SECONDS", 30)


def sql_rows() -> int:
    return int(_number("TTVIZ_SQL_ROWS", 100_000))


def sql_memory_mb() -> int:
    return int(_number("TTVIZ_SQL_MEMORY_MB", 1024))


def _number(name: str, default: float) -> float:
    text = os.environ.get(name)
    if not text:
        return default
    try:
        value = float(text)
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise TtvizError(f"{name} is {text!r}. Set it to a positive number, or unset it.")
    return value
