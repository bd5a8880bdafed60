"""The app works an answer out once, and never gives one that is stale or another's."""

import duckdb
import pandas as pd

from tests.support import apps
from tests.support.build import row, trace
from ttviz_core import Window, library
from ttviz_core.engine.database import Database
from ttviz_core.engine.frames import fetch_frame
from ttviz_core.ui import remembered


def test_the_store_drops_the_least_recently_used_and_keeps_nothing_huge():
    store, worked_out = remembered.Store(10_000, remembered._digest), []

    def ask(key, size=3000):
        return store.get(key, lambda: worked_out.append(key) or bytes(size))

    for key in "abcadab":
        ask(key)
    ask("huge", 6000), ask("huge", 6000), ask("a")
    assert worked_out == [*"abcdb", "huge", "huge"]


def test_keys_differ_by_value_and_an_answer_cannot_be_altered():
    store = remembered.Store(10_000, remembered._digest)
    store.get(Window(whole=True), lambda: [1]).append(2)
    store.get(Window(whole=True), list).append(3)
    assert store.get(Window(whole=True), list) == [1]
    assert store.get(Window(one_pass=True), list) == []


def test_a_page_asks_nothing_twice_until_its_file_changes(tmp_path, monkeypatch):
    path = trace(tmp_path / "t.csv", [row("Softmax", 9000)])
    library.add_path(path)
    app = apps.link("stacked", run="t")
    before, chart = apps.text(app), app.get("plotly_chart")[0].proto.spec
    with monkeypatch.context() as patch:
        patch.delattr(Database, "with_cursor")
        again = apps.link("stacked", run="t")
    assert (apps.text(again), again.get("plotly_chart")[0].proto.spec) == (before, chart)
    assert "Softmax" in before and "Softmax" in chart

    trace(path, [row("Transpose", 4000)])
    apps.rerun(app)
    assert "Transpose" in apps.text(app) and "Softmax" not in app.get("plotly_chart")[0].proto.spec


def test_a_query_runs_again_only_when_asked_to():
    app = apps.link("sql", query="SELECT uuid()::VARCHAR AS drawn")
    first = app.dataframe[0].value["drawn"][0]
    assert apps.rerun(app).dataframe[0].value["drawn"][0] == first
    next(button for button in app.button if button.label == "Run").click()
    assert apps.rerun(app).dataframe[0].value["drawn"][0] != first


def test_the_quick_frame_is_the_one_that_duckdb_makes():
    mixed = """SELECT nullif(n, 1) AS whole, nullif(n, 1)::VARCHAR AS text, NULL::VARCHAR AS none, n::HUGEINT AS huge,
        nullif(n, 1) > 0 AS flag, n * 1.5 AS exact, n / 3 AS part, DATE '2025-01-01' AS day FROM range(3) AS t(n)"""
    with duckdb.connect() as connection:
        for query in (mixed, f"{mixed} WHERE false", "SELECT 'a' AS text"):
            pd.testing.assert_frame_equal(fetch_frame(connection, query, {}), connection.execute(query).df())
