"""Finds the reports in a file, folder or archive."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, side_files, sqlite_file, timeline_files
from ttviz_core.ingest.sniff import Content, NotAnInput, Unrelated, sniff

DEVICE_LOG_NAME = "profile_log_device.csv"

# A source tree holds tens of thousands of files that cannot be reports; opening each would make a scan slow.
_NEVER_REPORTS = re.compile(
    r"\.(py[ci]?|[ch](pp|c)?|o|a|so|elf|md|rst|cmake|sh|ya?ml|png|svg|jpe?g|pt|bin|tensorbin|lock|whl|tracy)$"
    r"|-(wal|shm|journal)$|^\."
)
_SKIPPED_FOLDERS = {"__MACOSX", "__pycache__", "node_modules", "tensors", "third_party"}
_BUILD_FOLDER_MARKS = {"pyvenv.cfg", "CMakeCache.txt"}
_ARCHIVE_SUFFIX = re.compile(r"\.(zip|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_CSV_SUFFIX = re.compile(r"\.csv", re.IGNORECASE)


@dataclass
class Search:
    """`folder` is what the reports' paths are relative to: for an archive, its unpacked copy."""

    folder: Path
    sources: list[Source] = field(default_factory=list)
    problems: list[ReportError] = field(default_factory=list)
    archives: list[Path] = field(default_factory=list)

    @property
    def damage(self) -> list[ReportError]:
        """The problems that matter even when a report was found."""
        return [problem for problem in self.problems if not isinstance(problem, NotAnInput)]


def archive_stem(name: str) -> str:
    return _ARCHIVE_SUFFIX.sub("", name) or name


def search(path: Path) -> Search:
    """Every report under `path`. Raises the most telling `ReportError` when there is none."""
    path = Path(os.path.normpath(path.expanduser().absolute()))
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError as error:
        raise ReportError(f"{path} cannot be read: {first_line(error)}. Check the path.") from error
    if is_folder:
        return search_folder(path, path.name)
    if not is_file:
        raise ReportError(f"{path} does not exist, or is not a regular file. Check the path.")
    content = sniff(path)
    if content is Content.ARCHIVE:
        return search_folder(archive.unpacked(path), path.name)
    return Search(path.parent, [_describe(path, content, _companions(path), path.parent.name)])


def search_folder(folder: Path, shown_name: str) -> Search:
    """`shown_name` stands for the folder in messages, and in the names of reports that lie directly in it."""
    found = Search(folder)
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
    if found.sources:
        return found
    if found.problems:
        raise found.problems[0]
    if found.archives:
        raise ReportError(
            f"{shown_name} holds only archives, which are not searched. "
            f"Take out {found.archives[0].name} or another of them, and open that."
        )
    raise ReportError(
        f"{shown_name} holds no TT-NN report. Choose a folder with a db.sqlite or an ops_perf_results CSV in it."
    )


def _search_files(found: Search, folder: Path, names: list[str], folder_name: str) -> None:
    contents: dict[Content, list[Path]] = {content: [] for content in Content}
    for name in sorted(names):
        path = folder / name
        is_of_cluster = name.startswith("cluster_desc") or side_files.is_mesh_mapping(name)
        if (_NEVER_REPORTS.search(name) and not is_of_cluster) or not path.is_file():
            continue
        try:
            contents[sniff(path)].append(path)
        except Unrelated:
            continue
        except ReportError as problem:
            found.problems.append(problem)
    found.archives += contents.pop(Content.ARCHIVE)
    timelines, descriptors = contents.pop(Content.TIMELINE), contents.pop(Content.CLUSTER)
    is_pair = len(contents[Content.OPS_CSV]) == len(contents[Content.DEVICE_LOG]) == 1
    companions = [("device_log", contents.pop(Content.DEVICE_LOG)[0])] if is_pair else []
    if len(contents[Content.OPS_CSV]) == 1:
        companions += timeline_files.beside_trace(folder)
    for content, paths in contents.items():
        for path in paths:
            source = _describe(path, content, companions, folder_name)
            found.sources.append(source if len(paths) == 1 else replace(source, name=path.stem))
    is_part_of_trace = any(source.kind == "perf" and set(source.paths()) & set(timelines) for source in found.sources)
    if timelines and not is_part_of_trace:
        files = timeline_files.listed(folder, timelines)
        name = folder.parent.name if folder_name == timeline_files.FOLDER else folder_name
        found.sources.append(Source("npe", timeline_files.stem(files[0][1]) if len(files) == 1 else name, tuple(files)))
    if descriptors and not contents[Content.MEMORY_DB]:
        found.sources.append(_describe(descriptors[0], Content.CLUSTER, [], folder_name))


def _companions(path: Path) -> list[tuple[str, Path]]:
    """What belongs to an ops CSV that was named by itself, if it is the only one in the profiler's folder."""
    if not path.name.startswith("ops_perf_results") or len(list(path.parent.glob("ops_perf_results*"))) > 1:
        return []
    log = path.with_name(DEVICE_LOG_NAME)
    return [*([("device_log", log)] if log.is_file() else []), *timeline_files.beside_trace(path.parent)]


def _describe(path: Path, content: Content, companions: list[tuple[str, Path]], folder_name: str) -> Source:
    if content is Content.MEMORY_DB:
        beside = side_files.find(path.parent) if path.stem == "db" else []
        journals = [("journal", journal) for journal in sqlite_file.journals(path)]
        # Each host of a multi-host run has a config, and a name, of its own.
        is_one_host = sum(role == "config" for role, _ in beside) == 1
        name = (is_one_host and side_files.report_name(beside)) or (folder_name if path.stem == "db" else path.stem)
        return Source("memory", name or path.stem, (("db", path), *journals, *beside))
    if content is Content.TIMELINE:
        return Source("npe", timeline_files.stem(path), (("timeline", path),))
    if content is Content.CLUSTER:
        beside = [(role, file) for role, file in side_files.find(path.parent) if role in ("cluster", "mesh")]
        if ("cluster", path) in beside:
            return Source("cluster", folder_name or path.stem, tuple(beside))
        return Source("cluster", path.stem, (("cluster", path),))
    stem = _CSV_SUFFIX.split(path.name)[0].removesuffix(path.suffix)
    is_generic = stem in ("ops_perf_results", "profile_log_device") and folder_name.strip(".") not in ("", "logs")
    name = folder_name if is_generic else stem.removeprefix("ops_perf_results_")
    if content is Content.DEVICE_LOG:
        return Source("perf", name, (("device_log", path),))
    return Source("perf", name, (("ops", path), *companions))


def reopen(source: Source) -> Source:
    """A report found earlier, with its files as they are now. A database gains and loses files while it is written."""
    if source.kind == "memory":
        return replace(_describe(source.main, sniff(source.main), [], ""), name=source.name)
    return replace(source, files=tuple((role, path) for role, path in source.files if path.is_file()))
