"""Memory peaks, late allocations and errors. With --error, explains a pasted error, with or without a report."""

import argparse
import sys
from dataclasses import asdict

from ttviz_core import open_run
from ttviz_core.basics import units
from ttviz_core.basics.answer import Row
from ttviz_core.basics.errors import ReportError
from ttviz_core.cli import output
from ttviz_core.memory import buffers, failures, scope, tensors
from ttviz_core.memory.failures import Failure

_MAX_LISTED = 15


def configure(parser: argparse.ArgumentParser) -> None:
    output.add_paths(parser, nargs="*")
    parser.add_argument("--rank", type=int, metavar="N", help="one host of a multi-host report (default: all)")
    parser.add_argument("--error", metavar="TEXT", help="an error message to explain, or - to read it from stdin")
    output.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    message = sys.stdin.read() if arguments.error == "-" else arguments.error
    if not arguments.paths:
        if message is None:
            raise ReportError("Give a memory report, or an error message with --error.")
        failure = failures.pasted(message)
        output.print_json({"failures": [asdict(failure)]}) if arguments.json else _print_failure(failure)
        return
    with open_run(*arguments.paths) as opened:
        opened.require("db")
        output.note(*opened.notices())
        ranks = [host.rank for host in scope.hosts(opened.database)] if arguments.rank is None else [arguments.rank]
        hosts = [_gather(scope.whole(opened.database, rank), message) for rank in ranks or [0]]
    if arguments.json:
        output.print_json({"ranks": [host | {"failures": [asdict(f) for f in host["failures"]]} for host in hosts]})
        return
    for host in hosts:
        if len(hosts) > 1:
            output.write(f"Rank {host['rank']}\n{'=' * 8}")
        _print(host)


def _gather(part: scope.HostOperations, message: str | None) -> Row:
    limits, facts = buffers.limits(part), tensors.overview(part)
    ranges = {memory: buffers.address_range(limits, memory) for memory in buffers.memories(part)}
    return {
        "rank": part.rank,
        "failures": [failures.pasted(message, part)] if message else failures.recorded(part),
        "l1_peak": buffers.l1_peak(part),
        "snapshot_peaks": {memory: buffers.snapshot_peak(part, memory) for memory in ranges},
        "capacity_bytes": {memory: ends and ends[1] - ends[0] for memory, ends in ranges.items()},
        "late_allocations": buffers.listing(part, "L1", only="late").rows(),
        "never_read_allocations": buffers.listing(part, "L1", only="never read").rows(),
        "tensors_with_many_consumers": facts["busy"],
        "padding_bytes": facts["padding_bytes"],
    }


def _print(host: Row) -> None:
    for failure in host["failures"]:
        _print_failure(failure)
        output.say()
    if peak := host["l1_peak"]:
        output.say(buffers.describe_peak("L1", peak, host["capacity_bytes"]["L1"]))
        parts = (
            f"{label.lower()} {units.size(peak[column])}" for column, label in buffers.L1_PARTS.items() if peak[column]
        )
        for line in (f"It is made of: {', '.join(parts) or 'nothing'}.", *buffers.l1_caveats(peak)):
            output.say(f"  {line}")
    for memory, found in host["snapshot_peaks"].items():
        if found and memory != "L1":
            output.say(buffers.describe_peak(memory, found, host["capacity_bytes"][memory]))
    late = host["late_allocations"]
    output.write(
        f"\n{units.count(len(late), 'late L1 allocation')}"
        f"{', held while other work runs after their last read:' if late else '.'}"
    )
    if late:
        extra = {
            "Last read by": "last_read_operation_id",
            "Free it after": "last_read_source",
            "Held until": "last_operation_id",
        }
        _print_buffers(late, extra)
    output.say(
        f"{units.count(len(host['never_read_allocations']), 'L1 allocation')} never read; "
        f"{units.count(host['tensors_with_many_consumers'], 'tensor')} with more than 6 consumers; "
        f"{units.size(host['padding_bytes'])} of tile padding over all tensors."
    )


def _print_buffers(rows: list[Row], extra: dict[str, str]) -> None:
    columns = {"Tensor": "tensor_id", "Shape": "shape", "Made by": "made_by", "At": "source", **extra}
    shown = [
        [units.size(row["bytes_per_bank"]), f"{row['address']:#x}", *(row[c] for c in columns.values())]
        for row in rows[:_MAX_LISTED]
    ]
    output.print_table(["Size", "Address", *columns], shown)
    if len(rows) > _MAX_LISTED:
        output.say(f"and {len(rows) - _MAX_LISTED:,} more; --json lists them all.")


def _print_failure(failure: Failure) -> None:
    output.say(f"{failure.headline} {failure.explanation}")
    output.say(failure.remedy)
    for row in failure.proposal or ():
        output.say(f"  - {row['action']}")
    if failure.resident:
        output.write(f"\nIn {failure.memory} after operation {failure.snapshot_id}, largest first:")
        largest = sorted(failure.resident, key=lambda row: -row["bytes_per_bank"])
        _print_buffers([row | {"late": "yes" if row["is_late"] else "no"} for row in largest], {"Late": "late"})
