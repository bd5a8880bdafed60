"""A trace or a device log that was saved as an Excel workbook."""

import csv
import io
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from ttviz_core.basics import progress, units
from ttviz_core.basics.errors import ReportError
from ttviz_core.ingest import compression, csv_file

if TYPE_CHECKING:
    import zipfile

_MAIN_PART = "xl/workbook.xml"
_SHARED_TEXTS = "xl/sharedStrings.xml"
# Only sheets are read row by row. Every other part is held in memory, at many times its size.
_MAX_SHARED_TEXT_BYTES = 128 << 20
_MAX_PART_BYTES = 16 << 20
_CHUNK_BYTES = 1 << 20
_EXACT_DIGITS = 15


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return False
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            return _MAIN_PART in archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return False  # Unpacking it names the damage.


def heads(path: Path) -> list[str]:
    """The first rows of each sheet, as CSV."""
    with _sheets(path) as sheets:
        return [_head(path, sheet) for sheet in sheets]


def write_csv(path: Path, required: str, is_data: Callable[[csv_file.Header], bool], target: Path) -> None:
    """Writes out the one sheet that has a column of that name. `is_data` tells it from summaries made of it."""
    with _sheets(path) as sheets:
        headers = {sheet: found for sheet in sheets if (found := csv_file.find_header(_head(path, sheet), required))}
        headers = {sheet: found for sheet, found in headers.items() if is_data(found)}
        if len(headers) != 1:
            titles = units.listing([repr(sheet.title) for sheet in headers])
            raise ReportError(
                f"{path.name} has {len(headers)} sheets with the column {required}: {titles}. "
                "Save the sheet to open as a file of its own."
            )
        ((sheet, header),) = headers.items()
        with target.open("w", encoding="utf-8", errors="replace", newline="") as output:
            _write(output, _rows(path, sheet), len(header.names))


def _head(path: Path, sheet: Any) -> str:
    text = io.StringIO()
    _write(text, itertools.islice(_rows(path, sheet), csv_file.MAX_LINES_ABOVE_HEADER), 0)
    return text.getvalue()


def _write(output: IO[str], rows: Iterable[list[str]], width: int) -> None:
    """A sheet leaves out the empty cells at the end of a row, which in a CSV would mean that it was cut off."""
    csv.writer(output).writerows(cells + [""] * (width - len(cells)) for cells in rows)


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some writers state a wrong extent, which would hide rows.
    with _blaming(path):
        for number, values in enumerate(sheet.iter_rows(values_only=True)):
            if number % 500 == 499:
                progress.report(f"Reading {path.name}, row {number + 1:,}", 0)
            cells = [_text(value) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            yield cells


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        # A longer number was rounded when it entered the sheet, and the exponent shows that to the CSV reader.
        return str(int(value)) if abs(value) < 10**_EXACT_DIGITS else f"{value:.{_EXACT_DIGITS - 1}E}"
    return "" if value is None else str(value)


@contextmanager
def _sheets(path: Path) -> Iterator[list[Any]]:
    import zipfile

    import openpyxl

    with path.open("rb") as file:
        with _blaming(path), warnings.catch_warnings(action="ignore"):
            _check_extent(path, zipfile.ZipFile(file))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield book.worksheets


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    import zipfile

    try:
        yield
    # openpyxl has no error type of its own, and an XML parser's errors are SyntaxErrors.
    except compression.damage_errors(
        zipfile.BadZipFile, SyntaxError, ValueError, LookupError, TypeError, AttributeError, NotImplementedError
    ) as error:
        raise compression.damaged(path.name, error) from error


def _check_extent(path: Path, archive: "zipfile.ZipFile") -> None:
    parts = archive.infolist()
    allowance = compression.Allowance(path.name, path.stat().st_size)
    allowance.spend(size=sum(part.file_size for part in parts), files=len(parts))
    for part in parts:
        limit = _MAX_SHARED_TEXT_BYTES if part.filename == _SHARED_TEXTS else _MAX_PART_BYTES
        if part.file_size > limit and part.filename.endswith((".xml", ".rels")) and not _has_short_rows(archive, part):
            raise ReportError(f"{path.name} is too large to read as a workbook. Save its sheet as CSV.")


def _has_short_rows(archive: "zipfile.ZipFile", part: "zipfile.ZipInfo") -> bool:
    if not part.filename.startswith("xl/worksheets/"):
        return False
    since_row = 0
    with archive.open(part) as stream:
        while since_row <= _MAX_PART_BYTES and (chunk := stream.read(_CHUNK_BYTES)):
            since_row = 0 if b"row>" in chunk else since_row + len(chunk)
    return since_row <= _MAX_PART_BYTES
