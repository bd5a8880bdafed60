"""Turns chosen lines into a unified diff, and finds the folder in which it applies."""

import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from ttviz_core.memory.fixing.sites import Site

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FRAME_FILE = re.compile(r'File "([^"\n]*)", line \d+')
_IMPORTED = re.compile(r"^\s*(?:from|import)\s+(\w+(?:\.\w+)+|\w+(?=\s+import))", re.MULTILINE)
_NOT_THE_USERS = re.compile(r"-packages/|/lib/python[\d.]+/|/bin/[^/]+$|/ttnn/ttnn/|/ttviz_core/")
_NO_NEWLINE = "\n\\ No newline at end of file\n"


def edited(text: str, sites: Iterable[Site]) -> str:
    """The file with the lines added. Each ends as the line before it does."""
    lines = _LINE.findall(text)
    usual = "\r\n" if lines[0].endswith("\r\n") else "\n"
    is_open = not text.endswith("\n")
    lines[-1] += usual if is_open else ""
    groups = [[line] for line in lines]
    # Where blocks end together, the innermost one's line comes first.
    for site in sorted(sites, key=lambda site: (-len(site.indentation), site.variable)):
        ending = "\r\n" if lines[site.source_line - 1].endswith("\r\n") else "\n"
        groups[site.source_line - 1].append(f"{site.indentation}{site.text}{ending}")
        if site.removed_line:
            del groups[site.removed_line - 1][0]
    whole = "".join(line for group in groups for line in group)
    return whole.removesuffix("\n").removesuffix("\r") if is_open else whole


def diff(name: str, before: str, after: str) -> str:
    # A tab tells `patch` where a name with spaces ends.
    label = f"{name}\t" if " " in name else name
    lines = difflib.unified_diff(_LINE.findall(before), _LINE.findall(after), f"a/{label}", f"b/{label}")
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)


def likely_folder(sources: Mapping[str, str], stack_traces: Iterable[str]) -> str:
    """Where the model ran, for a report that does not say."""
    named = {path for trace in stack_traces for path in _FRAME_FILE.findall(trace)}
    files = sorted(path for path in {*sources, *named} if path.endswith(".py") and not _NOT_THE_USERS.search(path))
    absolute = [path for path in files if path.startswith("/")]
    # A script that was started by a relative path is stored under its full one.
    for name in (posixpath.normpath(path) for path in files if not path.startswith("/")):
        if full := next((path for path in absolute if path.endswith(f"/{name}")), None):
            return full.removesuffix(name).rstrip("/") or "/"
    # Code that imports `models.llama.mlp` runs in the folder that holds `models`.
    packages = {name.replace(".", "/") for path in files for name in _IMPORTED.findall(sources.get(path, ""))}
    roots = [
        path[: found.start()] or "/"
        for path in absolute
        for package in packages
        if (found := re.search(rf"/{package}(\.py$|/)", path)) and ("/" in package or found[1] == "/")
    ]
    return posixpath.commonpath([*roots, *map(posixpath.dirname, absolute)]) if absolute else ""


def holding(folder: str, files: Collection[str]) -> str:
    """The folder itself, or else the nearest one above it that has all the files, since `patch` never goes up."""
    absolute = [posixpath.dirname(path) for path in files if path.startswith("/")]
    return posixpath.commonpath([folder, *absolute] if folder.startswith("/") else absolute) if absolute else folder


def relative(path: str, folder: str) -> str:
    return str(PurePosixPath(path).relative_to(folder)) if path.startswith("/") else posixpath.normpath(path)
