"""Puts an ops CSV together from the profiler's two logs, which are all that is left after its buffer overflows."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ttviz_core.basics.errors import ReportError, first_line
from ttviz_core.engine.source import Source
from ttviz_core.ingest import csv_file, documents
from ttviz_core.perf import tracy_messages
from ttviz_core.perf.tracy_messages import Launch, Message

TIMES_NAME = "cpp_device_perf_report.csv"
# Marks a trace that was put together here.
MARK_COLUMN = "TTVIZ RAW LOGS"

_CALL, _DEVICE, _HOST_TIME = "GLOBAL CALL COUNT", "DEVICE ID", "HOST START TS"
_TRACE, _REPLAY = "METAL TRACE ID", "METAL TRACE REPLAY SESSION ID"
_TRACE_STEP = re.compile(r"TT_METAL_TRACE_(BEGIN|END|REPLAY): *(\d+), *(\d+)")
_SIGNPOST = "TT_SIGNPOST:"

Cells = dict[str, Any]


@dataclass(frozen=True)
class _Op:
    """`trace_id` is set if the op was captured into a trace, and so ran only when that was replayed."""

    launch: Launch
    details: Cells
    time_ns: int
    trace_id: str | None


def assemble(source: Source, path: Path, target: Path) -> bool:
    """Writes the ops CSV that `path` and the messages beside it stand for. False if `path` is an ops CSV itself."""
    messages = path.with_name(tracy_messages.FILE_NAME)
    if path.name != TIMES_NAME or messages not in source.paths("op_messages"):
        return False
    rows = sorted(_rows(messages, _times(path)), key=lambda row: row[_HOST_TIME])
    if not any(_CALL in row for row in rows):
        raise ReportError(f"{messages.name} names no device op that ran. Record again with `python -m tracy -r`.")
    columns = dict.fromkeys(["OP CODE", "OP TYPE", MARK_COLUMN, *(name for row in rows for name in row)])
    with target.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows(rows)
    return True


def _times(path: Path) -> dict[tuple[str, str], list[Cells]]:
    """By call count and device. An op of a trace has a row for each replay."""
    header = csv_file.read_header(path, _CALL, path.name)
    times = defaultdict(list)
    for _, cells in csv_file.records(path, header, path.name):
        if len(cells) == len(header.spellings):
            row = {name: cell for name, cell in zip(header.spellings, cells, strict=True) if cell}
            times[row.get(_CALL, ""), row.get(_DEVICE, "0")].append(row)
    return times


def _rows(messages: Path, times: dict[tuple[str, str], list[Cells]]) -> Iterator[Cells]:
    ops: list[_Op] = []
    details: dict[tuple[str, str], Cells] = {}  # Only the first launch of a program on a device is described.
    capturing: dict[str, str | None] = {}
    replays: dict[tuple[str, str], list[int]] = defaultdict(list)
    for message in tracy_messages.read(messages):
        if launch := tracy_messages.launch(message):
            program = launch.device_id, launch.program_hash
            details[program] = _details(message, messages.name) or details.get(program, {})
            ops.append(_Op(launch, details[program], message.time_ns, capturing.get(launch.device_id)))
        elif step := _TRACE_STEP.match(message.text):
            kind, device, trace = step.groups()
            if kind == "REPLAY":
                replays[device, trace].append(message.time_ns)
            else:
                capturing[device] = trace if kind == "BEGIN" else None
        elif message.text.startswith(_SIGNPOST):
            name = message.text.removeprefix(_SIGNPOST).partition("\n")[0].strip()
            yield {"OP CODE": name, "OP TYPE": "signpost", _HOST_TIME: message.time_ns}
    for op in ops:
        timed = times.get((op.launch.call_count, op.launch.device_id), [])
        yield from _runs_of(op, timed, replays[op.launch.device_id, op.trace_id or ""])


def _runs_of(op: _Op, timed: list[Cells], replay_times: list[int]) -> Iterator[Cells]:
    """A row for each time that the op ran, whether or not its time was kept."""
    own = op.details | {
        "OP CODE": op.launch.op_code,
        "OP TYPE": "tt_dnn_device",
        _CALL: op.launch.call_count,
        _DEVICE: op.launch.device_id,
        "PROGRAM HASH": op.launch.program_hash,
        "PROGRAM CACHE HIT": op.launch.cache_hit,
        _HOST_TIME: op.time_ns,
    }
    if op.trace_id is None:
        yield from (row | own for row in timed or [{}])
        return
    by_replay = {row.get(_REPLAY): row for row in timed}
    for number, time_ns in enumerate(replay_times, 1):
        yield by_replay.pop(str(number), {}) | own | {_TRACE: op.trace_id, _REPLAY: number, _HOST_TIME: time_ns}
    yield from (row | own for row in by_replay.values())


def _details(message: Message, file_name: str) -> Cells:
    """The cells that the JSON after the message's first line gives, if there is any."""
    _, _, text = message.text.partition("->")
    if not text.strip():
        return {}
    try:
        return dict(_cells(documents.parse_json(text)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ReportError(
            f"{file_name} describes an op in a form that ttviz does not know ({first_line(error)}). "
            "Record again with a larger --op-support-count, and open the ops_perf_results CSV."
        ) from error


def _cells(op: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield "ATTRIBUTES", str(op.get("attributes") or {}).replace(",", ";")
    yield "PM IDEAL [ns]", op.get("performance_model", {}).get("ideal_ns")
    if kernels := op.get("kernel_info", {}).get("compute_kernels"):
        yield "MATH FIDELITY", kernels[0].get("math_fidelity")
    for role in ("input", "output"):
        for index, tensor in enumerate(op.get(f"{role}_tensors") or ()):
            slot = f"{role.upper()}_{index}"
            for axis, size in tensor["shape"].items():
                yield f"{slot}_{axis}_PAD[LOGICAL]", size
            yield f"{slot}_LAYOUT", tensor.get("layout")
            yield f"{slot}_DATATYPE", tensor.get("dtype")
            yield f"{slot}_MEMORY", _memory(tensor.get("storage_type"))


def _memory(storage: Any) -> object:
    """A tensor on the host has only a word for its storage."""
    if not isinstance(storage, dict):
        return storage
    config = storage["memory_config"]
    return f"DEV_{storage['device_id']}_{config['buffer_type']}_{config['memory_layout']}".upper()
