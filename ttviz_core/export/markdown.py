"""Markdown that reads well as it is, in a pull request or a terminal. Charts become bars of text."""

import re
from collections.abc import Sequence

from ttviz_core.export.blocks import Aside, Block, Chart, Code, Heading, Paragraph, Picture, TextTable

_BAR_WIDTH = 30
# Markup, and what code hosts turn into links and mentions.
_ACTIVE = re.compile(r"[\\`*\[\]<>|~$&#@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.|^[-+=]")


def escape(text: object) -> str:
    return _ACTIVE.sub(lambda match: "\\" + match[0], " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", str(text)).split()))


def render(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks))) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {escape(text)}"
        case Paragraph(text, lead):
            return f"{f'**{escape(lead)}**' if lead else ''} {escape(text)}".strip()
        case Aside(title, text):
            return _block(Paragraph(text, lead=title))
        case Code(text):
            return f"```python\n{text}\n```"
        case Picture(_, stand_ins):
            return "\n\n".join(map(_block, stand_ins))
        case TextTable(titles, rows):
            rule = ["--:" if block.is_numeric(column) else "---" for column in range(len(titles))]
            lines = [map(escape, titles), rule, *(map(escape, row) for row in rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        case Chart(_, bars):
            top = max((value for _, value, _ in bars), default=0) or 1
            drawn = [[label, text, "█" * round(_BAR_WIDTH * value / top) or "▏"] for label, value, text in bars]
            return _block(TextTable(["", "", ""], drawn)) if drawn else ""
