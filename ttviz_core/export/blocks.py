"""The parts of a document. All text in them is plain; each format escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    is_aside: bool = False


@dataclass(frozen=True)
class Code:
    """One line of Python."""

    text: str


@dataclass(frozen=True)
class TextTable:
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]

    def is_numeric(self, column: int) -> bool:
        return all(row[column][:1].isdigit() or not row[column] for row in self.rows)


@dataclass(frozen=True)
class Chart:
    """`bars` stand in where there are no pictures: a label, a value and the value as text."""

    figure: Callable[[], "go.Figure"]
    bars: Sequence[tuple[str, float, str]]


@dataclass(frozen=True)
class Aside:
    """A remark that takes one line until it is unfolded."""

    title: str
    text: str


@dataclass(frozen=True)
class Picture:
    """`html` is already escaped. `stand_ins` take its place where there are no pictures."""

    html: str
    stand_ins: Sequence[Paragraph | TextTable]


Block = Heading | Paragraph | Code | TextTable | Chart | Aside | Picture
