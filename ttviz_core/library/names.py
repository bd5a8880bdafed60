"""What a name says about a run's place among others."""

import re
from datetime import datetime

_DIGITS = re.compile(r"([0-9]+)")
_DATE = re.compile(
    r"""(?<![0-9]) (20[0-9]{2}) ([-_.]?) ([0-9]{2}) \2 ([0-9]{2})
    (?: [-_T ]? ([0-9]{2}) [-_:]? ([0-9]{2}) (?: [-_:]? ([0-9]{2}) )? )? (?![0-9])""",
    re.VERBOSE,
)


def natural_key(name: str) -> list[str | int]:
    """Sorts `build5` before `build10`."""
    return [int(part) if place % 2 else part for place, part in enumerate(_DIGITS.split(name.casefold()))]


def date_in(name: str) -> datetime | None:
    """Such as the profiler's `2025_03_31_14_00_00`, or `nightly-2025-03-31`."""
    for match in _DATE.finditer(name):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.group(1, 3, 4, 5, 6, 7))
        try:
            return datetime(year, month, day, hour, minute, second)
        except ValueError:
            continue  # A build number that only looks like a date.
    return None


def words(name: str) -> set[str]:
    """Without the number that the library adds to a name that is taken."""
    return set(re.findall(r"[^\W\d_]+|\d+", re.sub(r" \(\d+\)$", "", name).casefold()))
