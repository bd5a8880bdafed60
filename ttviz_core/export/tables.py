"""Rows as a table of a report."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, to_json
from ttviz_core.export.blocks import Paragraph, TextTable

MOST_ROWS = 15
_FORMATS: dict[str, Callable[[Any], str]] = {"us": units.duration, "bytes": units.size, "pct": units.percent}


def table(rows: Sequence[Answer], **titles: str) -> Iterator[TextTable]:
    """The named columns that have any value, each in the unit that its name gives."""

    def text(name: str, value: object) -> str:
        unit = next((_FORMATS[word] for word in name.split("_") if word in _FORMATS), str)
        return "" if value is None else unit(value)

    records = to_json(rows)
    names = [name for name in titles if any(record[name] is not None for record in records)]
    if names:
        yield TextTable(
            [titles[name] for name in names], [[text(name, record[name]) for name in names] for record in records]
        )


def rest(count: int, noun: str) -> Iterator[Paragraph]:
    if count > MOST_ROWS:
        yield Paragraph(f"The first {MOST_ROWS} of {units.count(count, noun)}.", is_aside=True)
