"""Each page on large reports against the same page on the demo, once converted. Timed from the click in the menu."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import urlencode

from benchmarks import inputs, servers
from benchmarks.browser import Tab, chromium
from benchmarks.measure import Bench, Result, at_most
from benchmarks.socket_visitor import forget_answers
from ttviz_core import demo
from ttviz_core.ui.navigation import PAGES


def model_pages(bench: Bench) -> Iterator[Result]:
    return _against_demo(bench, ("model", "graph"), 2, {"run": "report"})


def other_pages(bench: Bench) -> Iterator[Result]:
    names = ("overview", "performance", "stacked", "buffers", "operations", "tensors", "sql", "reports")
    return _against_demo(bench, names, 3, {"memory": "report", "perf": "trace"})


def _against_demo(bench: Bench, names: Sequence[str], most: int, large: dict[str, str]) -> Iterator[Result]:
    seconds: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    with servers.ttviz(bench, home=inputs.largest_library(bench)) as server, chromium() as browser:
        tabs = [Tab(browser), Tab(browser)]
        for tab, run in zip(tabs, (large, {"run": demo.MEMORY}), strict=True):
            tab.page.goto(f"{server.url}/reports?{urlencode(run)}")
            tab.shows_ttviz("h1")
            # This converts, and loads the browser's scripts.
            for name in names:
                tab.go(name)
        for _ in range(bench.rounds):
            forget_answers(server)
            for visit in ("first visit", "again"):
                for name in names:
                    for side, tab in enumerate(tabs):
                        seconds[f"{PAGES[name].title} page, {visit}"][side].append(tab.go(name))
    for work, (ours, on_demo) in seconds.items():
        yield at_most(most, work, ours, on_demo)
