"""Each page on large reports against the same page on the demo, once converted. Timed from the click in the menu."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from benchmarks import inputs, servers
from benchmarks.measure import Bench, Result
from benchmarks.servers import Tab
from ttviz_core import demo
from ttviz_core.ui.navigation import PAGES

_RUNS = 5
_MAX_RATIO = 3
_TIMED = (
    "overview",
    "model",
    "performance",
    "stacked",
    "buffers",
    "operations",
    "tensors",
    "graph",
    "compare",
    "sql",
    "reports",
)


def go(tab: Tab, name: str) -> float:
    page, info = tab.page, PAGES[name]
    link = page.locator(".st-key-menu a").filter(has=page.get_by_text(info.title, exact=True))
    link.hover()
    started = time.perf_counter()
    link.click()
    tab.shows_ttviz(f'h1:has-text("{info.title}")')
    seconds = time.perf_counter() - started
    if page.get_by_test_id("stException").count():
        raise RuntimeError(f"The {info.title} page failed.")
    return seconds


def run(bench: Bench) -> Iterator[Result]:
    report, short, long = inputs.large_memory_report(bench), *(inputs.large_trace(bench, n) for n in (10_000, 100_000))
    choices = {
        "demo": {"memory": demo.MEMORY, "perf": demo.TRACE, "before_perf": "wh_encoder_tidy (modelled timings)"},
        "large": {"memory": report.name, "perf": long.name, "before_perf": short.name},
    }
    with tempfile.TemporaryDirectory(dir=bench.work) as home:
        install = [sys.executable, "-c", "from ttviz_core import demo; demo.install()"]
        subprocess.run(install, env=os.environ | {"TTVIZ_HOME": home}, check=True)
        with servers.ttviz(bench, report, short, long, home=Path(home)) as server, servers.chromium() as browser:
            tabs = {size: Tab(browser) for size in choices}
            for size, tab in tabs.items():
                tab.page.goto(f"{server.url}/compare?{urlencode(choices[size])}")
                tab.shows_ttviz("text=Device time before")
            # The first round converts.
            rounds = [
                {(name, size): go(tabs[size], name) for name in _TIMED for size in tabs} for _ in range(1 + _RUNS)
            ]
    for name in _TIMED:
        small, large = (statistics.median(times[name, size] for times in rounds[1:]) for size in choices)
        outcome, holds = f"{large / small:.1f}× the time", large <= _MAX_RATIO * small
        work = f"{PAGES[name].title} page, against the demo"
        yield Result(work, f"{large:.2f} s", f"{small:.2f} s", outcome, f"{_MAX_RATIO}× the time", holds)
