"""Paths of modules, and patterns for several of them: `layers[*].mlp`, or `layers[0-2,5]`."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from ttviz_core.basics.module_paths import folded

_SEGMENT = re.compile(r"(?:\[[^\]]*\]|[^.])+")
_INDEXED = re.compile(r"(.*)\[(\d{1,9})\]()")
# Signposts number layers in words. `w1` and `w2`, or `fc1` and `fc2`, are no fellows.
_WORDED = re.compile(r"(.*(?:layer|block|decoder|encoder|expert)s?[ _-]?)(\d{1,9})(\D*)", re.IGNORECASE)
_PATTERN = re.compile(r"(.*)\[(\*|\d{1,9}(?:-\d{1,9})?(?:,\d{1,9}(?:-\d{1,9})?)*)\](\D*)")


class Numbered(NamedTuple):
    before: str
    number: int
    after: str


def segments(path: str) -> list[str]:
    return _SEGMENT.findall(path)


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
    runs = [[own.number for _, own in run] for _, run in groupby(enumerate(fellows), lambda at: at[1].number - at[0])]
    numbers = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"{fellows[0].before}[{numbers}]{fellows[0].after}"


def matching(segment: str, names: Sequence[str]) -> list[str]:
    """The names that one step of a path or pattern stands for."""
    match = _PATTERN.fullmatch(segment)
    if segment in names or not match:
        return [name for name in names if name == segment]
    if alike := [name for name in names if folded(name) == segment]:
        return alike
    fellows = {name: own for name in names if (own := numbered(name)) and own[::2] == (match[1], match[3])}
    if match[2] == "*":
        return list(fellows)
    spans = [[int(end) for end in span.split("-")] for span in match[2].split(",")]
    return [name for name, own in fellows.items() if any(span[0] <= own.number <= span[-1] for span in spans)]
