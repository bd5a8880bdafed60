"""The one writer of the files that users ask for. It is atomic, and never writes onto an input or a report."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ttviz_core.basics import atomic, settings
from ttviz_core.basics.errors import ReportError, first_line, require_utf8
from ttviz_core.engine.source import Source
from ttviz_core.ingest import side_files, sniff

# DuckDB ends its message with the system's reason, sometimes inside JSON.
_REASON = re.compile(r': ([A-Z][\w /]+)(?:"[^:]*.*)?$')
# How the per-op table and the stacked report begin. They are reports too, but a repeated command must replace them.
_TABLE_STARTS = (b"ID,Total %,", b"Total % [%],")


def save(target: Path, content: bytes, inputs: Iterable[Source] = ()) -> None:
    with writing(target, inputs) as path:
        path.write_bytes(content)


@contextmanager
def writing(target: Path, inputs: Iterable[Source] = ()) -> Iterator[Path]:
    """Yields the path to write to. After an error, an earlier file of that name is as it was."""
    require_utf8(target.resolve())
    try:
        # A pipe or a terminal cannot be replaced, and standard output may be open on a file.
        if target.exists() and (not target.is_file() or target.is_relative_to("/dev")):
            yield target
            return
        if target.resolve().is_relative_to(settings.home().resolve() / "library"):
            raise _refusal(target, "in ttviz's library")
        if target.exists() and any(_is_among(target, source) for source in inputs):
            raise _refusal(target, "one of the inputs")
        with atomic.replacing(target.resolve()) as draft:
            yield draft
            if target.exists() and _is_of_a_report(target.resolve()) and not _are_tables_of_one_kind(target, draft):
                raise _refusal(target, "a report")
    except BrokenPipeError:
        pass  # The reader has seen enough, as `head` does.
    except OSError as error:
        raise _failure(target, first_line(error)) from error
    except duckdb.IOException as error:
        reason = _REASON.search(first_line(error))
        raise _failure(target, reason[1] if reason else "the disk refused it") from error


def _failure(target: Path, reason: str) -> ReportError:
    return ReportError(f"{target} could not be written: {reason}. Choose a folder that exists and has space.")


def _refusal(target: Path, what: str) -> ReportError:
    return ReportError(f"{target} is {what}, and was left as it is. Choose another name for the output.")


def _is_among(target: Path, source: Source) -> bool:
    return any(path.exists() and target.samefile(path) for path in source.paths())


def _is_of_a_report(path: Path) -> bool:
    if side_files.is_one(path.name) and path.with_name("db.sqlite").exists():
        return True
    try:
        sniff.sniff(path)
    except sniff.Unrelated:
        return False
    except ReportError:
        return path.stat().st_size > 0  # A damaged report, or a raw log, may be its owner's only copy.
    return True


def _are_tables_of_one_kind(*paths: Path) -> bool:
    heads = [sniff.read_head(path) for path in paths]
    return any(all(head.startswith(start) for head in heads) for start in _TABLE_STARTS)
