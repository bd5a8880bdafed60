"""The app against ttnn-visualizer, both driven from Chromium on the same large reports."""

import time
from collections.abc import Iterator

from playwright.sync_api import Browser

from benchmarks import inputs, servers
from benchmarks.browser import Tab, chromium
from benchmarks.measure import Bench, Cost, Result, medians
from benchmarks.servers import Server

_TABLE = '[data-testid="stDataFrame"] canvas'


def trace_page(bench: Bench) -> Iterator[Result]:
    trace = inputs.large_trace(bench, 10_000)
    with chromium() as browser:
        for number in range(1, bench.rounds + 1):
            with servers.ttviz(bench, trace) as server:
                ours = _open(browser, f"{server.url}/performance?window=Whole+trace", _TABLE, is_ttviz=True)
            with servers.visualizer(bench, "--performance-path", trace) as server:
                theirs = _open(browser, f"{server.url}/performance?{server.query}", "text=Showing 10000 rows")
            work, outcome = f"10,000-row trace: page usable, run {number}", f"{theirs / ours:.1f}× faster"
            yield Result(work, f"{ours:.2f} s", f"{theirs:.2f} s", outcome, "10× faster", theirs >= 10 * ours)


def memory_pages(bench: Bench) -> Iterator[Result]:
    with chromium() as browser:
        rounds = [_memory_round(bench, browser) for _ in range(bench.rounds)]
    ours_open, ours_complete, ours_map, their_open, their_map = medians(rounds)

    speed, memory = their_open.seconds / ours_open.seconds, ours_open.megabytes / their_open.megabytes
    outcome, holds = f"{speed:.1f}× faster, {memory:.0%} of the memory", speed >= 3 and memory < 0.5
    yield Result(
        "11,380 operations: start until listed", ours_open, their_open, outcome, "3× faster, half the memory", holds
    )
    speed, memory = their_open.seconds / ours_complete.seconds, ours_complete.megabytes / their_open.megabytes
    outcome = f"{speed:.1f}× faster, {memory:.0%} of the memory"
    yield Result("The same, until ttviz has added L1 peaks", ours_complete, their_open, outcome, "none", True)
    speed = their_map.seconds / ours_map.seconds
    outcome, holds = f"{speed:.1f}× faster", speed >= 15 and ours_map.megabytes < 5
    sent = [f"{cost.seconds:.2f} s, {cost.megabytes:,.1f} MB sent" for cost in (ours_map, their_map)]
    yield Result("The same report's DRAM map", sent[0], sent[1], outcome, "15× faster, under 5 MB", holds)


def _memory_round(bench: Bench, browser: Browser) -> list[Cost]:
    report = inputs.memory_report(bench)
    with servers.ttviz(bench, report) as server:
        ours = _ttviz_memory(browser, server)
    with servers.visualizer(bench, "--profiler-path", report) as server:
        return [*ours, *_visualizer_memory(browser, server)]


def _open(browser: Browser, url: str, selector: str, *, is_ttviz: bool = False) -> float:
    tab, started = Tab(browser), time.perf_counter()
    tab.page.goto(url)
    (tab.shows_ttviz if is_ttviz else tab.shows)(selector)
    seconds = time.perf_counter() - started
    tab.close()
    return seconds


def _so_far(server: Server) -> Cost:
    return Cost(time.perf_counter() - server.started, server.peak_megabytes())


def _ttviz_memory(browser: Browser, server: Server) -> tuple[Cost, Cost, Cost]:
    tab = Tab(browser)
    tab.page.goto(f"{server.url}/operations")
    tab.shows(_TABLE)
    first_open = _so_far(server)
    tab.shows_ttviz("text=The program made")
    complete = _so_far(server)
    tab.count_bytes()
    tab.page.goto(f"{server.url}/buffers")
    tab.shows_ttviz("text=L1 peaks at")
    started, received = time.perf_counter(), tab.received
    tab.page.get_by_role("radio", name="DRAM").click()
    tab.shows_ttviz("text=DRAM peaks at")
    cost = Cost(time.perf_counter() - started, (tab.received - received) / 1e6)
    tab.close()
    return first_open, complete, cost


def _visualizer_memory(browser: Browser, server: Server) -> tuple[Cost, Cost]:
    _open(browser, f"{server.url}/operations?{server.query}", "li.list-item-container")
    first_open = _so_far(server)
    tab = Tab(browser)
    tab.count_bytes()
    tab.page.goto(f"{server.url}/buffer-summary?{server.query}")
    tab.shows(".buffer-summary-row canvas")
    started, received = time.perf_counter(), tab.received
    with tab.page.expect_request_finished(lambda request: "operation-buffers?buffer_type=0" in request.url):
        tab.page.get_by_role("tab", name="DRAM").click()
    tab.shows(".buffer-summary-row canvas")
    cost = Cost(time.perf_counter() - started, (tab.received - received) / 1e6)
    tab.close()
    return first_open, cost
