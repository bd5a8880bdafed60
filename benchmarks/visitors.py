"""Ten visitors at once, each on a report of their own that has not been converted yet."""

import statistics
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import large_pages, servers
from benchmarks.measure import Bench, Result
from benchmarks.servers import Tab

_MEMORY = ("wh_encoder", "wh_oom", "t3k_mlp", "wh_convnet", "wh_spellings")
_TRACES = ("wh_clip_encoder2", "wh_segformer_2024_10", "wh_segformer_2025_02", "bh20_oft_2025_12", "bh_p100_deeplabv3")
_TOURS = {"memory": ("overview", "buffers", "operations", "tensors"), "perf": ("overview", "performance", "stacked")}


def _visit(url: str, report: tuple[str, str], start: threading.Barrier | None) -> list[tuple[float, str]]:
    """Each page's time, and its answer sentence."""
    kind, name = report
    with servers.chromium() as browser:
        tab = Tab(browser)
        tab.page.goto(f"{url}/reports?{kind}={name}")
        tab.shows_ttviz("h1")
        if start:
            start.wait()
        return [(large_pages.go(tab, page), tab.page.locator("h4").first.inner_text()) for page in _TOURS[kind]]


def run(bench: Bench) -> Iterator[Result]:
    paths: dict[tuple[str, str], Path] = {("memory", name): bench.samples / "memory" / name for name in _MEMORY}
    paths |= {("perf", name): bench.samples / "perf" / "traces" / f"{name}.csv" for name in _TRACES}
    with servers.ttviz(bench, *paths.values()) as server:
        alone = [_visit(server.url, report, None) for report in paths]
    with servers.ttviz(bench, *paths.values()) as server, ThreadPoolExecutor(len(paths)) as pool:
        start = threading.Barrier(len(paths), timeout=600)
        together = list(pool.map(lambda report: _visit(server.url, report, start), paths))
    answers = [[[answer for _, answer in visit] for visit in visits] for visits in (alone, together)]
    is_right = answers[0] == answers[1] and len({tuple(visit) for visit in answers[0]}) == len(paths)

    def times(visits: list[list[tuple[float, str]]]) -> str:
        seconds = [taken for visit in visits for taken, _ in visit]
        return f"median {statistics.median(seconds):.1f} s, worst {max(seconds):.1f} s"

    outcome = "every answer as when alone" if is_right else "answers differ"
    yield Result(
        "10 visitors at once, against one at a time",
        times(together),
        times(alone),
        outcome,
        "no error or mix-up",
        is_right,
    )
