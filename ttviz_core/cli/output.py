"""Results go to stdout; progress and warnings to stderr."""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal

import orjson

from ttviz_core.basics import progress
from ttviz_core.basics.answer import to_json

# Report text must not be able to move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_QUIET_SECONDS = 0.7

Cell = tuple[str, int | None]  # text, and a colour of the 256-colour palette

_bar = ExitStack()


def add_paths(parser: argparse.ArgumentParser, *, nargs: str = "+") -> None:
    parser.add_argument("paths", nargs=nargs, metavar="PATH", help="a file, folder, archive or library name")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def is_terminal() -> bool:
    return sys.stdout.isatty()


def plain(text: object) -> str:
    return _CONTROL.sub(" ", str(text))


def say(text: str = "") -> None:
    write(plain(text))


def write(text: str) -> None:
    """Text that is already safe, or that holds our own colour codes."""
    _bar.close()
    print(text.encode(sys.stdout.encoding or "utf-8", "replace").decode(sys.stdout.encoding or "utf-8"))


def note(*texts: object) -> None:
    _bar.close()
    for text in filter(None, texts):
        print(plain(text), file=sys.stderr)


def print_json(answer: object) -> None:
    value = to_json(answer)

    def fallback(item: object) -> object:
        return float(item) if isinstance(item, Decimal) else str(item)

    try:
        text = orjson.dumps(value, default=fallback, option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS).decode()
    except TypeError:  # orjson stops at 64-bit integers
        import json

        text = json.dumps(value, default=fallback, indent=2)
    write(text)


def table_lines(
    titles: Sequence[str], rows: Sequence[Sequence[Cell]], *, left: Iterable[int], colour: bool
) -> list[str]:
    """The header, a rule, then a line per row. Cells are never wrapped or cut, and 100,000 rows take a second."""
    widths = [max(len(title), *(len(row[i][0]) for row in rows), 0) for i, title in enumerate(titles)]
    lefts = set(left)
    pads = [str.ljust if i in lefts else str.rjust for i in range(len(titles))]

    def line(cells: Sequence[Cell]) -> str:
        padded = (
            f"\x1b[38;5;{code}m{pad(text, width)}\x1b[0m" if colour and code and text else pad(text, width)
            for (text, code), width, pad in zip(cells, widths, pads, strict=True)
        )
        return "  ".join(padded).rstrip()

    return [line([(title, None) for title in titles]), "-" * (sum(widths) + 2 * len(widths) - 2), *map(line, rows)]


def print_table(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def text(value: object) -> str:
        return (
            ""
            if value is None
            else str(round(value, 3) if abs(value) >= 1 else float(f"{value:.4g}"))
            if isinstance(value, float)
            else plain(value)
        )

    left = [i for i in range(len(titles)) if not any(isinstance(row[i], int | float | Decimal) for row in rows)]
    cells = [[(text(value), None) for value in row] for row in rows]
    write("\n".join(table_lines([plain(title) for title in titles], cells, left=left, colour=False)))


def print_records(rows: Sequence[Mapping[str, object]]) -> None:
    """Rows of a query, without the columns that are empty."""
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    print_table(names, [[row[name] for name in names] for row in rows])


@contextmanager
def progress_bar() -> Iterator[None]:
    """Shows slow work on a terminal. The bar goes away as soon as anything is printed."""
    if not sys.stderr.isatty():
        yield
        return
    started = time.monotonic()
    updates: list[Callable[..., None]] = []

    def show(task: str, fraction: float) -> None:
        if time.monotonic() - started < _QUIET_SECONDS:
            return
        if not updates:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = (TextColumn("{task.description}", markup=False), BarColumn())
            bar = _bar.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
            )
            bar_id = bar.add_task("", total=1)
            updates.append(lambda **changes: bar.update(bar_id, **changes))
            _bar.callback(updates.clear)
        updates[0](description=plain(task), completed=fraction)

    with progress.listening(show), _bar:
        yield


def print_top(title: str, rows: Sequence[Mapping[str, object]], top: int, total: int | None = None) -> None:
    """The first `top` rows under a title, and how many more there are."""
    if rows:
        write(f"\n{title}")
        print_records(rows[:top])
        if (rest := (total or len(rows)) - top) > 0:
            say(f"and {rest:,} more; --json lists them all.")
