"""The reports on a host, and how each compares with its copy in the library."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from ttviz_core import library
from ttviz_core.basics import progress, units
from ttviz_core.basics.kinds import Kind
from ttviz_core.ingest import side_files
from ttviz_core.noc import timeline_files
from ttviz_core.remote import scan
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.session import Pulse, Session

KIND_NOUNS = {"memory": "memory", "perf": "performance"}
# From a tt-metal checkout to generated/profiler/reports/<name>/<folder>.
_FOLDER_LEVELS = 5
_COMPRESSED = r"(\.gz|\.zst)?"
_MAIN: dict[Kind, re.Pattern[str]] = {
    "memory": re.compile(rf"db\.sqlite{_COMPRESSED}"),
    "perf": re.compile(rf"(ops_perf_results[^/]*|profile_log_device)\.csv{_COMPRESSED}"),
}
_TRACE = re.compile(rf"ops_perf_results_?([^/]*)\.csv{_COMPRESSED}")
_JOURNALS = ("db.sqlite-wal", "db.sqlite-journal")
_TIMELINE = re.compile(rf"{timeline_files.FOLDER}/[^/]+\.(json|npeviz|zst|gz)")
# Separators of other systems, and the mark of a name that is not UTF-8.
_UNSAFE_NAME = re.compile("[\\\\\ufffd]")
_TIMESTAMP = re.compile(r"\d{4}(_\d\d){5}")
_RANK_FOLDER = re.compile(r"/rank_?(\d{1,6})/(?:reports/)?(?:[^/]+/)?[^/]+$")

State = Literal["new", "up to date", "stale"]


class Stamp(NamedTuple):
    """Both come from the host, so its clock need not agree with ours."""

    size: int
    mtime_ns: int


@dataclass(frozen=True)
class RemoteReport:
    """`files` are those that ttviz reads, by their path in `folder`. `refused` are links and the like among them."""

    identity: str
    folder: str
    kind: Kind
    files: dict[str, Stamp]
    captures: dict[str, Stamp]
    refused: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.kind} {self.identity}{self.folder}"

    @property
    def rank(self) -> int | None:
        match = _RANK_FOLDER.search(self.folder)
        return int(match[1]) if match else None

    @property
    def run_name(self) -> str:
        parent, name = posixpath.split(self.folder)
        parent = posixpath.basename(parent)
        is_named = _TIMESTAMP.fullmatch(name) and not re.fullmatch(r"reports|rank_?\d+|", parent)
        return f"{parent}_{name}" if is_named else name or "report"

    @property
    def name(self) -> str:
        return self.run_name if self.rank is None else f"{self.run_name}_rank{self.rank}"

    @property
    def size_bytes(self) -> int:
        return sum(stamp.size for stamp in self.files.values())

    @property
    def mtime_ns(self) -> int:
        return max(stamp.mtime_ns for stamp in self.files.values())

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(self.mtime_ns // 10**9, UTC)

    @property
    def traces(self) -> dict[str, str]:
        """The file of each ops trace, newest first, by the time stamp or name in its file's name. Each is a run."""
        newest_first = sorted(self.files, key=lambda name: (self.files[name].mtime_ns, name), reverse=True)
        found: dict[str, str] = {}
        for name in newest_first:
            if match := _TRACE.fullmatch(name):
                found.setdefault(match[1] or self.run_name, name)
        return found

    @property
    def has_journal(self) -> bool:
        return any(name in self.files for name in _JOURNALS)


@dataclass
class Root:
    """What was found under one of a connection's folders. `problem` says why nothing was."""

    path: str
    kinds: list[str]
    reports: list[RemoteReport] = field(default_factory=list)
    problem: str | None = None
    is_readable: bool = True
    notes: list[str] = field(default_factory=list)


def look(session: Session) -> list[Root]:
    def pulse() -> None:
        progress.report(f"Looking for reports on {session.host}", 0)

    roots = [Root(path, kinds) for path, kinds in session.connection.roots.items()]
    paths = [session.absolute(root.path) for root in roots]
    for root, tree in zip(roots, scan.scan(session, paths, _FOLDER_LEVELS + 2, pulse), strict=True):
        parent, name = posixpath.split(tree.root)
        if tree.problem == "file" and (kind := _kind_marked_by(name)):
            # A report's main file stands for its folder.
            root.reports = [r for r in refresh_folders(session, [parent], pulse, follow=True) if r.kind == kind]
        else:
            root.reports = [r for r in _reports_in(session.identity, tree) if r.kind in root.kinds]
        root.notes, root.is_readable = _notes(tree), tree.problem is None or bool(root.reports)
        root.problem = None if root.reports else _why_none(session, root, tree)
    return roots


def reports_of(roots: Iterable[Root]) -> list[RemoteReport]:
    """Newest first."""
    unique = {report.key: report for root in roots for report in root.reports}
    return sorted(unique.values(), key=lambda report: (-report.mtime_ns, report.folder, report.kind))


def require_reports(roots: Sequence[Root]) -> list[RemoteReport]:
    if found := reports_of(roots):
        return found
    raise RemoteError(" ".join(dict.fromkeys(text for root in roots for text in (root.problem, *root.notes) if text)))


def newest(reports: Sequence[RemoteReport]) -> list[RemoteReport]:
    """One of each kind, from reports that are newest first. Of a run on several hosts, the lowest rank."""
    chosen = []
    for kind in _MAIN:
        if first := next((report for report in reports if report.kind == kind), None):
            ranks = [r for r in reports if r.kind == kind and r.rank is not None and r.run_name == first.run_name]
            chosen.append(first if first.rank is None else min(ranks, key=lambda report: report.rank or 0))
    return chosen


def distinct_names(reports: Sequence[RemoteReport]) -> dict[str, str]:
    """By key. Folders of one name get the part of their paths that differs."""
    alike: dict[str, list[RemoteReport]] = {}
    for report in reports:
        alike.setdefault(report.name, []).append(report)
    names = {}
    for name, group in alike.items():
        above = {report.folder: report.folder.split("/")[:-1] for report in group}
        shared = len(posixpath.commonprefix(list(above.values())))
        for report in group:
            names[report.key] = "/".join([*above[report.folder][shared:], name])
    return names


def refresh_folders(
    session: Session, folders: Iterable[str], pulse: Pulse | None = None, *, follow: bool = False
) -> list[RemoteReport]:
    """The reports that are directly in these folders now. A folder that has become a link holds none."""
    paths = list(dict.fromkeys(folders))
    trees = zip(paths, scan.scan(session, paths, 2, pulse), strict=True)
    return [
        report
        for path, tree in trees
        for report in _reports_in(session.identity, tree)
        if report.folder == (tree.root if follow else path)
    ]


def _kind_marked_by(name: str) -> Kind | None:
    return next((kind for kind, pattern in _MAIN.items() if pattern.fullmatch(name)), None)


def _is_read(kind: Kind, name: str) -> bool:
    if kind == "memory":
        return bool(_MAIN[kind].fullmatch(name)) or name in _JOURNALS or side_files.is_one(name)
    return bool(_MAIN[kind].fullmatch(name) or _TIMELINE.fullmatch(name)) or name == timeline_files.FOLDER


def _reports_in(identity: str, tree: scan.Tree) -> list[RemoteReport]:
    folders: dict[str, dict[str, scan.FolderEntry]] = {}
    for entry in tree.entries:
        parts = entry.path.split("/")
        cut = -2 if parts[-2:-1] == [timeline_files.FOLDER] else -1
        if len(parts[:cut]) <= _FOLDER_LEVELS:
            folders.setdefault(posixpath.join(tree.root, *parts[:cut]), {})["/".join(parts[cut:])] = entry
    found = []
    for folder, entries in folders.items():
        plain = {
            name: Stamp(entry.size, entry.mtime_ns)
            for name, entry in sorted(entries.items())
            if entry.type == "f" and not _UNSAFE_NAME.search(name) and name != timeline_files.FOLDER
        }
        for kind, main in _MAIN.items():
            if any(map(main.fullmatch, plain)) and "\ufffd" not in folder:
                # SQLite leaves an empty journal behind when it has finished.
                files = {n: s for n, s in plain.items() if _is_read(kind, n) and (s.size or n not in _JOURNALS)}
                captures = {n: s for n, s in plain.items() if kind == "perf" and n.endswith(".tracy")}
                refused = tuple(name for name in sorted(entries) if name not in plain and _is_read(kind, name))
                found.append(RemoteReport(identity, folder, kind, files, captures, refused))
    return found


def _notes(tree: scan.Tree) -> list[str]:
    mains = [entry for entry in tree.entries if _kind_marked_by(posixpath.basename(entry.path))]
    passed_over = {
        "Not searched, for lack of permission": [entry.path for entry in tree.entries if entry.type == "d"],
        "Refused, since links are never followed": [entry.path for entry in mains if entry.type not in "fd"],
        "Refused, since the name is not UTF-8": [entry.path for entry in mains if "\ufffd" in entry.path],
    }
    return [f"{why}: {units.listing(sorted(paths), 3)} in {tree.root}." for why, paths in passed_over.items() if paths]


def _why_none(session: Session, root: Root, tree: scan.Tree) -> str:
    place = f"{tree.root} on {session.host}"
    if tree.problem == "missing":
        return f"{place} does not exist. Check the path; in a container, use the path as the SSH server sees it."
    if tree.problem == "file":
        return f"{place} is a file, not a folder. Give the folder that holds the reports."
    if tree.problem == "denied":
        return f"Permission to read {place} is denied. Ask its owner for access; containers often write as root."
    marks = {"memory": "a db.sqlite", "perf": "an ops_perf_results CSV"}
    return (
        f"{place} holds no {' or '.join(KIND_NOUNS[kind] for kind in root.kinds)} report. Choose a folder with "
        f"{' or '.join(marks[kind] for kind in root.kinds)} at most {_FOLDER_LEVELS} folders below it, "
        "and not behind a link."
    )


class Copies:
    """The library's synced reports, read once."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[library.Report]] = {}
        for copy in library.reports():
            if copy.remote:
                self._by_key.setdefault(copy.remote["key"], []).append(copy)

    def of(self, report: RemoteReport) -> list[library.Report]:
        return self._by_key.get(report.key, [])

    def holding(self, report: RemoteReport, name: str, stamp: Stamp) -> library.Report | None:
        """A copy that has this version of a file."""
        return next((c for c in self.of(report) if _stamps(c).get(name) == stamp and _has(c, name, stamp)), None)

    def current(self, report: RemoteReport) -> list[library.Report]:
        """The copies that are up to date. A folder with several traces makes several, and needs them all."""
        same = [
            copy
            for copy in self.of(report)
            if {name: stamp for name, stamp in _stamps(copy).items() if not name.endswith(".tracy")} == report.files
            and all(_has(copy, name, report.files[name]) for _, name in copy.files if name in report.files)
        ]
        return same if same and len(same) >= (same[0].remote or {}).get("parts", 1) else []

    def newest(self, report: RemoteReport) -> library.Report | None:
        """The up-to-date copy that the host wrote last."""
        return max(self.current(report), key=lambda copy: (_stamps(copy)[copy.main].mtime_ns, copy.main), default=None)

    def state(self, report: RemoteReport) -> State:
        return "up to date" if self.current(report) else "stale" if self.of(report) else "new"


def _stamps(copy: library.Report) -> dict[str, Stamp]:
    return {name: Stamp(*stamp) for name, stamp in (copy.remote or {}).get("files", {}).items()}


def _has(copy: library.Report, name: str, stamp: Stamp) -> bool:
    try:
        return (copy.base / name).stat().st_size == stamp.size
    except OSError:
        return False
