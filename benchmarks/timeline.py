"""Converting a large NoC timeline, against a plain `json.loads` of it."""

import sys
from collections.abc import Iterator

from benchmarks.measure import TTVIZ, Bench, Result

_JSON_LOADS = "import json, sys, zstandard; json.loads(zstandard.open(sys.argv[1]).read())"


def run(bench: Bench) -> Iterator[Result]:
    path = bench.samples / "npe" / "large" / "dram_to_8x8_x60.npeviz.zst"
    ours, theirs = bench.side_by_side((*TTVIZ, "add", path), (sys.executable, "-c", _JSON_LOADS, path))
    ratio = ours.seconds / theirs.seconds
    holds = ratio <= 1.5 and ours.megabytes < 600
    yield Result(
        "171 MB timeline, against json.loads", ours, theirs, f"{ratio:.2f}× the time", "1.5× the time, 600 MB", holds
    )
