"""Sorting, paging, units and downloads of tables, and what survives a click."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.support import apps, warm_demo
from tests.support.build import buffer, memory_report, op, tensor
from ttviz_core import Run, demo, library
from ttviz_core.basics.answer import Table
from ttviz_core.basics.errors import ReportError
from ttviz_core.ui import columns, row_order
from ttviz_core.ui.row_order import Order

TENSORS = 2100


@pytest.fixture
def many(tmp_path):
    """The largest tensor is the last."""
    tensors = [tensor(number, 200_000 + number, shape=(32 * number, 32)) for number in range(1, TENSORS + 1)]
    ops = [op("ttnn.add", buffers=[buffer(200_000, 64)], outputs=[1])]
    library.add_path(memory_report(tmp_path / "many", ops, tensors=tensors))
    return "many"


def test_a_sort_covers_all_rows_and_every_page_can_be_reached(many):
    def ids(**parameters):
        return apps.link("tensors", run=many, **parameters).dataframe[0].value["tensor_id"].tolist()

    assert ids(tensors_sort="-size_bytes")[:2] == [TENSORS, TENSORS - 1]
    assert ids(tensors_page=21) == list(range(2001, TENSORS + 1))
    assert ids(tensors_sort="no_such_column", tensors_page=99)[0] == 1


@pytest.mark.parametrize(
    ("values", "is_descending", "expected"),
    [
        ([2.0, None, 10.0], True, [2, 0, 1]),
        ([2.0, None, 10.0], False, [0, 2, 1]),
        (["Layer10", None, "layer9"], False, [2, 0, 1]),
        ([[10], [9], None], False, [1, 0, 2]),
        ([False, None, True], True, [2, 0, 1]),
    ],
)
def test_rows_sort_as_a_person_would_with_the_unknown_last(values, is_descending, expected):
    assert row_order.apply(pd.DataFrame({"x": values}), Order("x", is_descending)).index.tolist() == expected


def test_each_cell_has_its_own_unit_and_stays_a_number():
    frame = pd.DataFrame({"size_bytes": [4, 512 << 20], "gap_us": [0.5, 8_174_715.0]})
    shown, _ = columns.prepare(Table(frame))
    assert shown.hide().to_string(delimiter="|").splitlines()[1:] == ["4 B|0.50 µs", "512 MiB|8.17 s"]
    assert shown.data.equals(frame)


def test_an_error_inside_a_drawer_is_a_message(monkeypatch):
    def fail(*_):
        raise ReportError("db.sqlite has gone. Add it again.")

    warm_demo.install()
    row = int(apps.link("performance", perf=demo.TRACE).dataframe[0].value["id"][0])
    monkeypatch.setattr(Run, "trace_op_part", fail)
    assert "db.sqlite has gone" in apps.text(apps.link("performance", perf=demo.TRACE, row=row))


@pytest.mark.slow
def test_sort_and_zoom_survive_opening_a_row():
    warm_demo.install()
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/tensors?run=wh_encoder&range=2&range=40")
        apps.settle(page)
        for order in ("tensor_id", "-tensor_id"):
            page.get_by_test_id("stDataFrame").click(position={"x": 25, "y": 18}, delay=50)
            expect(page).to_have_url(re.compile(f"tensors_sort={order}"))
            apps.settle(page)
        for _ in range(2):
            apps.click_row(page, 0)
            expect(page.get_by_role("dialog")).to_be_visible()
            apps.settle(page)
            page.get_by_role("button", name="Close", exact=True).click()
            expect(page).not_to_have_url(re.compile("tensor="))
        expect(page).to_have_url(re.compile("tensors_sort=-tensor_id"))
        with page.expect_download() as download:
            page.get_by_role("button", name="CSV", exact=True).click()
        assert download.value.suggested_filename == "wh_encoder-trace_tensors_range-2-40.csv"
        saved = pd.read_csv(download.value.path())
        assert saved["tensor_id"].is_monotonic_decreasing
        assert saved["size_bytes"].dtype == "int64"

        page.goto(f"{url}/buffers?run=wh_encoder")
        plot = page.get_by_role("figure", name="Address map").locator(".js-plotly-plot")
        apps.settle(page)
        plot.scroll_into_view_if_needed()

        def span():
            return plot.evaluate("plot => plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]")

        whole = span()
        plot.hover()
        plot.get_by_role("button", name="Zoom in").click()
        zoomed = span()
        assert zoomed < whole
        plot.evaluate("plot => plot.emit('plotly_selected', {points: [{customdata: [1], data: {}}]})")
        expect(page.get_by_role("dialog")).to_be_visible()
        apps.settle(page)
        page.get_by_role("button", name="Close", exact=True).click()
        apps.settle(page)
        assert span() == pytest.approx(zoomed)
        apps.choose(page, "Run", demo.FAILED)
        apps.choose(page, "Run", "wh_encoder+trace")
        assert span() == pytest.approx(whole)
