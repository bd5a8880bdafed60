"""Patterns for one step of a path that stand for several fellows: `layers[*]`, or `layers[0-2,5]`."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ttviz_core.basics.module_paths import NUMBERED_WORD, folded

_INDEXED = re.compile(r"(.*)\[(\d{1,9})\]()")
_WORDED = re.compile(rf"(.*{NUMBERED_WORD})(\d{{1,9}})(\D*)", re.IGNORECASE)
_PATTERN = re.compile(r"(.*)\[(\*|\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*)\](\D*)")


class Numbered(NamedTuple):
    before: str
    number: int
    after: str


def numbered(name: str) -> Numbered | None:
    match = _INDEXED.fullmatch(name) or _WORDED.fullmatch(name)
    return Numbered(match[1], int(match[2]), match[3]) if match else None


def family(name: str) -> str:
    """The pattern for the name and all its fellows."""
    own = numbered(name)
    return f"{own.before}[*]{own.after}" if own else name


def pattern(names: Sequence[str]) -> str:
    """The pattern for just these fellows."""
    fellows = sorted(filter(None, map(numbered, names)))
    # Consecutive numbers are all equally far from their places in the list.
    consecutive = groupby(enumerate(fellows), lambda at: at[1].number - at[0])
    runs = [[own.number for _, own in run] for _, run in consecutive]
    numbers = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{fellows[0].before}[{numbers}]{fellows[0].after}"


def matching(segment: str, names: Sequence[str]) -> list[str]:
    """The names that one step of a path or pattern stands for."""
    match = _PATTERN.fullmatch(segment)
    if segment in names or not match:
        return [name for name in names if name == segment]
    if alike := [name for name in names if folded(name) == segment]:
        return alike
    before, numbers, after = match.groups()
    fellows = {name: own for name in names if (own := numbered(name)) and (own.before, own.after) == (before, after)}
    if numbers == "*":
        return list(fellows)
    spans = [[int(end) for end in span.split("-")] for span in numbers.split(",")]
    return [name for name, own in fellows.items() if any(span[0] <= own.number <= span[-1] for span in spans)]
