"""A click within each page, on the largest inputs, against a click in a bare Streamlit app."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from benchmarks import inputs, servers
from benchmarks.browser import Tab, chromium
from benchmarks.measure import Bench, Result, at_most
from benchmarks.socket_visitor import forget_answers
from ttviz_core.ui.navigation import PAGES

_MOST_TIMES = 2
# The page's own clock runs from the press of the button until the script has ended and two more frames are drawn.
_STOPWATCH = """() => {
    const app = document.querySelector('[data-testid="stApp"]');
    const frame = () => new Promise(requestAnimationFrame);
    const isDrawn = () => !document.querySelector('[data-testid="stSkeleton"]')
        && [...document.querySelectorAll('[data-testid="stPlotlyChart"]')].every(c => c.querySelector('.main-svg'));
    window.clickSeconds = null;
    let pressed;
    addEventListener("pointerdown", () => { pressed = performance.now(); }, { once: true, capture: true });
    new MutationObserver(async (_, observer) => {
        if (app.dataset.testScriptState !== "notRunning") return;
        observer.disconnect();
        do await frame(); while (!isDrawn());
        await frame();
        window.clickSeconds = (performance.now() - pressed) / 1000;
    }).observe(app, { attributeFilter: ["data-test-script-state"] });
}"""


class _Click(NamedTuple):
    """`there` and `back` are the labels of what is clicked."""

    run: str
    page: str
    there: str
    back: str


class _Times(NamedTuple):
    seconds: float
    server_seconds: float


_CLICKS = (
    _Click("trace", "performance", "Execution order", "Slowest first"),
    _Click("trace", "stacked", "Category", "Op"),
    _Click("trace", "model", "Ops", "Device time"),
    _Click("report", "buffers", "DRAM", "L1"),
    _Click("report", "operations", "By source", "Calls"),
    _Click("report", "tensors", "late", "late"),
    _Click("report", "model", "L1", "DRAM"),
)


def run(bench: Bench) -> Iterator[Result]:
    times: dict[str, list[_Times]] = defaultdict(list)
    bare_times, sides = [], itertools.cycle(("Right", "Left"))
    home = inputs.largest_library(bench)
    with servers.ttviz(bench, home=home) as server, servers.bare_streamlit() as bare, chromium() as browser:
        tabs = {name: Tab(browser) for name in ("bare", "trace", "report")}
        tabs["bare"].page.goto(bare.url)
        tabs["report"].page.goto(f"{server.url}/model?run=report")
        for number in range(1 + bench.rounds):
            forget_answers(server)
            # The menu carries the window to Stacked. Left to themselves, both pages would show one pass.
            tabs["trace"].page.goto(f"{server.url}/performance?run=trace&window=Whole+trace")
            for tab in tabs.values():
                tab.shows_ttviz('[data-testid="stDataFrame"] canvas')
            for click in _CLICKS:
                tab = tabs[click.run]
                tab.go(click.page)
                work = f"{PAGES[click.page].title} of the {click.run}"
                there, back = _timed(tab, server, click.there), _timed(tab, server, click.back)
                in_bare = _timed_in_bare(tabs["bare"], bare, next(sides))
                # The first round converts, and loads the browser's scripts.
                if number:
                    times[f"{work}: {click.there}"].append(there)
                    times[f"{work}: back again"].append(back)
                    bare_times.extend(in_bare)
    for work, own in times.items():
        result = at_most(_MOST_TIMES, work, [each.seconds for each in own], [each.seconds for each in bare_times])
        yield replace(result, ours=f"{result.ours} {_cpu(own)}", other=f"{result.other} {_cpu(bare_times)}")


def _cpu(times: list[_Times]) -> str:
    return f"({statistics.median(each.server_seconds for each in times):.2f} s in the server)"


def _timed_in_bare(tab: Tab, server: servers.Server, label: str) -> list[_Times]:
    """The click's times, or none if its script ended before the page could show that it was running."""
    try:
        return [_timed(tab, server, label, most_seconds=5)]
    except PlaywrightTimeoutError:
        return []


def _timed(tab: Tab, server: servers.Server, label: str, most_seconds: int = 60) -> _Times:
    target = tab.page.get_by_test_id("stMain").locator('button, [role="tab"]').get_by_text(label, exact=True).first
    target.hover(timeout=20_000)
    tab.page.evaluate(_STOPWATCH)
    used = server.cpu_seconds()
    target.click()
    seconds = tab.page.wait_for_function("window.clickSeconds", polling=50, timeout=1000 * most_seconds).json_value()
    tab.require_no_error()
    return _Times(seconds, server.cpu_seconds() - used)
