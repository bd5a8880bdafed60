"""The Performance and Stacked pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.perf.test_device_log import log, program
from tests.support import apps
from tests.support.build import host_op, row, signpost, trace
from ttviz_core import library


@pytest.fixture
def at(tmp_path):
    def visit(entries, page="performance", **parameters):
        if library.find_run("ops") is None:
            library.add_path(trace(tmp_path / "ops.csv", entries), name="ops")
        return apps.link(page, run="ops", **parameters)

    return visit


def ids(app):
    return app.dataframe[0].value["id"].tolist()


def test_several_passes_open_on_the_one_that_is_judged(at):
    entries = [signpost("step"), row("Softmax", 2000), row("Untilize", 3000)] * 3
    assert "worked for 5.00 µs over 2 ops" in apps.text(at(entries))
    whole = at(entries, window="Whole trace")
    assert "2 ops, with 5.00 µs of device time" in apps.text(whole)
    next(button for button in whole.button if button.label == "Show that pass").click()
    assert "worked for 5.00 µs over 2 ops" in apps.text(apps.rerun(whole))


def test_a_range_of_one_id_shows_that_op_and_a_mistyped_one_is_ignored(at):
    entries = [row("Softmax"), signpost("start"), row("Untilize"), signpost("stop")]
    assert ids(at(entries, ids="2")) == [2]
    mistyped = at(entries, ids="2..4")
    assert "is not an id range" in apps.text(mistyped)
    assert ids(mistyped) == [4]


def test_both_pages_name_the_same_slowest_chip(at):
    entries = [row("Softmax", 5000), row("Softmax", 1000, device=1), row("AllGather"), row("AllGather", 9000, device=1)]
    assert "device 0 is the slowest" in apps.text(at(entries, tab="Chips"))
    assert "device 0 is the slowest" in apps.text(at(entries, "stacked", by="Device"))


def test_categories_are_in_plain_words(at):
    entries = [row("Transpose", 9000), row("Softmax")]
    assert "Rearranging tensors takes the most" in apps.text(at(entries, "stacked", by="Category"))
    filtered = at(entries, category="TM")
    assert ids(filtered) == [2]
    assert any("Rearranging tensors" in button.label for button in filtered.button)


def test_a_log_of_many_cores_shows_one_at_a_time(tmp_path):
    markers = [marker for core in range(1, 9) for marker in program(0, 100 * core, core=core)]
    (report,) = library.add_path(log(tmp_path / "log", markers)).reports
    for parameters, lane in (({}, "8,1 BRISC"), ({"core": "3,1"}, "3,1 BRISC")):
        chart = apps.link("performance", perf=report.name, **parameters).get("plotly_chart")[0]
        assert set(re.findall(r"\d,1 BRISC", chart.proto.spec)) == {lane}


@pytest.mark.thorough
@pytest.mark.slow
def test_clicks_on_the_stacked_page_answer_in_view(tmp_path):
    library.add_path(trace(tmp_path / "t.csv", [row("Softmax", 9000), row("Softmax", 5000), row("Transpose", 4000)]))

    def click(mark, **where):
        apps.settle(page)
        mark.scroll_into_view_if_needed()
        mark.click(force=True, delay=50, **where)

    def box(label):
        return page.locator(".treemap .slice").filter(has_text=label).locator("path.surface")

    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/stacked?run=t")
        click(page.locator(".bars .point path").first)
        expect(page.get_by_role("dialog").get_by_text("Ops of Softmax")).to_be_in_viewport()
        apps.settle(page)
        page.get_by_role("dialog").get_by_test_id("stDataFrame").click(position={"x": 120, "y": 50}, delay=50)
        expect(page.get_by_role("dialog").get_by_text("2 Softmax")).to_be_in_viewport()

        page.goto(f"{url}/stacked?run=t")
        click(box("Softmax"))
        expect(page).to_have_url(re.compile("level=all.+Softmax"))
        expect(page.get_by_role("button", name="Inside Softmax")).to_be_visible()
        click(box("3 Softmax"))
        expect(page.get_by_role("dialog").get_by_text("3 Softmax")).to_be_in_viewport()
        page.keyboard.press("Escape")
        expect(page).to_have_url(re.compile(r"level=all[^&]+Softmax$"))
        apps.settle(page)
        expect(box("3 Softmax").first).to_be_visible()


def test_a_long_table_of_ops_is_paged_and_sorted_as_a_whole(at):
    entries = [host_op(500), *(row("Softmax", 1000 * number) for number in range(1, 651))]
    first_page = at(entries, window="Whole trace")
    assert ids(first_page) == list(range(652, 552, -1))
    assert "651 rows" in apps.text(first_page)
    # The one host op is on another page, and no op has a module.
    assert {"host_time_us", "module"} & set(first_page.dataframe[0].value) == {"host_time_us"}
    assert ids(at(entries, window="Whole trace", order="Execution order", ops_page=7)) == list(range(602, 653))
    assert ids(at(entries, window="Whole trace", ops_sort="device_time_us"))[:2] == [3, 4]
