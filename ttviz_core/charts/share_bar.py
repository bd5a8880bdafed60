"""One bar of the shares of a whole, with its key. Plain HTML spares the first screen from loading Plotly."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import NamedTuple

from ttviz_core.basics import units
from ttviz_core.charts import palette
from ttviz_core.memory.answers.dram import ROLE_LABELS, ROLE_MEANINGS, DramRoles


class _Share(NamedTuple):
    """`tooltip` is that of its piece of the bar, and `meaning` that of its entry in the key."""

    label: str
    amount: float
    colour: str
    tooltip: str
    meaning: str = ""


def of_time(parts: Mapping[str, float]) -> str:
    return _html(
        [
            _Share(label, time, palette.TIME_PARTS[label], f"{label}: {units.duration(time)}")
            for label, time in parts.items()
        ]
    )


def of_dram(dram: DramRoles) -> str:
    return _html(
        [
            _Share(ROLE_LABELS[role], size, palette.ROLES[role], dram.amount(size), ROLE_MEANINGS[role])
            for role, size in dram.bytes_per_bank.items()
            if size
        ]
    )


def _html(shares: Sequence[_Share]) -> str:
    total = sum(share.amount for share in shares)
    bars, keys = "", ""
    for label, amount, colour, tooltip, meaning in shares:
        pct = 100 * amount / total
        bars += f'<div style="width: {pct:.3f}%; background: {colour}" title="{escape(tooltip)}"></div>'
        keys += (
            f'<span title="{escape(meaning)}"><span style="color: {colour}">■</span> '
            f"{label} {units.percent(pct)}</span>"
        )
    return f'<div class="share-bar">{bars}</div><div class="share-keys">{keys}</div>'
