"""The header and rows of a CSV file, under any delimiter, letter case or padding."""

import csv
import io
import itertools
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine.catalog import literal, pattern

MAX_LINES_ABOVE_HEADER = 50
# DuckDB's own limit, so that both readers take the same files.
MAX_ROW_CHARS = 2_000_000
MAX_COLUMNS = 10_000
STANDARD_QUOTING = """quote = '"', escape = '"'"""

_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Header:
    """`spellings` are the column names as the file has them."""

    spellings: tuple[str, ...]
    delimiter: str
    lines_above: tuple[str, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(normal, self.spellings))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name.replace(" ", ""): index for index, name in reversed(list(enumerate(self.names)))}

    def position(self, *names: str) -> int | None:
        """Of the first of these columns that the file has, however its words are spaced."""
        keys = (normal(name).replace(" ", "") for name in names)
        return next((self._positions[key] for key in keys if key in self._positions), None)

    def cell(self, *names: str) -> str:
        """SQL for that column, in a query over `scan`."""
        index = self.position(*names)
        return "NULL::VARCHAR" if index is None else f"c{index}"

    def scan(self, path: Path, options: str) -> str:
        """SQL that reads every cell as text. Nothing is sniffed, which is slow and can guess wrong."""
        columns = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(len(self.names)))
        return (
            f"read_csv({literal(pattern(path))}, columns = {{{columns}}}, auto_detect = false, "
            f"header = true, skip = {len(self.lines_above)}, delim = {literal(self.delimiter)}, "
            f"compression = 'none', hive_partitioning = false, {options})"
        )


def normal(name: str) -> str:
    """Upper case, with single spaces for padding and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).upper().replace("_", " ").split())


def find_header(text: str, required: str) -> Header | None:
    """The first line with a column of that name."""
    return _header_among(io.StringIO(text, newline=""), required)


def lines_above_header(text: str, required: str) -> int | None:
    """However many they are, for telling the user of a header that lies beyond the limit."""
    lines = io.StringIO(text, newline="") if required in normal(text) else ()
    return next((number for number, line in enumerate(lines) if find_header(line, required)), None)


def read_header(path: Path, required: str, shown_name: str) -> Header:
    """`path` is uncompressed UTF-8, as for `records`."""
    header = _header_among(_lines(path, shown_name), required)
    if header is None:
        raise ReportError(f"{shown_name} has no {required} column any more. Open the file again.")
    if len(header.names) > MAX_COLUMNS:
        raise ReportError(f"{shown_name} has more than {MAX_COLUMNS:,} columns. Copy the profiler's file again.")
    return header


def _header_among(lines: Iterator[str], required: str) -> Header | None:
    above: list[str] = []
    for line in itertools.islice(lines, MAX_LINES_ABOVE_HEADER):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True) if required in normal(line) else ():
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            header = Header(tuple(cell.strip() for cell in cells), delimiter, tuple(above))
            if required in header.names and len(cells) > 1:
                return header
        above.append(line.rstrip("\r\n"))
    return None


def _lines(path: Path, shown_name: str) -> Iterator[str]:
    size = path.stat().st_size
    with path.open("rb") as raw, io.TextIOWrapper(raw, "utf-8-sig", "replace", newline="") as file:
        for number in itertools.count(1):
            if not (line := file.readline(MAX_ROW_CHARS + 1)):
                return
            if len(line) > MAX_ROW_CHARS:
                raise _too_long(shown_name, number)
            if number % 2000 == 0:
                progress.report(f"Reading {shown_name}", raw.tell(), size)
            yield line


def _too_long(shown_name: str, line: int) -> ReportError:
    return ReportError(
        f"{shown_name}, line {line:,}: the row is longer than {MAX_ROW_CHARS:,} characters, or opens a quote that "
        "it never closes. Mend that row, or copy the profiler's file again."
    )


def records(path: Path, header: Header, shown_name: str) -> Iterator[tuple[int, list[str]]]:
    """The trimmed cells of each row that holds anything, with the number of its first line. Slow but forgiving."""
    start = skipped = len(header.lines_above) + 1
    row_chars = 0

    def counted_lines() -> Iterator[str]:
        nonlocal row_chars
        for line in itertools.islice(_lines(path, shown_name), skipped, None):
            row_chars += len(line)
            if row_chars > MAX_ROW_CHARS:
                raise _too_long(shown_name, start + 1)
            yield line

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
    reader = csv.reader(counted_lines(), delimiter=header.delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            end = reader.line_num + skipped
            if end > start + 1 and any(_holds_a_row(cell, header) for cell in cells):
                raise _too_long(shown_name, start + 1)
            if any(cells := [cell.strip() for cell in cells]):
                yield start + 1, cells
            start, row_chars = end, 0
    except csv.Error as error:
        raise ReportError(f"{shown_name} is not valid CSV ({first_line(error)}). Copy it again.") from error


def _holds_a_row(cell: str, header: Header) -> bool:
    """A stray quote makes one cell of the rows that follow it."""
    return len(cell.splitlines()) > 1 and cell.count(header.delimiter) >= len(header.names) - 1
