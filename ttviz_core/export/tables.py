"""Rows as a table of a report."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ttviz_core.basics import units
from ttviz_core.basics.answer import Answer, Table, to_json
from ttviz_core.export.blocks import Paragraph, TextTable

MOST_ROWS = 15
_FORMATS: dict[str, Callable[[Any], str]] = {
    "us": units.duration,
    "bytes": units.size,
    "pct": units.percent,
    "cycles": "{:,.0f}".format,
}


def records(rows: Table) -> list[Any]:
    """With None for what is missing."""
    return list(rows.frame.astype(object).where(rows.frame.notna(), None).to_dict("records"))


def table(rows: Sequence[Answer], **titles: str) -> Iterator[TextTable]:
    """The named columns that have any value, each in the unit that its name gives."""

    def text(name: str, value: object) -> str:
        unit = next((_FORMATS[word] for word in name.split("_") if word in _FORMATS), str)
        return "" if value is None else unit(value)

    plain = to_json(rows)
    names = [name for name in titles if any(record[name] is not None for record in plain)]
    if names:
        yield TextTable(
            [titles[name] for name in names], [[text(name, record[name]) for name in names] for record in plain]
        )


def rest(count: int, noun: str) -> Iterator[Paragraph]:
    if count > MOST_ROWS:
        yield Paragraph(f"The first {MOST_ROWS} of {units.count(count, noun)}.", is_aside=True)
