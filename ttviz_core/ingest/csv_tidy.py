"""Writes a CSV that a spreadsheet or a person has saved back in the profiler's own form, and says what was lost."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.ingest import csv_file, csv_numbers
from ttviz_core.ingest.csv_file import Header

TOTAL_LABELS = ("total", "totals", "grand total")
ORIGINAL = "Open the profiler's own file instead."

_PLACEHOLDERS = {"", "-", "nan", "inf", "-inf", "infinity", "n/a", "na", "none", "null"}
_UNIT = re.compile(r"\[(\w+)\]$|\((%)\)$")


class NumberKind(Enum):
    """What a column of numbers holds, which decides what becomes of a rounded one."""

    EXACT = auto()  # An id, a size or a cycle that others are subtracted from. The file is refused.
    OPTIONAL = auto()  # The same, but ttviz can do without it. It becomes unknown.
    MEASURE = auto()  # Still good for its leading digits.
    PERCENTAGE = auto()  # Likewise, and never reaches the thousands.


@dataclass(frozen=True)
class NumberColumns:
    """Column positions in one file. The profiler fills `proof` in every row, so a row without it is someone's own."""

    figures: Mapping[int, NumberKind]
    proof: int | None


class Tidier:
    def __init__(self, path: Path, header: Header, layout: NumberColumns, shown_name: str) -> None:
        self._path = path
        self._header = header
        self._layout = layout
        self._name = shown_name
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self.cut_off_line: int | None = None

    def write(self, target: Path) -> list[str]:
        """Returns what a reader of the figures should know."""
        with target.open("w", encoding="utf-8", newline="") as output:
            writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_ALL)
            writer.writerow(self._header.spellings)
            for line, cells in self._whole_rows():
                if not self._is_entry(cells):
                    self._count("foreign", f"line {line:,}")
                    continue
                for column, figure in self._layout.figures.items():
                    cell = cells[column]
                    if cell and not (cell.isascii() and cell.isdigit()):
                        cells[column] = self._number(cell, line, column, figure)
                writer.writerow(cells)
        return list(self._notes())

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        return csv_file.records(self._path, self._header, self._name)

    def _whole_rows(self) -> Iterator[tuple[int, list[str]]]:
        """A short row has lost only empty cells, unless it is the last and the file was cut inside it."""
        width = len(self._header.names)
        held: tuple[int, list[str]] | None = None
        first_length, has_short_rows = 0, False
        for line, cells in self._records():
            if cells[0].startswith("```"):
                continue
            if len(cells) > width and self._header.names[-1] == "META DATA" and cells[width - 1].startswith("{"):
                cells[width - 1 :] = [self._header.delimiter.join(cells[width - 1 :])]
            first_length = first_length or len(cells)
            # Empty cells beyond the header are harmless only when every row has them; otherwise this one has shifted.
            if len(cells) > width and (any(cells[width:]) or len(cells) != first_length):
                raise ReportError(
                    f"{self._name}, line {line:,}: {len(cells)} cells under a header of {width}. "
                    "Mend that row, or copy the profiler's file again."
                )
            if held:
                has_short_rows = True
                yield held
            whole = line, (cells + [""] * (width - len(cells)))[:width]
            held = whole if len(cells) < width else None
            if not held:
                yield whole
        if held and has_short_rows and self._ends_with_line_end():
            yield held
        elif held:
            self.cut_off_line = held[0]

    def _ends_with_line_end(self) -> bool:
        with self._path.open("rb") as file:
            file.seek(-1, 2)
            return file.read() in b"\r\n"

    def _is_entry(self, cells: list[str]) -> bool:
        proof = self._layout.proof
        if cells[:2] == list(self._header.spellings[:2]):
            return False
        if proof is not None and cells[proof]:
            return True
        return not self._has_proof and not any(cell.lower() in TOTAL_LABELS for cell in cells)

    @cached_property
    def _has_proof(self) -> bool:
        proof = self._layout.proof
        return proof is not None and any(any(cells[proof : proof + 1]) for _, cells in self._records())

    @cached_property
    def _habits(self) -> csv_numbers.Habits:
        return csv_numbers.Habits(cells for _, cells in self._records())

    def _number(self, cell: str, line: int, column: int, figure: NumberKind) -> str:
        # `32[19]` is a padded and a logical size. Spreadsheets take it for text and leave it alone.
        if cell.lower() in _PLACEHOLDERS or cell.endswith("]"):
            return cell
        spelling = self._header.spellings[column]
        unit = _UNIT.search(spelling)
        number = csv_numbers.parse(cell.removesuffix(unit[1] or unit[2]).rstrip() if unit else cell)
        where = f"{cell[:40]!r} under {spelling} in line {line:,}"
        if number is None:
            self._count("text", where)
            return ""
        if number.is_rounded:
            if figure is NumberKind.EXACT:
                raise ReportError(f"{self._name} has lost digits in a spreadsheet, such as {where}. {ORIGINAL}")
            self._count("dropped" if figure is NumberKind.OPTIONAL else "rounded", where)
            return "" if figure is NumberKind.OPTIONAL else number.plain()
        if not number.is_ambiguous or figure is NumberKind.PERCENTAGE:
            return number.plain()
        is_separator = self._habits.is_separator(number.mark, column, self._header.delimiter)
        if is_separator is None:
            raise ReportError(
                f"{self._name} has {where}, which could be a decimal or {number.plain(mark_is_separator=True)}. "
                "Save it without thousands separators, or open the profiler's own file."
            )
        return number.plain(mark_is_separator=is_separator)

    def _count(self, fault: str, where: str) -> None:
        self._counts[fault] += 1
        self._first.setdefault(fault, where)

    def _notes(self) -> Iterator[str]:
        for fault, count in self._counts.items():
            cells, first = units.count(count, "cell"), self._first[fault]
            yield {
                "foreign": f"{self._name} has {units.count(count, 'row')} that the profiler did not write, such as a "
                f"total or a second header, first in {first}. Such rows are left out.",
                "text": f"{self._name} has text for a number in {cells}, first {first}. Such cells count as unknown.",
                "rounded": f"A spreadsheet has rounded {cells} of {self._name}, first {first}, so times and the order "
                "of ops may be off.",
                "dropped": f"A spreadsheet has cut the digits of {cells} of {self._name}, first {first}. Such cells "
                "count as unknown.",
            }[fault]
