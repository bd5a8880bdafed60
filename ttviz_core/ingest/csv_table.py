"""Fills a table from CSV files. DuckDB reads each as it is, and at the first odd row they are tidied instead."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb

from ttviz_core.basics.errors import ReportError
from ttviz_core.engine.job import Job
from ttviz_core.engine.source import Source
from ttviz_core.ingest import csv_file, text_file, workbook
from ttviz_core.ingest.csv_file import Header
from ttviz_core.ingest.csv_tidy import NumberColumns, Tidier

_CHUNK_BYTES = 1 << 20
_TAIL_BYTES = 1 << 18
# A character takes up to four bytes, and tidying quotes every cell.
_TIDY_OPTIONS = f"{csv_file.STANDARD_QUOTING}, max_line_size = {5 * csv_file.MAX_ROW_CHARS}"


@dataclass(frozen=True)
class File:
    """`path` is uncompressed UTF-8: the original, or a copy. `preamble` is the text above the original's header."""

    name: str
    path: Path
    header: Header
    layout: NumberColumns
    preamble: str
    is_tidied: bool = False
    notes: tuple[str, ...] = ()
    cut_off_line: int | None = None

    def ends_inside_a_row(self) -> bool:
        if self.is_tidied:
            return self.cut_off_line is not None
        last_line = re.split(rb"[\r\n]", _tail(self.path))[-1]
        return bool(last_line.strip()) and last_line.count(self.header.delimiter.encode()) < len(self.header.names) - 1

    def rows(self, wanted: str, *, options: str, is_usual: str) -> str:
        """SQL for the rows that pass `wanted`. `options` and the test `is_usual` describe the profiler's own files."""
        if self.is_tidied:
            return f"FROM {self.header.scan(self.path, _TIDY_OPTIONS)} WHERE {wanted}"
        # One expression, because DuckDB reorders filters, and an odd row must not be dropped before it is noticed.
        test = f"CASE WHEN {is_usual} THEN {wanted} ELSE error('odd row') END"
        return f"FROM {self.header.scan(self.path, options)} WHERE {test}"


@dataclass(frozen=True)
class CsvFormat:
    """`role` names the files, and `required` is the column that marks their header.

    `assemble` may write a CSV to read in place of one of the report's files, and says whether it did.
    """

    role: str
    required: str
    layout: Callable[[Header], NumberColumns]
    assemble: Callable[[Source, Path, Path], bool] = lambda source, path, target: False


def write(job: Job, table: str, form: CsvFormat, select: Callable[[int, File], str]) -> list[File]:
    """`select` gives the query for one host's file."""
    paths = job.source.paths(form.role)
    files = [_opened(job.source, path, form, job.scratch / f"text{host}.csv") for host, path in enumerate(paths)]

    def write_from(readable: list[File]) -> list[File]:
        query = " UNION ALL ".join(select(host, file) for host, file in enumerate(readable))
        job.write(table, query, task=f"Reading {paths[0].name}")
        return readable

    if all(map(_suits_duckdb, files)):
        try:
            return write_from(files)
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException):
            pass  # Ragged rows, stray bytes or odd numbers: tidying mends them or names the line.
    return write_from([_tidied(file, job.scratch / f"tidy{host}.csv") for host, file in enumerate(files)])


def _suits_duckdb(file: File) -> bool:
    """DuckDB miscounts blank and quoted lines above the header, and drops a huge last line without a word."""
    if any(not line.strip() or '"' in line for line in file.header.lines_above):
        return False
    tail = _tail(file.path).rstrip(b"\r\n")
    return file.path.stat().st_size <= _TAIL_BYTES or b"\n" in tail or b"\r" in tail


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return file.read()


def _opened(source: Source, path: Path, form: CsvFormat, copy: Path) -> File:
    name = path.name
    if form.assemble(source, path, copy):
        path = copy
    elif workbook.is_workbook(path):
        workbook.write_csv(path, form.required, lambda header: len(form.layout(header).figures) > 0, copy)
        path = copy
    elif not text_file.is_plain(path):
        with text_file.utf8_reader(path) as read, copy.open("wb") as output:
            while chunk := read(_CHUNK_BYTES):
                output.write(chunk)
        path = copy
    header = csv_file.read_header(path, form.required, name)
    layout = form.layout(header)
    for column in layout.figures:
        if header.names.count(header.names[column]) > 1:
            raise ReportError(f"{name} has two columns named {header.spellings[column]}. Rename or delete the copy.")
    return File(name, path, header, layout, " ".join(header.lines_above))


def _tidied(file: File, target: Path) -> File:
    tidier = Tidier(file.path, file.header, file.layout, file.name)
    notes = tuple(tidier.write(target))
    header = Header(file.header.spellings, ",", ())
    return replace(file, path=target, header=header, is_tidied=True, notes=notes, cut_off_line=tidier.cut_off_line)
