"""The result of a check as tables of text, and as Markdown for a pull request."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.compare.answers.check import Change, CheckResult, OpTypePart, signed_percent
from ttviz_core.export import markdown
from ttviz_core.export.blocks import Block, Heading, Paragraph, TextTable

# A pull request's comment holds 65,536 characters.
_MOST_ROWS = 20
_MOST_PARTS = 5
_TITLES = {"passed": "Passed", "regressed": "Regression", "incomplete": "Incomplete run"}


class Listing(NamedTuple):
    """Each row has a name, its figures, and a remark that has no column. `rest` says what was left out."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    rest: str | None


def listings(result: CheckResult) -> Iterator[Listing]:
    columns = ("What", "Baseline", "This run", "Change", "Limit")
    groups = {"Regressions": result.regressions, "Improvements": result.improvements, "Not flagged": result.unchanged}
    for title, changes in groups.items():
        if changes:
            rest = f"And {len(changes) - _MOST_ROWS:,} more; --json lists them all."
            yield Listing(
                title, columns, list(map(_cells, changes[:_MOST_ROWS])), rest if changes[_MOST_ROWS:] else None
            )
    if parts := result.parts:
        others = parts[_MOST_PARTS:]
        delta = units.signed(units.duration, sum(part.delta_us for part in others))
        rest = f"The {units.count(len(others), 'other type')}: {delta}."
        yield Listing(
            "Device time by op type, against the last baseline",
            ("Op type", "Change"),
            [
                (part.op_type, units.signed(units.duration, part.delta_us), _op_changes(part))
                for part in parts[:_MOST_PARTS]
            ],
            rest if others else None,
        )


def footer(result: CheckResult) -> str:
    compared = f"Compared {units.count(result.compared_ops, 'op')}. " if result.compared_ops else ""
    return f"{compared}Baselines: {units.listing(result.baselines, most=10)}."


def as_markdown(result: CheckResult) -> str:
    blocks: list[Block] = [Heading(f"ttviz check: {_TITLES[result.status]}", 3), Paragraph(result.headline())]
    blocks += [Paragraph(doubt, lead="Cannot pass.") for doubt in result.doubts]
    for part in listings(result):
        rows = [(": ".join(filter(None, (name, remark))), *figures) for name, *figures, remark in part.rows]
        blocks += [Heading(part.title, 4), TextTable(part.columns, rows), Paragraph(part.rest or "")]
    return markdown.render([*blocks, *map(Paragraph, (*result.notes, footer(result)))])


def _cells(change: Change) -> tuple[str, ...]:
    figures = (change.worded(change.baseline), change.worded(change.value), signed_percent(change.change_pct))
    return change.title, *figures, f"{change.limit_pct:,.1f} %", change.detail


def _op_changes(part: OpTypePart) -> str:
    words = []
    if part.added_ids:
        words.append(f"{len(part.added_ids):,} added (ID {units.listing(part.added_ids, most=4)})")
    if part.removed_ops:
        words.append(f"{part.removed_ops:,} removed")
    return ", ".join(words)
