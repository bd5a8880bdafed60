"""Runs the benchmarks and prints a Markdown table, row by row. Exits 1 if a target is missed or a benchmark fails."""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.measure import Bench

BENCHMARKS = {
    "commands": "commands:run",
    "trace_page": "visualizer:trace_page",
    "clicks": "clicks:run",
    "model_pages": "large_pages:model_pages",
    "visitors": "visitors:run",
    "rows": "growth:rows",
    "signposts": "growth:signposts",
    "layers": "growth:layers",
    "operations": "growth:operations",
    "stored_runs": "growth:stored_runs",
    "other_pages": "large_pages:other_pages",
    "memory_pages": "visualizer:memory_pages",
    "timeline": "timeline:run",
    "conversion": "conversion:run",
    "sync": "sync:run",
}


def main() -> int:
    names = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {names} (default: all)")
    parser.add_argument("--samples", type=Path, default=os.environ.get("TTVIZ_SAMPLES"), help="folder of real reports")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir(), "ttviz-benchmarks"),
        help="keeps the built inputs and the other tools between runs",
    )
    parser.add_argument(
        "--rounds", type=int, default=5, help="runs of each side; fewer than 5 only try a benchmark out"
    )
    arguments = parser.parse_args()
    if arguments.samples is None or not set(arguments.names) <= set(BENCHMARKS):
        parser.error(f"give --samples or set TTVIZ_SAMPLES, and choose from {names}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.samples.absolute(), arguments.work.absolute(), arguments.rounds)
    print("| Work | ttviz | Compared with | Result | Target |\n|---|---|---|---|---|", flush=True)
    held = [_holds(name, bench) for name in arguments.names or BENCHMARKS]
    return int(not all(held))


def _holds(name: str, bench: Bench) -> bool:
    """Prints a benchmark's rows. One that fails does not stop the others."""
    holds, started = True, time.monotonic()
    try:
        for result in resolve_name(f"benchmarks.{BENCHMARKS[name]}")(bench):
            target = result.target if result.holds else f"{result.target} (missed)"
            print(f"| {result.work} | {result.ours} | {result.other} | {result.outcome} | {target} |", flush=True)
            holds &= result.holds
    except Exception:
        traceback.print_exc()
        holds = False
    print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
    return holds


sys.exit(main())
