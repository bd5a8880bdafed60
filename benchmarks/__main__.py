"""Runs the benchmarks and prints a Markdown table. Exits 1 if a target is missed."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Bench

NAMES = ("perf_command", "timeline", "conversion", "sync", "visualizer", "large_pages", "visitors")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)} (default: all)")
    parser.add_argument("--samples", type=Path, default=os.environ.get("TTVIZ_SAMPLES"), help="folder of real reports")
    parser.add_argument(
        "--work", type=Path, default=Path(tempfile.gettempdir(), "ttviz-benchmarks"), help="scratch folder"
    )
    arguments = parser.parse_args()
    if arguments.samples is None or not set(arguments.names) <= set(NAMES):
        parser.error(f"give --samples or set TTVIZ_SAMPLES, and choose from {', '.join(NAMES)}")
    arguments.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(arguments.samples.absolute(), arguments.work.absolute())
    print("| Work | ttviz | Compared with | Result | Target |\n|---|---|---|---|---|")
    missed = False
    for name in arguments.names or NAMES:
        for result in importlib.import_module(f"benchmarks.{name}").run(bench):
            target = result.target if result.holds else f"{result.target} (missed)"
            print(f"| {result.work} | {result.ours} | {result.other} | {result.outcome} | {target} |", flush=True)
            missed |= not result.holds
    return int(missed)


sys.exit(main())
