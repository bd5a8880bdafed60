"""CSV files as profilers write them and as spreadsheets and Windows save them again."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ttviz_core.errors import ReportError, first_line
from ttviz_core.ingest import compression
from ttviz_core.sql.catalog import literal

_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 50
_HEAD_BYTES = 1 << 18
_MAX_CELL_CHARS = 1 << 24


@dataclass(frozen=True)
class Header:
    """`names` are trimmed and in upper case; `spellings` are as the file has them."""

    names: tuple[str, ...]
    spellings: tuple[str, ...]
    delimiter: str
    lines_above: tuple[str, ...]

    def cell(self, *names: str) -> str:
        """SQL for the first of these columns that the file has, in a query over `scan`."""
        return next(
            (f"c{self.names.index(name.upper())}" for name in names if name.upper() in self.names), "NULL::VARCHAR"
        )

    def scan(self, path: Path, options: str = "") -> str:
        """SQL that reads every cell as text. Nothing is sniffed, which is slow and can guess wrong."""
        columns = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(len(self.names)))
        return (
            f"read_csv({literal(_without_wildcards(path))}, columns = {{{columns}}}, auto_detect = false, "
            f"header = true, skip = {len(self.lines_above)}, delim = {literal(self.delimiter)}, "
            f"compression = 'none', hive_partitioning = false, {options or _STANDARD_QUOTING})"
        )


_STANDARD_QUOTING = """quote = '"', escape = '"'"""


def _without_wildcards(path: Path) -> str:
    return "".join(f"[{character}]" if character in "[*?" else character for character in str(path))


def encoding_of(head: bytes) -> str:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if head[1:8:2] == b"\0" * 4:
        return "utf-16-le"
    return "utf-16-be" if head[0:8:2] == b"\0" * 4 else "utf-8-sig"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def find_header(text: str, required: str) -> Header | None:
    """The first line with a column of that name, under any delimiter, case or padding."""
    lines = io.StringIO(text, newline=None).read().split("\n", _MAX_LINES_ABOVE_HEADER)[:_MAX_LINES_ABOVE_HEADER]
    for number, line in enumerate(lines):
        if required not in _normal(line):
            continue
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            try:
                spellings = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
            except csv.Error:
                continue
            names = tuple(_normal(cell) for cell in spellings)
            if required in names and len(names) > 1:
                return Header(names, tuple(spellings), delimiter, tuple(lines[:number]))
    return None


def _normal(name: str) -> str:
    return " ".join(name.upper().split())


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    try:
        with path.open("rb") as file:
            encoding = encoding_of(compression.decompressed(file).read(8))
            file.seek(0)
            yield io.TextIOWrapper(compression.decompressed(file), encoding, errors="replace", newline="")
    except compression.damage_errors() as error:
        raise ReportError(f"{path.name} could not be read to its end ({first_line(error)}). Copy it again.") from error


def read_header(path: Path, required: str) -> Header:
    with open_text(path) as text:
        header = find_header(text.read(_HEAD_BYTES), required)
    if header is None:
        raise ReportError(f"{path.name} has no {required} column any more. Open the file again.")
    return header


def is_plain(path: Path, header: Header) -> bool:
    """Whether DuckDB can be given the file as it is."""
    with path.open("rb") as file:
        head = file.read(8)
    return header.delimiter == "," and not compression.codec(head) and encoding_of(head) == "utf-8-sig"


def records(path: Path, header: Header, *, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row below the header that holds anything, with its line number. Slow but forgiving."""
    csv.field_size_limit(_MAX_CELL_CHARS)
    with open_text(path) as text:
        for _ in range(len(header.lines_above) + 1):
            text.readline()
        reader = csv.reader(text, delimiter=header.delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
        try:
            for cells in reader:
                if any(cell.strip() for cell in cells):
                    yield reader.line_num + len(header.lines_above) + 1, cells
        except csv.Error as error:
            raise ReportError(f"{path.name} is not valid CSV ({first_line(error)}). Copy it again.") from error
