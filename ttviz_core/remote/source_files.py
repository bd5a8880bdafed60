"""Fetching the source file that a stack trace names."""

import posixpath
import shlex
import stat
from collections.abc import Sequence

from ttviz_core import library
from ttviz_core.basics import units
from ttviz_core.remote import connections, sftp_read
from ttviz_core.remote.connections import Connection
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.session import Session

MAX_BYTES = 2 << 20


def connections_for(report: library.Report | None, *, is_shared: bool) -> list[Connection]:
    """Those that may be asked, the report's own first.

    Anyone can upload a report whose stack trace names any file, so a shared server asks only the report's own.
    """
    known = connections.available(is_shared=is_shared)
    recorded = connections.from_fields(report.remote["connection"]) if report and report.remote else None
    saved = known.get(recorded.name) if recorded else None
    own = saved if saved and recorded and saved.host == recorded.host else None
    if is_shared:
        return [own] if own and own.source_roots else []
    own = own or recorded
    return [*filter(None, [own]), *(other for other in known.values() if other != own)]


def fetch(session: Session, path: str, *, within: Sequence[str] | None = None) -> str:
    """With `within`, the file must lie in one of those folders once all links are resolved."""
    if not path.strip() or "\0" in path:
        raise RemoteError("The stack trace names no file. Give the file's path on the host.")
    wanted, *roots = (session.absolute(name) for name in (path, *(within or ())))
    resolved, *real_roots = _resolve(session, [wanted, *roots])
    if within is not None and not any(root and resolved.startswith(root.rstrip("/") + "/") for root in real_roots):
        # The same words whether or not it exists, so that visitors cannot probe the host.
        raise RemoteError(
            f"{path} is not among the source files that this server may fetch. Ask its operator about source_roots."
        )
    content = _read(session, resolved) if resolved else None
    session.require_alive()
    if content is None:
        raise RemoteError(
            f"{wanted} is not a readable file on {session.host}. "
            "If the model ran in a container, the file has another path outside it."
        )
    if len(content) > MAX_BYTES or b"\0" in content:
        raise RemoteError(f"{wanted} is not text, or is over {units.size(MAX_BYTES)}. Check the path.")
    return content.decode(errors="replace")


def _resolve(session: Session, paths: Sequence[str]) -> list[str]:
    """Empty for a path that leads nowhere."""
    if "sh" in session.tools:
        script = "\n".join(f"readlink -n -f -- {shlex.quote(path)}; printf '\\0'" for path in paths)
        with session.run(script) as output:
            found = output.read(1 << 20).decode(errors="replace").split("\0")
        session.require_alive()
        return (found + [""] * len(paths))[: len(paths)]
    found = []
    with session.sftp() as sftp:
        for path in paths:
            try:
                found.append(posixpath.normpath(sftp.normalize(path)))
            except (OSError, UnicodeError):
                found.append("")
    return found


def _read(session: Session, path: str) -> bytes | None:
    if "sh" in session.tools:
        name = shlex.quote(path)
        # The shell may say goodbye, so the end of the file is marked.
        with session.run(f"[ -f {name} ] && head -c {MAX_BYTES + 1} {name} && printf '\\0'") as output:
            content, end, _ = output.read(2 * MAX_BYTES).rpartition(b"\0")
        return content if end else None
    with session.sftp() as sftp:
        try:
            status = sftp.stat(path)
            if not stat.S_ISREG(status.st_mode or 0):
                return None
            with sftp.open(path, "rb") as file:
                return b"".join(sftp_read.pieces(file, min(status.st_size, MAX_BYTES + 1)))
        except OSError:
            return None
