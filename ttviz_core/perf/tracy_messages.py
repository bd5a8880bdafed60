"""Reads `tracy_ops_data.csv`: the messages that the host logged, one for each op, signpost and step of a trace."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ttviz_core.basics import progress
from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.ingest import csv_file

FILE_NAME = "tracy_ops_data.csv"
HEADER = "MessageName;total_ns"
ONE_TIME_MARK = "MLIR_CONST_EVAL_OP"
_LOCATION_MARK = "MLIR_OP_LOCATION;"
# What a log can add to the ops CSV beside it: one-time work, or the locations of tt-xla, which name modules.
COMPILER_MARKS = re.compile(ONE_TIME_MARK.encode() + rb'|loc\("-?\d+\|')

# Older versions have no word for a program cache hit.
_LAUNCH = re.compile(r'TT_\w+_OP: ?"([^"]*)", *(\d+), *(\d+),(?: *(\w+),)? *(\d+)')


@dataclass(frozen=True)
class Message:
    text: str
    time_ns: int


@dataclass(frozen=True)
class Launch:
    """The first line of a device op's message."""

    op_code: str
    program_hash: str
    device_id: str
    cache_hit: str
    call_count: str


def read(path: Path) -> Iterator[Message]:
    """A last message that is cut off has no time, and is left out."""
    csv.field_size_limit(max(csv.field_size_limit(), csv_file.MAX_ROW_CHARS))
    with path.open("rb") as raw, io.TextIOWrapper(raw, "utf-8-sig", "replace", newline="") as file:
        try:
            for number, cells in enumerate(csv.reader(file, delimiter=";", quotechar="`")):
                if number % 2000 == 0:
                    progress.report(f"Reading {path.name}", raw.tell(), path.stat().st_size)
                if len(cells) > 1 and cells[-1].isdecimal():
                    yield Message(";".join(cells[:-1]), int(cells[-1]))
        except csv.Error as error:
            raise ReportError(f"{path.name} cannot be read ({first_line(error)}). Copy it again.") from error


def launch(message: Message) -> Launch | None:
    match = _LAUNCH.match(message.text)
    return Launch(*match.groups("")) if match else None


def one_time_calls(path: Path) -> list[tuple[int, int]]:
    """The first and last call count of each stretch of ops that a compiler's runtime marked as one-time work."""
    stretches: list[list[int]] = [[]]
    is_marked = False
    for message in read(path):
        if message.text.startswith(ONE_TIME_MARK):
            is_marked = "true" in message.text.lower()
        elif op := launch(message):
            if is_marked:
                stretches[-1].append(int(op.call_count))
            elif stretches[-1]:
                stretches.append([])
    return [(min(calls), max(calls)) for calls in stretches if calls]


def locations(path: Path) -> Iterator[tuple[Launch, str]]:
    """Each op, with the last location that a compiler's runtime logged before it. Older ones log it with no mark."""
    location = ""
    for message in read(path):
        if (text := message.text.removeprefix(_LOCATION_MARK)).startswith("loc("):
            location = text
        elif op := launch(message):
            yield op, location
