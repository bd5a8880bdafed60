"""A verdict as tables of text, and as Markdown for a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core import units
from ttviz_core.history.verdict import Change, Part, Verdict, signed_percent

# A pull request's comment holds 65,536 characters.
_MOST_ROWS = 20
_MOST_PARTS = 5
_TITLES = {"passed": "Passed", "regressed": "Regression", "incomplete": "Incomplete run"}
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|~$&!]")
# GitHub links these even when they are escaped: mentions, issue numbers and bare addresses.
_LINK_START = re.compile(r"[@#]|:(?=//)|(?<=www)\.", re.IGNORECASE)


class Table(NamedTuple):
    """The first and last columns are text, and the others numbers. `rest` says what was left out."""

    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    rest: str | None


def tables(verdict: Verdict) -> Iterator[Table]:
    columns = ("What", "Baseline", "This run", "Change", "Limit", "Where")
    unchanged = [change for change in verdict.changes if change.outcome == "unchanged"]
    groups = {"Regressions": verdict.regressions, "Improvements": verdict.improvements, "Not flagged": unchanged}
    for title, changes in groups.items():
        if changes:
            rest = f"And {len(changes) - _MOST_ROWS:,} more; --json lists them all."
            yield Table(title, columns, list(map(_cells, changes[:_MOST_ROWS])), rest if changes[_MOST_ROWS:] else None)
    if parts := verdict.parts:
        others = parts[_MOST_PARTS:]
        rest = f"The {units.count(len(others), 'other type')}: {_signed_time(sum(part.delta_us for part in others))}."
        yield Table(
            "Device time by op type, against the last baseline",
            ("Op type", "Change", "Ops added or removed"),
            [(part.op_type, _signed_time(part.delta_us), _op_changes(part)) for part in parts[:_MOST_PARTS]],
            rest if others else None,
        )


def footer(verdict: Verdict) -> str:
    compared = f"Compared {units.count(verdict.compared_ops, 'op')}. " if verdict.compared_ops else ""
    return f"{compared}Baselines: {units.listing(verdict.baselines, most=10)}."


def markdown(verdict: Verdict) -> str:
    blocks = [f"### ttviz check: {_TITLES[verdict.status]}", _escape(verdict.headline())]
    blocks += [f"> {_escape(doubt)}" for doubt in verdict.doubts]
    for table in tables(verdict):
        rule = ["---", *["---:"] * (len(table.columns) - 2), "---"]
        lines = [table.columns, rule, *(map(_escape, row) for row in table.rows)]
        blocks += [f"**{table.title}**", "\n".join(f"| {' | '.join(cells)} |" for cells in lines), table.rest or ""]
    blocks.append("\n".join(f"- {_escape(note)}" for note in (*verdict.notes, footer(verdict))))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escape(text: str) -> str:
    one_line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return _LINK_START.sub(lambda match: f"&#{ord(match[0])};&#8203;", _MARKUP.sub(r"\\\g<0>", one_line))


def _cells(change: Change) -> tuple[str, ...]:
    figures = (change.worded(change.baseline), change.worded(change.value), signed_percent(change.change_pct))
    return change.title, *figures, f"{change.limit_pct:,.1f} %", change.detail


def _signed_time(delta_us: float) -> str:
    return "+" * (delta_us > 0) + units.duration(delta_us)


def _op_changes(part: Part) -> str:
    added = f"{len(part.added_ids):,} added (ID {units.listing(part.added_ids, most=4)})"
    return ", ".join([added] * bool(part.added_ids) + [f"{part.removed_ops:,} removed"] * bool(part.removed_ops))
