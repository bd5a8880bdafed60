"""A run's verdict, main charts and tables as one file to hand in."""

from typing import Literal

from ttviz_core.run import Run

DocumentFormat = Literal["html", "md"]


def render(run: Run, form: DocumentFormat, rank: int | None = None) -> str:
    """The verdict is on the host of that `rank`, or else on all hosts."""
    from ttviz_core.export import contents, html, markdown

    return (html if form == "html" else markdown).render(list(contents.blocks(run, rank)))
