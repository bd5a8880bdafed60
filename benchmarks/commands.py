"""`ttviz perf` and `ttviz summary` against tt-perf-report's table: whole processes, each from an empty cache."""

from collections.abc import Iterator

from benchmarks import inputs
from benchmarks.measure import TTVIZ, Bench, Result


def run(bench: Bench) -> Iterator[Result]:
    reference = bench.peer("tt-perf-report==1.4.1") / "tt-perf-report"
    small = bench.samples / inputs.CLIP
    large = inputs.large_trace(bench, 100_000) / inputs.OPS_CSV
    flags = ("--csv", bench.output, "--no-summary")

    ours, theirs = bench.side_by_side((*TTVIZ, "perf", small, *flags), (reference, small, *flags))
    speed = theirs.seconds / ours.seconds
    yield Result("perf, 1,872 rows", ours, theirs, f"{speed:.1f}× faster", "1.5× faster", speed >= 1.5)

    ours, summary, theirs = bench.side_by_side(
        (*TTVIZ, "perf", large, *flags), (*TTVIZ, "summary", large), (reference, large, *flags)
    )
    speed, memory = theirs.seconds / ours.seconds, ours.megabytes / theirs.megabytes
    outcome, holds = f"{speed:.1f}× faster, {memory:.0%} of the memory", speed >= 30 and memory <= 0.25
    yield Result("perf, 100,000 rows", ours, theirs, outcome, "30× faster, a quarter of the memory", holds)
    speed = theirs.seconds / summary.seconds
    yield Result("summary, 100,000 rows", summary, theirs, f"{speed:.1f}× faster", "15× faster", speed >= 15)
