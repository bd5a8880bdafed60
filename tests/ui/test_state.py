"""The address holds the whole view: in one tab, nothing outlives the run or the link that it came with."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import apps, warm_demo
from tests.support.build import matmul, memory_report, op, row, trace
from ttviz_core import library


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(folder / "home"))
        warm_demo.install()
        slow = [matmul(4096, 4096, 4096, 9e6), row("Untilize", 4e6), row("Reshard", 3e6)]
        library.add_path(trace(folder / "slow.csv", slow))
        library.add_path(trace(folder / "other.csv", [row("Softmax"), row("Unary")]))
        hosts = [op(rank=0), op("ttnn.relu", rank=0), op("ttnn.exp", rank=1)]
        library.add_path(memory_report(folder / "hosts", hosts))
        with apps.chromium() as browser, apps.server() as url:
            yield lambda address: apps.tab(browser, url + address)


@pytest.mark.slow
def test_a_filter_is_in_sight_stays_with_its_run_and_comes_back(served):
    page = served("/performance?run=slow&op_code=Untilize&ids=2-3")
    expect(page.get_by_role("button", name="Op code: Untilize")).to_be_visible()
    apps.choose(page, "Run", "other")
    expect(page).to_have_url(re.compile(r"\?run=other$"))
    expect(page.get_by_role("button", name="ID range")).to_have_count(0)
    page.go_back()
    apps.settle(page)
    page.get_by_role("button", name="Op code: Untilize").click()
    expect(page).to_have_url(re.compile(r"\?run=slow&ids=2-3$"))
    # A later click must not bring back what the folded control held.
    page.get_by_role("tab", name="Charts").click()
    expect(page).to_have_url(re.compile(r"\?run=slow&ids=2-3&tab=Charts$"))
    apps.go(page, "Stacked")
    expect(page).to_have_url(re.compile(r"/stacked\?run=slow&ids=2-3$"))
    apps.go(page, "SQL")
    expect(page).to_have_url(re.compile(r"/sql\?run=slow$"))


@pytest.mark.thorough
@pytest.mark.slow
def test_a_range_stays_among_the_memory_pages_of_one_run(served):
    page = served("/buffers?memory=wh_encoder_tidy&range=1&range=5")
    apps.go(page, "Tensors")
    expect(page.get_by_role("button", name="Operations: 1 to 5")).to_be_visible()
    apps.choose(page, "Run", "wh_oom")
    expect(page).to_have_url(re.compile(r"/tensors\?run=wh_oom$"))


@pytest.mark.slow
@pytest.mark.thorough
def test_a_rank_is_carried_and_changing_it_clears_the_view(served):
    page = served("/operations?run=hosts&call_text=relu")
    apps.choose(page, "Rank", "1")
    apps.go(page, "Tensors")
    expect(page).to_have_url(re.compile(r"/tensors\?run=hosts&rank=1$"))


@pytest.mark.slow
@pytest.mark.thorough
def test_the_chip_is_kept_with_the_run(served):
    page = served("/performance?run=other")
    page.get_by_role("button", name="Options").click()
    apps.choose(page, "Chip", "blackhole")
    expect(page.get_by_text("Scored as Blackhole")).to_be_visible()
    expect(served("/stacked?run=other").get_by_text("Scored as Blackhole")).to_be_visible()
    expect(served("/stacked?run=slow").get_by_text("Scored as Wormhole")).to_be_visible()


@pytest.mark.thorough
@pytest.mark.slow
def test_a_query_that_is_typed_and_run_at_once_is_not_lost(served):
    page = served("/sql?run=slow")
    apps.settle(page)
    page.get_by_label("Query", exact=True).fill("SELECT 42")
    page.get_by_role("button", name="Run", exact=False).last.click()
    apps.settle(page)
    expect(page).to_have_url(re.compile("query=SELECT.42"))


def test_a_range_past_the_end_of_a_shorter_run_is_cut_to_it(tmp_path):
    library.add_path(memory_report(tmp_path / "short", [op(), op(), op()]))
    assert "Operations: 2 to 3" in [
        b.label.replace("\\", "") for b in apps.link("tensors", run="short", range=[2, 99]).button
    ]
    assert "3 TT-NN calls" in apps.text(apps.link("operations", run="short", range=[50, 99], rank=7))
