"""Results go to stdout; progress and warnings to stderr."""

import argparse
import io
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from decimal import Decimal
from pathlib import Path
from typing import TextIO

import orjson

from ttviz_core.basics import progress
from ttviz_core.basics.answer import Answer
from ttviz_core.basics.errors import TtvizError, first_line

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
    with _to_stdout():
        print(text)


def note(*texts: object) -> None:
    _bar.close()
    try:
        for text in filter(None, texts if sys.stderr else ()):
            print(plain(text), file=sys.stderr)
    except OSError:
        _discard(sys.stderr)  # There is nowhere left to say so.


@contextmanager
def streams() -> Iterator[None]:
    """Makes the standard streams take any text, and sends what is buffered while an error can still be told."""
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(sys.stdout or nowhere):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        try:
            yield
        finally:
            with _to_stdout():
                sys.stdout.flush()


@contextmanager
def _to_stdout() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. The command goes on, so its files and exit status are the same.
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise TtvizError(f"The output could not be written: {first_line(error)}. Send it somewhere else.") from error


def _discard(stream: TextIO) -> None:
    """Python would otherwise try the stream again on exit, and complain."""
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def print_json(answer: object) -> None:
    write(orjson.dumps(_encodable(answer), default=str, option=orjson.OPT_INDENT_2 | orjson.OPT_NON_STR_KEYS).decode())


def _encodable(value: object) -> object:
    if isinstance(value, int) and value.bit_length() >= 64:
        return orjson.Fragment(str(value))  # orjson's own integers stop at 64 bits, and DuckDB's at 128.
    if isinstance(value, dict):
        return {key: _encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encodable(item) for item in value]
    if isinstance(value, Answer):
        return _encodable(value.as_json())
    return float(value) if isinstance(value, Decimal) else value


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
        if isinstance(value, float):
            return str(round(value, 3) if abs(value) >= 1 else float(f"{value:.4g}"))
        return "" if value is None else plain(value)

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
    if not (sys.stderr and sys.stderr.isatty()):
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
