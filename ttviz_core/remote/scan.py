"""The files below a remote folder that could belong to a report: by one `find`, or else by an SFTP walk."""

import fnmatch
import io
import posixpath
import shlex
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

import paramiko

from ttviz_core.noc import timeline_files
from ttviz_core.remote.errors import ConnectionLost, RemoteError
from ttviz_core.remote.session import Pulse, Session

# A first sieve, on the host, which keeps the listing of a whole source tree short.
_NAMES = (
    "db.sqlite*",
    "ops_perf_results*",
    "profile_log_device*",
    "*.tracy",
    "*.json",
    "*.yaml",
    timeline_files.FOLDER,
)
_SKIPPED_FOLDERS = (".*", "tensors", "third_party", "node_modules", "__pycache__")
_MAX_ENTRIES = 1_000_000
_MAX_RECORD_BYTES = 1 << 16

Problem = Literal["missing", "file", "denied"]


class FolderEntry(NamedTuple):
    """`type` is find's letter: f for a file, l for a link, and d here for a folder that cannot be read."""

    type: str
    size: int
    mtime_ns: int
    path: str


@dataclass
class Tree:
    """`root` is the folder's path with links resolved. Entries are relative to it."""

    root: str
    problem: Problem | None = None
    entries: list[FolderEntry] = field(default_factory=list)


def scan(session: Session, roots: Sequence[str], depth: int, pulse: Pulse | None = None) -> list[Tree]:
    """Links are followed only on the way to a root."""
    if "find" not in session.tools:
        with session.sftp(pulse) as sftp:
            trees = [_walk_root(sftp, root, depth, pulse) for root in roots]
        session.require_alive()
        return trees
    with session.run(_script(roots, depth), pulse) as output:
        found = parse(output)
    if len(found) != len(roots):
        raise ConnectionLost(session.host)
    return found


def _script(roots: Sequence[str], depth: int) -> str:
    def any_name(patterns: Sequence[str]) -> str:
        return " -o ".join(f"-name {shlex.quote(pattern)}" for pattern in patterns)

    show = r"-printf '%y %s %T@ %P\0'"
    return rf"""
look() {{
    if cd -P "$1" && [ -r . ]; then
        printf 'root %s\0' "$PWD"
        find . -mindepth 1 -maxdepth {depth} \( {any_name(_SKIPPED_FOLDERS)} \) -prune \
            -o -type d \( ! -readable -o ! -executable \) {show} -prune \
            -o ! -type d \( {any_name(_NAMES)} -o -path '*/{timeline_files.FOLDER}/*' \) {show}
    else
        above=$1
        while [ -n "$above" ] && [ ! -e "$above" ]; do above=${{above%/*}}; done
        if [ -e "$1" ] && [ ! -d "$1" ]; then printf 'file %s\0' "$1"
        elif [ -d "$1" ] || {{ [ -d "$above" ] && [ ! -x "$above" ]; }}; then printf 'denied %s\0' "$1"
        else printf 'missing %s\0' "$1"; fi
    fi 2>/dev/null
    printf 'end\0'
}}
""" + "\n".join(f"look {shlex.quote(root)}" for root in roots)


def parse(output: io.BufferedIOBase) -> list[Tree]:
    """Only the trees that arrived to their end."""
    trees: list[Tree] = []
    tree = None
    problems: dict[str, Problem | None] = {"root": None, "missing": "missing", "file": "file", "denied": "denied"}
    for record in _records(output):
        word, _, rest = record.partition(" ")
        if tree is None and word in problems:
            tree = Tree(rest, problems[word])
        elif tree is not None and word == "end":
            trees.append(tree)
            tree = None
        else:
            try:
                size, seconds, path = rest.split(" ", 2)
                entry = FolderEntry(word, int(size), int(Decimal(seconds).scaleb(9).max(0).min(2**63 - 1)), path)
                if tree is None or not 0 <= entry.size < 2**63:
                    raise ValueError(record)
            except (ValueError, ArithmeticError) as error:
                raise RemoteError(
                    f"The host's list of files is garbled at {record[:60]!r}. Check what its shell prints."
                ) from error
            _add(tree, entry)
    return trees


def _records(output: io.BufferedIOBase) -> Iterator[str]:
    rest = b""
    while len(rest) < _MAX_RECORD_BYTES and (chunk := output.read1(1 << 16)):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (record.decode(errors="replace") for record in whole)


def _add(tree: Tree, entry: FolderEntry) -> None:
    if {"", ".", ".."}.intersection(entry.path.split("/")):
        raise _escape(tree, entry.path)
    if len(tree.entries) >= _MAX_ENTRIES:
        raise RemoteError(f"{tree.root} holds over {_MAX_ENTRIES:,} files. Choose a folder nearer to the reports.")
    tree.entries.append(entry)


def _escape(tree: Tree, name: str) -> RemoteError:
    return RemoteError(
        f"The host listed {name!r}, which would land outside its folder, so {tree.root} was refused. "
        "Tell the host's administrator."
    )


def _walk_root(sftp: paramiko.SFTPClient, root: str, depth: int, pulse: Pulse | None) -> Tree:
    try:
        if not stat.S_ISDIR(sftp.stat(root).st_mode or 0):
            return Tree(root, "file")
        tree = Tree(sftp.normalize(root))
        _walk(sftp, tree, "", depth, pulse)
    except OSError as error:
        return Tree(root, "missing" if isinstance(error, FileNotFoundError) else "denied")
    return tree


def _walk(sftp: paramiko.SFTPClient, tree: Tree, folder: str, depth: int, pulse: Pulse | None) -> None:
    if pulse:
        pulse()
    try:
        items = sftp.listdir_attr(posixpath.join(tree.root, folder))
    except (OSError, UnicodeError) as error:
        if not folder:
            raise PermissionError from error
        _add(tree, FolderEntry("d", 0, 0, folder))
        return
    for item in items:
        path, mode = posixpath.join(folder, item.filename), item.st_mode or 0
        if "/" in item.filename:
            raise _escape(tree, item.filename)
        if _is_any(item.filename, _SKIPPED_FOLDERS):
            continue
        if stat.S_ISDIR(mode):
            if depth > 1:
                _walk(sftp, tree, path, depth - 1, pulse)
        elif _is_any(item.filename, _NAMES) or posixpath.basename(folder) == timeline_files.FOLDER:
            letter = "f" if stat.S_ISREG(mode) else "l"
            _add(tree, FolderEntry(letter, item.st_size or 0, (item.st_mtime or 0) * 10**9, path))


def _is_any(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
