"""Source code with time and memory in its margin, in plain HTML."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import PurePosixPath

from ttviz_core.basics import units
from ttviz_core.charts import icicle, palette
from ttviz_core.structure.answers.model import ModelTree
from ttviz_core.structure.answers.source import Listing, SourceLine


@dataclass(frozen=True)
class _Margin:
    title: str
    meaning: str
    value: Callable[[SourceLine], float | None]
    text: Callable[[float], str]
    colour: str


_TIME = _Margin(
    "Time",
    "Device time of all that the module runs from this line, in one pass.",
    lambda line: line.device_time_us,
    units.duration,
    palette.VIOLET,
)
_PEAK = _Margin(
    "L1 peak",
    "The most L1 that the report shows in use on one core while this line runs.",
    lambda line: line.peak_bytes,
    units.size,
    palette.SKY,
)


def html(listings: list[Listing], tree: ModelTree, address: Callable[[int], str]) -> str:
    """`address` gives the link to an operation."""
    lines = [line for listing in listings for line in listing.lines]
    meaning = f"What this line's buffers hold{tree.wording.noun}."
    held = _Margin(f"{tree.by} held", meaning, lambda line: line.held_bytes, units.size, palette.SKY)
    largest = {
        margin: most
        for margin in (_TIME, held if tree.by in ("L1", "DRAM") else _PEAK)
        if (most := max(margin.value(line) or 0 for line in lines))
    }
    rows = ""
    for listing in listings:
        titles = "".join(f'<th title="{escape(margin.meaning)}">{margin.title}</th>' for margin in largest)
        name = f"{listing.function} in {PurePosixPath(listing.source_file).name}"
        if listing.is_caller:
            name = f"Called from {name}"
        rows += (
            f'<tr>{titles}<th colspan="2" class="name" title="{escape(listing.source_file)}">{escape(name)}</th></tr>'
        )
        texts = textwrap.dedent("\n".join(line.text for line in listing.lines)).split("\n")
        for line, text in zip(listing.lines, texts, strict=True):
            cells = "".join(_cell(margin, line, most) for margin, most in largest.items())
            code = escape(text)
            if line.operation_id is not None:
                tooltip = f"{escape(text.strip())}\nOpens operation {line.operation_id}, the first from this line."
                code = f'<a href="{escape(address(line.operation_id))}" title="{tooltip}">{code}</a>'
            rows += f'<tr>{cells}<td class="number">{line.number}</td><td class="code">{code}</td></tr>'
    return f'<div class="listing" style="height: {icicle.HEIGHT}px" tabindex="0"><table>{rows}</table></div>'


def _cell(margin: _Margin, line: SourceLine, most: float) -> str:
    value = margin.value(line)
    if not value:
        return "<td></td>"
    bar = f"linear-gradient(to left, {margin.colour}66 {100 * value / most:.0f}%, transparent 0)"
    return f'<td class="cost" style="background: {bar}">{margin.text(value)}</td>'
