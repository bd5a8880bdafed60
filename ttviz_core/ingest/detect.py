"""Finds the reports in a file, folder or archive."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, formats
from ttviz_core.ingest.formats import Format
from ttviz_core.ingest.sniff import ARCHIVE, NotAnInput, Unrelated, sniff

# A source tree holds tens of thousands of files that cannot be reports; opening each would make a scan slow.
_NEVER_REPORTS = re.compile(
    r"\.(py[ci]?|[ch](pp|c)?|o|a|so|elf|md|rst|cmake|sh|ya?ml|png|svg|jpe?g|pt|bin|tensorbin|lock|whl|tracy)$"
    r"|-(wal|shm|journal)$|^\."
)
_SKIPPED_FOLDERS = {"__MACOSX", "__pycache__", "node_modules", "tensors", "third_party"}
_BUILD_FOLDER_MARKS = {"pyvenv.cfg", "CMakeCache.txt"}
_YAML_SUFFIXES = (".yaml", ".yml")
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)


@dataclass
class Search:
    """`folder` is what the reports' paths are relative to: for an archive, which is `packed`, its unpacked copy.

    `refused` says why each file that was opened is no report. With `any_yaml`, a descriptor may have any name.
    """

    folder: Path
    sources: list[Source] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)
    refused: dict[Path, ReportError] = field(default_factory=dict)
    any_yaml: bool = False
    packed: Path | None = None
    _held: set[Path] = field(default_factory=set)

    @property
    def problems(self) -> list[ReportError]:
        return [problem for problem in self.refused.values() if not isinstance(problem, Unrelated)]

    @property
    def damage(self) -> list[ReportError]:
        """The problems that matter even when a report was found."""
        return [problem for problem in self.problems if not isinstance(problem, NotAnInput)]

    def holds_any(self, paths: list[Path]) -> bool:
        return not self._held.isdisjoint(paths)

    def add(self, source: Source) -> None:
        self.sources.append(source)
        self._held.update(source.paths())


def archive_stem(name: str) -> str:
    return _ARCHIVE_SUFFIX.sub("", name) or name


def search(path: Path) -> Search:
    """Every report under `path`. Raises the most telling `ReportError` when there is none."""
    try:
        path = Path(os.path.normpath(path.expanduser().absolute()))
        is_folder, is_file = path.is_dir(), path.is_file()
    except (OSError, RuntimeError) as error:
        raise ReportError(f"{path} cannot be read: {first_line(error)}. Check the path.") from error
    if is_folder:
        return _search_folder(path, path.name)
    if not is_file:
        raise ReportError(f"{path} does not exist, or is not a regular file. Check the path.")
    role = sniff(path)
    if role == ARCHIVE:
        return replace(_search_folder(archive.unpacked(path), path.name), packed=path)
    return Search(path.parent, [_named_alone(path, formats.BY_ROLE[role])])


def _search_folder(folder: Path, shown_name: str) -> Search:
    found = look_through(folder, shown_name)
    if not found.sources:
        raise why_empty(found, shown_name)
    return found


def look_through(folder: Path, shown_name: str, *, any_yaml: bool = False) -> Search:
    """Finding nothing is no error. `shown_name` stands for the folder in the names of reports directly in it."""
    found = Search(folder, any_yaml=any_yaml)
    root_name = archive_stem(shown_name)
    raw_logs: list[Path] = []
    for parent, folders, names in os.walk(folder):
        here = Path(parent)
        progress.report(f"Looking for reports in {here.name}", 0)
        if ".logs" in folders:
            raw_logs.append(here / ".logs")
        is_build = here != folder and _BUILD_FOLDER_MARKS.intersection(names)
        folders[:] = sorted(n for n in folders if not (is_build or n.startswith(".") or n in _SKIPPED_FOLDERS))
        _search_files(found, here, names, root_name if here == folder else here.name)
    # The profiler's `.logs` repeats the newest report's device log, so it counts only when nothing else does.
    for logs in [] if found.sources else raw_logs:
        _search_files(found, logs, [entry.name for entry in logs.iterdir()], root_name)
    return found


def why_empty(found: Search, shown_name: str) -> ReportError:
    if found.problems:
        return found.problems[0]
    if found.archives:
        return ReportError(
            f"{shown_name} holds only archives, which are not searched. "
            f"Take out {found.archives[0].name} or another of them, and open that."
        )
    return ReportError(
        f"{shown_name} holds no TT-NN report. Choose a folder with a db.sqlite or an ops_perf_results CSV in it."
    )


def reopen(source: Source) -> Source:
    """A report found earlier, with its files as they are now."""
    own = formats.BY_ROLE[source.files[0][0]]
    if own.is_live:
        sniff(source.main)  # It may have been emptied or damaged since.
        return replace(own.describe(source.main, ""), name=source.name)
    return replace(source, files=tuple((role, path) for role, path in source.files if path.is_file()))


def _search_files(found: Search, folder: Path, names: list[str], folder_name: str) -> None:
    by_role = _recognised(found, [folder / name for name in sorted(names)])
    found.archives += by_role[ARCHIVE]
    for role, own in formats.BY_ROLE.items():
        paths = own.originals(by_role[role])
        if not paths or found.holds_any(paths):
            continue  # There are none, or they came with another report.
        if own.gather:
            found.add(own.gather(paths, folder_name))
        elif len(paths) == 1:
            found.add(_with_companions(own.describe(paths[0], folder_name), by_role))
        else:
            for path in paths:
                found.add(replace(own.describe(path, folder_name), name=path.stem))
    if found.any_yaml:
        for role, own in formats.BY_ROLE.items():
            for path in by_role[role]:
                if path.suffix in _YAML_SUFFIXES and not found.holds_any([path]):
                    found.add(own.describe(path, folder_name))


def _recognised(found: Search, paths: list[Path]) -> dict[str, list[Path]]:
    by_role: dict[str, list[Path]] = {role: [] for role in (*formats.BY_ROLE, ARCHIVE)}
    for path in paths:
        if not _is_opened(path, any_yaml=found.any_yaml):
            continue
        try:
            if path.is_file():
                by_role[sniff(path)].append(path)
        except ReportError as problem:
            found.refused[path] = problem
    return by_role


def _is_opened(path: Path, *, any_yaml: bool) -> bool:
    if not _NEVER_REPORTS.search(path.name):
        return True
    if any_yaml and path.suffix in _YAML_SUFFIXES and not path.name.startswith("."):
        return True
    return any(own.is_searched(path.name) for own in formats.BY_ROLE.values())


def _named_alone(path: Path, own: Format) -> Source:
    """Companions come along only from the producer's own folder: the file has its usual name, and no other has."""
    source = own.describe(path, path.parent.name)
    if own.usual_name and own.originals(list(path.parent.glob(f"{own.usual_name}*"))) == [path]:
        return _with_companions(source, {})
    return source


def _with_companions(source: Source, by_role: dict[str, list[Path]]) -> Source:
    files = list(source.files)
    for role, other in formats.BY_ROLE.items():
        if other.companion and other.companion.of == source.files[0][0]:
            files += other.companion.find(source.main.parent, by_role.get(role))
    return replace(source, files=tuple(files))
