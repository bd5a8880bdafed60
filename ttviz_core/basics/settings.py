"""Settings, read from `TTVIZ_*` environment variables each time they are needed."""

import os
from pathlib import Path

from ttviz_core.basics.errors import TtvizError, require_utf8

GIB = 1 << 30
DEFAULT_REPORTS = "TTVIZ_DEFAULT_REPORTS"


def home() -> Path:
    """The folder that holds the library and the cache."""
    if chosen := os.environ.get("TTVIZ_HOME"):
        folder = Path(chosen).expanduser().absolute()
        require_utf8(folder)
        return folder
    import platformdirs

    return platformdirs.user_data_path("ttviz", appauthor=False)


def default_reports() -> list[str]:
    """Names of the reports selected for a visitor whose link names none."""
    return os.environ.get(DEFAULT_REPORTS, "").splitlines()


def is_shared() -> bool:
    return _switch("TTVIZ_SHARED", False)


def allows_upload() -> bool:
    return _switch("TTVIZ_UPLOAD", True)


def allows_delete() -> bool:
    return _switch("TTVIZ_DELETE", True)


def administrators() -> list[str]:
    return os.environ.get("TTVIZ_ADMINS", "").lower().replace(",", " ").split()


def watched_folders() -> list[Path]:
    names = filter(None, os.environ.get("TTVIZ_FOLDERS", "").split(os.pathsep))
    return [Path(os.path.normpath(Path(name).expanduser().absolute())) for name in names]


def connections_file() -> Path | None:
    """The operator's list of SSH connections: the only ones that visitors of a shared server may use."""
    name = os.environ.get("TTVIZ_CONNECTIONS")
    return Path(name).expanduser() if name else None


def max_upload_bytes() -> int:
    return int(_number("TTVIZ_MAX_UPLOAD_MB", 2048) * (1 << 20))


def max_cache_bytes() -> int:
    return int(_number("TTVIZ_MAX_CACHE_GB", 50) * GIB)


def max_unpacked_bytes() -> int:
    return int(_number("TTVIZ_MAX_UNPACKED_GB", 64) * GIB)


def max_expansion() -> int:
    """How many times its own size a large compressed file may unpack to."""
    return int(_number("TTVIZ_MAX_EXPANSION", 500))


def max_files() -> int:
    return int(_number("TTVIZ_MAX_FILES", 100_000))


def threads() -> int | None:
    """Threads of one database. None leaves it to the machine's size."""
    return int(_number("TTVIZ_THREADS", 0)) or None


def sql_seconds() -> float:
    return _number("TTVIZ_SQL_SECONDS", 30)


def sql_rows() -> int:
    return int(_number("TTVIZ_SQL_ROWS", 100_000))


def sql_memory_mb() -> int:
    return int(_number("TTVIZ_SQL_MEMORY_MB", 1024))


def _switch(name: str, default: bool) -> bool:
    text = os.environ.get(name, "").strip().lower()
    if text not in ("", "1", "true", "yes", "on", "0", "false", "no", "off"):
        raise TtvizError(f"{name} is {text!r}. Set it to 1 or 0, or unset it.")
    return text in ("1", "true", "yes", "on") if text else default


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
