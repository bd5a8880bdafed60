"""One HTML file that needs no network: the chart library is inside it."""

from collections.abc import Sequence
from html import escape

import plotly.io
from plotly.offline import get_plotlyjs

from ttviz_core.export.blocks import Aside, Block, Chart, Code, Heading, Paragraph, Picture, TextTable

# The browser itself then refuses any request, whatever a report's text holds.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #23232e; background: #fff; }
pre { white-space: pre-wrap; overflow-wrap: anywhere; padding: .6rem; background: #f4f4f7; }
body { max-width: 66rem; margin: 1.2rem auto; padding: 0 1rem; }
h1 { margin: 0; font-size: 1.6rem; overflow-wrap: anywhere; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d8d8e2; }
h3 { margin: 1.6rem 0 0.3rem; font-size: 1.05rem; }
h1 + p { font-size: 1.15rem; }
p, details, .overview { margin: 0.4rem 0; }
summary { cursor: pointer; }
details:not([open]) summary { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.aside { color: #62626e; font-size: 0.9rem; }
table { border-collapse: collapse; margin: 0.8rem 0; font-size: 0.9rem; }
th, td { padding: 0.25rem 0.7rem; border-bottom: 1px solid #e6e6ee; text-align: left; vertical-align: top; }
th { background: #f4f4f9; }
th.number, td.number { text-align: right; white-space: nowrap; }
"""


def render(blocks: Sequence[Block]) -> str:
    title = next(block.text for block in blocks if isinstance(block, Heading))
    script = f"<script>{get_plotlyjs()}</script>" if any(isinstance(block, Chart) for block in blocks) else ""
    body = "\n".join(_block(block, number) for number, block in enumerate(blocks))
    return (
        f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title><style>{_STYLE}</style>{script}</head>\n<body>\n{body}\n</body></html>\n"
    )


def _block(block: Block, number: int) -> str:
    match block:
        case Heading(text, level, anchor):
            name = f' id="{escape(anchor)}"' if anchor else ""
            return f"<h{level}{name}>{escape(text)}</h{level}>"
        case Aside(title, text):
            return f"<details><summary><strong>{escape(title)}</strong> {escape(text)}</summary></details>"
        case Code(text):
            return f"<pre><code>{escape(text)}</code></pre>"
        case Picture(html):
            return html
        case Paragraph(text, lead, is_aside):
            start = '<p class="aside">' if is_aside else "<p>"
            return f"{start}{f'<strong>{escape(lead)}</strong> ' if lead else ''}{escape(text)}</p>"
        case TextTable(titles, rows):
            classes = [' class="number"' if block.is_numeric(column) else "" for column in range(len(titles))]
            lines = [
                "".join(f"<{tag}{kind}>{escape(cell)}</{tag}>" for cell, kind in zip(cells, classes, strict=True))
                for tag, cells in (("th", titles), *(("td", row) for row in rows))
            ]
            return "<table>" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"
        case Chart(figure):
            chart = figure().update_layout(template="plotly_white")
            options = {"full_html": False, "include_plotlyjs": False, "config": {"displaylogo": False}}
            return str(
                plotly.io.to_html(chart, div_id=f"chart-{number}", default_height=chart.layout.height, **options)
            )
