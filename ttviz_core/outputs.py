"""The one writer of the files that users ask for. It is atomic, and never writes onto an input or a report."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ttviz_core.basics import atomic, settings
from ttviz_core.basics.errors import ReportError, first_line, require_utf8
from ttviz_core.engine.source import Source
from ttviz_core.ingest import formats, side_files, sniff

# DuckDB ends its message with the system's reason, sometimes inside JSON.
_REASON = re.compile(r': ([A-Z][\w /]+)(?:"[^:]*.*)?$')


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
        _refuse_overwriting(target, inputs)
        with atomic.replacing(target.resolve()) as draft:
            yield draft
    except BrokenPipeError:
        pass  # The reader has seen enough, as `head` does.
    except OSError as error:
        raise _failure(target, first_line(error)) from error
    except duckdb.IOException as error:
        reason = _REASON.search(first_line(error))
        raise _failure(target, reason[1] if reason else "the disk refused it") from error


def _failure(target: Path, reason: str) -> ReportError:
    return ReportError(f"{target} could not be written: {reason}. Choose a folder that exists and has space.")


def _refuse_overwriting(target: Path, inputs: Iterable[Source]) -> None:
    if target.resolve().is_relative_to(settings.home().resolve() / "library"):
        what = "in ttviz's library"
    elif not target.exists():
        return
    elif any(path.exists() and target.samefile(path) for source in inputs for path in source.paths()):
        what = "one of the inputs"
    elif _is_of_a_report(target.resolve()):
        what = "a report"
    else:
        return
    raise ReportError(f"{target} is {what}, and was left as it is. Choose another name for the output.")


def _is_of_a_report(path: Path) -> bool:
    if side_files.is_one(path.name) and path.with_name("db.sqlite").exists():
        return True
    try:
        role = sniff.sniff(path)
    except sniff.NotAnInput:
        return False
    except ReportError:
        return path.stat().st_size > 0  # A damaged report may be its owner's only copy.
    return role == sniff.ARCHIVE or not any(map(formats.BY_ROLE[role].is_output, sniff.heads(path)))
