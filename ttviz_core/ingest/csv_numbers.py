"""Numbers as spreadsheets spell them: with decimal commas, thousands separators, or rounded to a power of ten."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

_NUMBER = re.compile(
    r"""(?P<sign>[-+]?)
    (?P<whole>[0-9]{1,40} | [1-9][0-9]{0,2} (?P<separator>[.,\ '’]) (?:[0-9]{2,3}(?P=separator)){0,12} [0-9]{3})
    (?: (?P<mark>(?!(?P=separator))[.,]) (?P<fraction>[0-9]{0,40}) )?
    (?: [eE] (?P<exponent>[-+]?[0-9]{1,3}) )?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Number:
    """`separator` stands between thousands, and `mark` before the fraction. Each is empty when absent."""

    sign: str
    whole: str
    separator: str
    mark: str
    fraction: str
    exponent: str

    @property
    def is_ambiguous(self) -> bool:
        """Like `1.234`, whose mark may be a thousands separator."""
        looks_grouped = len(self.fraction) == 3 and len(self.whole) <= 3 and self.whole[0] != "0"
        return looks_grouped and not self.exponent

    @property
    def is_rounded(self) -> bool:
        """Like `1.23E+11`, whose digits stop short of the units."""
        return int(self.exponent or 0) > len(self.fraction)

    def plain(self, *, mark_is_separator: bool = False) -> str:
        digits = self.whole.replace(self.separator, "") + ("" if mark_is_separator else ".") + self.fraction
        whole, _, fraction = f"{Decimal(f'{self.sign}{digits}e{self.exponent or 0}'):f}".partition(".")
        return f"{whole}.{fraction}".rstrip("0").rstrip(".")


def parse(cell: str) -> Number | None:
    match = _NUMBER.fullmatch(unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-"))
    return Number(**match.groupdict("")) if match else None


class Habits:
    """How one file uses points and commas, learnt from those of its numbers that leave no doubt."""

    def __init__(self, rows: Iterable[list[str]]) -> None:
        self._separators: set[str] = set()
        self._columns_by_mark: dict[str, set[int]] = {".": set(), ",": set()}
        for cells in rows:
            for column, cell in enumerate(cells):
                if cell[-1:].isdigit() and not cell.isdigit() and (number := parse(cell)) and not number.is_ambiguous:
                    self._separators.add(number.separator)
                    if number.mark:
                        self._columns_by_mark[number.mark].add(column)

    def is_separator(self, mark: str, column: int, delimiter: str) -> bool | None:
        """What the mark of an ambiguous number is. None when the file does not tell, or tells both."""
        if column in self._columns_by_mark[mark]:
            return None if mark in self._separators else False
        if mark in self._separators:
            return True
        # Where commas divide the cells, the decimal mark is a point unless the file shows otherwise.
        has_other_mark = self._columns_by_mark["," if mark == "." else "."] or mark == delimiter
        return True if has_other_mark and not self._columns_by_mark[mark] else None
