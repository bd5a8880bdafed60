"""Memory peaks, late tensors and errors. With --error, explains a pasted error, with or without a report."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.basics.errors import ReportError
from ttviz_core.cli import output
from ttviz_core.memory.answers.failures import Failure
from ttviz_core.memory.answers.host import HostMemory
from ttviz_core.memory.answers.usage import L1_PARTS, Allocation

_MAX_LISTED = 15


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser, nargs="*")
    parser.add_argument("--rank", type=int, metavar="N", help="one host of a multi-host report (default: all)")
    parser.add_argument("--error", metavar="TEXT", help="an error message to explain, a log file, or - for stdin")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    message = _message(arguments.error)
    if not arguments.paths:
        if message is None:
            raise ReportError("Give a memory report, or an error message with --error.")
        with open_run() as nothing:
            failures = nothing.failures(error=message)
        if arguments.json:
            output.print_json({"failures": failures})
            return
        for number, failure in enumerate(failures):
            if number:
                output.say()
            _print_failure(failure)
        return
    with open_run(*arguments.paths) as opened:
        opened.require("db")
        output.note(*opened.notices())
        ranks = [host.rank for host in opened.memory_hosts()] if arguments.rank is None else [arguments.rank]
        hosts = [opened.memory_account(rank, error=message) for rank in ranks or [0]]
    if arguments.json:
        output.print_json({"ranks": hosts})
        return
    for host in hosts:
        if len(hosts) > 1:
            output.write(f"Rank {host.rank}\n{'=' * 8}")
        _print(host)


def _message(given: str | None) -> str | None:
    if given == "-":
        return sys.stdin.read()
    if given and os.path.isfile(given):  # noqa: PTH113 - Path.is_file raises on a long message
        data = Path(given).read_bytes()
        return data.decode(json.detect_encoding(data), errors="replace")  # PowerShell saves a log as UTF-16.
    return given


def _print(host: HostMemory) -> None:
    for failure in host.failures:
        _print_failure(failure)
        output.say()
    for peak in host.use.peaks.values():
        output.say(peak.sentence())
        if peak.parts:
            parts = (f"{L1_PARTS[part].lower()} {units.size(size)}" for part, size in peak.parts.items() if size)
            output.say(f"  It is made of: {', '.join(parts) or 'nothing'}.")
        for doubt in peak.doubts():
            output.say(f"  {doubt}")
    if host.dram:
        output.say(host.dram.sentence())
        if cache := host.dram.kv_cache:
            output.say(f"{cache.sentence()} {cache.basis}")
    if not host.use.lists_buffers:
        return
    late = host.late_allocations
    output.write(
        f"\n{units.count(len(late), 'late L1 allocation')}"
        f"{', held while other work runs after their last read:' if late else '.'}"
    )
    for tensor in host.late_tensors[:_MAX_LISTED]:
        output.say(f"  - {tensor.sentence()}")
    if len(host.late_tensors) > _MAX_LISTED:
        output.say(f"and {len(host.late_tensors) - _MAX_LISTED:,} more; --json lists them all.")
    output.say(
        f"{units.count(len(host.never_read_allocations), 'L1 allocation')} never read; "
        f"{units.count(host.tensors_with_many_consumers, 'tensor')} with more than 6 consumers; "
        f"{units.size(host.padding_bytes)} of tile padding over all tensors."
    )


def _print_buffers(rows: Sequence[Allocation]) -> None:
    shown = [
        [
            units.size(row.bytes_per_bank),
            f"{row.address:#x}",
            row.label,
            row.shape,
            row.written_at or row.source or row.made_by,
            "yes" if row.is_late else "no",
        ]
        for row in rows[:_MAX_LISTED]
    ]
    output.print_table(["Size", "Address", "Tensor", "Shape", "Made at", "Late"], shown)
    if len(rows) > _MAX_LISTED:
        output.say(f"and {len(rows) - _MAX_LISTED:,} more; --json lists them all.")


def _print_failure(failure: Failure) -> None:
    output.say(f"{failure.headline} {failure.explanation}")
    output.say(failure.remedy)
    for action in failure.actions:
        output.say(f"  - {action}")
    if failure.resident:
        output.write(f"\nIn {failure.memory} after operation {failure.snapshot_id}, largest first:")
        largest = sorted(failure.resident, key=lambda row: -row.bytes_per_bank)
        _print_buffers(largest)
