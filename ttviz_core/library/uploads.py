"""Receives uploaded files, and finds the reports among them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

from ttviz_core.basics.errors import ReportError
from ttviz_core.basics.kinds import KIND_LABELS
from ttviz_core.engine.source import Source
from ttviz_core.ingest import archive, detect
from ttviz_core.ingest.compression import Allowance
from ttviz_core.ingest.sniff import ARCHIVE, sniff
from ttviz_core.library.fates import Ledger

# Stands for the folder of files that came without one. A report that is named after it needs a better name.
_NO_FOLDER = "upload"


def receive(files: Iterable[tuple[str, IO[bytes]]], staging: Path, ledger: Ledger) -> detect.Search:
    """Raises the most telling error if there is no report. Otherwise the ledger has each file that is none."""
    received = staging / "received"
    paths = _write(files, received, ledger)
    if not paths:
        raise ReportError("The upload holds no files. Choose a report's folder, file or archive.")
    archives = list(filter(_is_archive, paths))
    _unpack(archives, staging, ledger)
    search = detect.look_through(received, _NO_FOLDER, any_yaml=True)
    ledger.note(search, shown=PurePosixPath())
    # A file that was chosen by itself is answered for. A folder may hold any number of files that are no reports.
    held = {path for source in search.sources for path in source.paths()}
    loose = [path for path in paths if "/" not in ledger.shown(path) or len(paths) == 1]
    for path in loose:
        is_used = path in held or (path in archives and any(own.is_relative_to(_contents(path)) for own in held))
        if not is_used and not ledger.is_skipped(path):
            problem = ledger.skip(path, _why_unused(path), is_damage=False)
            if len(paths) == 1 and not (search.problems or search.archives):
                raise problem
    if not search.sources:
        raise next(iter(ledger.problems), None) or detect.why_empty(search, "The upload")
    search.sources = [_named(source) for source in search.sources]
    return search


def _write(files: Iterable[tuple[str, IO[bytes]]], received: Path, ledger: Ledger) -> list[Path]:
    """The second file of some name goes in a second folder, with the other second ones."""
    allowance = Allowance("The upload")
    counts: Counter[PurePosixPath] = Counter()
    paths = []
    for name, stream in files:
        relative = PurePosixPath(name.replace("\\", "/"))
        counts[relative] += 1
        number = counts[relative]
        folder = received if number == 1 else received / f"{_NO_FOLDER} {number}" / _NO_FOLDER
        archive.Unpacker(folder, allowance).add(name, stream)
        if (path := folder / relative).is_file():
            ledger.names[path] = str(relative) if number == 1 else f"{relative} ({number})"
            paths.append(path)
    return paths


def _unpack(archives: list[Path], staging: Path, ledger: Ledger) -> None:
    # They share one allowance, or many small ones would multiply the limits.
    allowance = Allowance("The upload", sum(path.stat().st_size for path in archives))
    for number, path in enumerate(archives):
        scratch = staging / f"archive{number}"
        scratch.mkdir()
        packed, unpacked = path.rename(scratch / path.name), staging / f"contents{number}"
        try:
            archive.unpack(packed, unpacked, allowance)
        except ReportError as problem:
            if allowance.is_exceeded:
                raise
            ledger.skip(path, problem)
        else:
            path.mkdir()
            unpacked.rename(_contents(path))
            ledger.names[_contents(path)] = ledger.shown(path)
        packed.unlink()


def _contents(path: Path) -> Path:
    """Where an archive is unpacked: by itself, so that `a.zip` and `a.tgz` cannot overwrite each other's files."""
    return path / detect.archive_stem(path.name)


def _is_archive(path: Path) -> bool:
    try:
        return sniff(path) == ARCHIVE
    except ReportError:
        return False


def _why_unused(path: Path) -> ReportError:
    if path.is_dir():
        return ReportError(f"{path.name} holds no TT-NN report. Pack a folder with a db.sqlite or an ops CSV in it.")
    try:
        sniff(path)
    except ReportError as problem:
        return problem
    return ReportError(f"{path.name} could belong to several of these reports, or to none. Add it with its own only.")


def _named(source: Source) -> Source:
    if source.name != _NO_FOLDER:
        return source
    return replace(source, name=f"{KIND_LABELS[source.kind]} of {datetime.now():%d %b %H:%M}")
