"""`ttviz perf` against tt-perf-report: whole process, cold cache, table CSV only."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.measure import TTVIZ, Bench, Result


def run(bench: Bench) -> Iterator[Result]:
    reference = bench.peer("tt-perf-report==1.4.1") / "tt-perf-report"
    small = bench.samples / "perf" / "traces" / "wh_clip_encoder2.csv"
    large = inputs.large_trace(bench, 100_000) / "ops_perf_results.csv"
    flags = ("--csv", bench.work / "table.csv", "--no-summary")

    ours, theirs = bench.side_by_side((*TTVIZ, "perf", small, *flags), (reference, small, *flags), runs=7)
    speed = theirs.seconds / ours.seconds
    yield Result("perf, 1,872 rows", ours, theirs, f"{speed:.1f}× faster", "1.5× faster", speed >= 1.5)

    ours, theirs = bench.side_by_side((*TTVIZ, "perf", large, *flags), (reference, large, *flags), runs=3)
    speed, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    outcome = f"{speed:.1f}× faster, {memory:.0%} of the memory"
    yield Result(
        "perf, 100,000 rows", ours, theirs, outcome, "12× faster, half the memory", speed >= 12 and memory <= 0.5
    )
