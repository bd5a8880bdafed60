"""Saved connections: the user's own, and those that an operator lists. Neither has a place for a secret."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics import atomic, settings
from ttviz_core.basics.errors import first_line
from ttviz_core.remote.errors import RemoteError

FORMAT_VERSION = 1

# Hosts and users end up in the arguments of `ssh -G` and in a ProxyCommand, so neither may look like an option or code.
_HOST = re.compile(r"[\w:][\w.:%+-]*", re.ASCII)
_USER = re.compile(r"\w[\w.@+-]*")
_TARGET = re.compile(r"(?:([^:/\[]+)@)?(?:\[([^\]/]+)\]|([^:/@\[\]]+)):(.*)", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Connection:
    """What is None is left to the SSH config. On a shared server, source files come only from `source_roots`."""

    name: str
    host: str
    user: str | None = None
    port: int | None = None
    key_file: str | None = None
    ssh_config: str | None = None
    memory_root: str | None = None
    perf_root: str | None = None
    source_roots: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        texts = (self.user, self.key_file, self.ssh_config, self.memory_root, self.perf_root, *self.source_roots)
        if not all(_is_text(text) for text in (self.name, self.host, *(t for t in texts if t is not None))):
            raise RemoteError("Names and paths of a connection must be plain text. Type them again.")
        if not _HOST.fullmatch(self.host):
            raise RemoteError(f"{self.host!r} is not a host. Give only its name, address or SSH config alias.")
        if not self.name.strip():
            raise RemoteError("A connection needs a name. Type at least one character.")
        if self.user is not None and not _USER.fullmatch(self.user):
            raise RemoteError(f"{self.user!r} is not a user name. Give the name that you sign in to the host with.")
        if self.port is not None and (type(self.port) is not int or not 0 < self.port < 65536):
            raise RemoteError(f"{self.port!r} is not a port. Give a number from 1 to 65535.")
        if not (self.memory_root or self.perf_root):
            raise RemoteError("A connection needs a folder to look in. Give one for memory or performance reports.")

    @property
    def roots(self) -> dict[str, list[str]]:
        """Each folder, with the kinds of report to look for in it."""
        found: dict[str, list[str]] = {}
        for kind, root in (("memory", self.memory_root), ("perf", self.perf_root)):
            if root:
                found.setdefault(root, []).append(kind)
        return found


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search(r"[\x00\ud800-\udfff]", value)


def from_fields(values: Mapping[str, Any]) -> Connection:
    names = [field.name for field in fields(Connection)]
    if unknown := [key for key in values if key not in names]:
        raise RemoteError(f"{unknown[0]!r} is not a setting of a connection. Use {', '.join(names)}.")
    roots = values.get("source_roots", ())
    if not isinstance(roots, list | tuple):
        raise RemoteError("source_roots is not a list. Put its folders in square brackets.")
    return Connection(**{"name": values.get("host", ""), "host": "", **values, "source_roots": tuple(roots)})


def parse_target(text: str) -> Connection:
    """`[USER@]HOST:PATH`, as scp reads it. An IPv6 address goes in square brackets."""
    match = _TARGET.fullmatch(text)
    if not match:
        raise RemoteError(
            f"{text!r} is not a saved connection, and names no folder. Write it as [USER@]HOST:PATH, "
            "such as lab:tt-metal/generated."
        )
    host, root = match[2] or match[3], match[4] or "~"
    return Connection(name=host, host=host, user=match[1], memory_root=root, perf_root=root)


def listed() -> list[Connection]:
    """The operator's connections."""
    path = settings.connections_file()
    if path is None:
        return []
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8"))
        entries = document.pop("connection", [])
        if document or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise RemoteError("each connection must be under a [[connection]] line. Add that line.")
        found = [from_fields(entry) for entry in entries]
        if len({connection.name for connection in found}) < len(found):
            raise RemoteError("two connections have the same name. Rename one.")
    except (OSError, ValueError) as error:
        raise RemoteError(f"{path} (TTVIZ_CONNECTIONS) cannot be read: {first_line(error)}. Mend the file.") from error
    except RemoteError as error:
        raise RemoteError(f"{path} (TTVIZ_CONNECTIONS): {error}") from error
    return found


def _file() -> Path:
    return settings.home() / "connections.json"


def saved() -> list[Connection]:
    try:
        data = orjson.loads(_file().read_bytes())
        if data["format_version"] <= FORMAT_VERSION:
            return [from_fields(entry) for entry in data["connections"]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RemoteError) as error:
        raise RemoteError(
            f"The saved connections in {_file()} cannot be read ({first_line(error)}). Mend or delete that file."
        ) from error
    raise RemoteError(
        f"{_file()} was written by a newer ttviz, and was left untouched. "
        "Upgrade ttviz, or set TTVIZ_HOME to another folder."
    )


def available(*, is_shared: bool) -> dict[str, Connection]:
    """By name. Visitors of a shared server get only the operator's."""
    return {connection.name: connection for connection in [*([] if is_shared else saved()), *listed()]}


def was_synced_by(connection: Connection, recorded: Mapping[str, Any], known: Mapping[str, Connection]) -> bool:
    """Whether a copy, with the connection `recorded` in it, belongs to this one. A rename does not part them."""
    if recorded["name"] in known:
        return bool(recorded["name"] == connection.name)
    return all(recorded.get(field) == getattr(connection, field) for field in ("host", "user", "port"))


def save(connection: Connection, *, replacing: str | None = None) -> None:
    with _editing() as known:
        others = [other for other in known if other.name != replacing]
        if any(other.name == connection.name for other in (*others, *listed())):
            raise RemoteError(f"There is already a connection named {connection.name!r}. Choose another name.")
        known[:] = sorted([*others, connection], key=lambda other: other.name.lower())


def remove(name: str) -> None:
    with _editing() as known:
        known[:] = [other for other in known if other.name != name]


@contextmanager
def _editing() -> Iterator[list[Connection]]:
    from filelock import FileLock

    try:
        settings.home().mkdir(parents=True, exist_ok=True)
        with FileLock(settings.home() / "connections.lock"):
            known = saved()
            yield known
            document = {"format_version": FORMAT_VERSION, "connections": [asdict(entry) for entry in known]}
            with atomic.replacing(_file()) as draft:
                draft.write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))
    except OSError as error:
        raise RemoteError(
            f"{_file()} could not be changed: {first_line(error)}. "
            "Free some space, or set TTVIZ_HOME to a writable folder."
        ) from error
