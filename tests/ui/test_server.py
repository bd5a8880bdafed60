"""Who gets in, what they are shown, and what the server holds on to."""

import gc
import http.client
import weakref
from contextlib import closing
from unittest import mock
from urllib.parse import urlsplit

import pytest
import streamlit as st
from streamlit.runtime.context import ContextProxy
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.testing.v1 import AppTest

from tests.support import apps
from tests.support.build import row, rows, trace
from ttviz_core import library, open_run
from ttviz_core.basics import settings
from ttviz_core.ui import access, assets, head_start, navigation, selection

ACCEPTED, REFUSED = 101, 403


def handshake(url, **headers):
    """The status with which the app answers a request for its WebSocket."""
    upgrade = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
    }
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("GET", "/_stcore/stream", headers=upgrade | headers)
        return connection.getresponse().status


def test_the_local_app_refuses_other_pages_even_with_streamlits_check_off():
    with apps.server("--server.enableCORS=false") as url:
        port = urlsplit(url).port
        assert handshake(url, Origin=url) == ACCEPTED
        assert handshake(url, Origin="http://localhost:9000", Host="localhost:9000") == ACCEPTED  # An SSH tunnel.
        for origin in (f"http://127.0.0.1:{port + 1}", "http://localhost", "https://stranger.invalid", "null"):
            assert handshake(url, Origin=origin) == REFUSED
        assert handshake(url, Origin="http://localhost:3000", Host=f"alias.localhost:{port}") == REFUSED
        assert handshake(url, Origin="https://team.invalid", Via="1.1 proxy") == ACCEPTED


@pytest.mark.parametrize("mode", ["local", "setting", "proxy", "address", "sign-in"])
def test_tracebacks_are_hidden_in_every_shared_mode(monkeypatch, mode):
    monkeypatch.setenv("TTVIZ_SHARED", str(int(mode == "setting")))
    monkeypatch.setattr(ContextProxy, "headers", {"Via": "1.1 proxy"} if mode == "proxy" else {})
    monkeypatch.setattr(access, "_listens_beyond_loopback", lambda: mode == "address")
    monkeypatch.setattr(access, "has_sign_in", lambda: mode == "sign-in")
    monkeypatch.setattr("ttviz_core.ui.navigation.menu", mock.Mock(side_effect=KeyError("/srv/private")))
    st.set_option("client.showErrorDetails", "full")
    try:
        (error,) = (
            AppTest.from_string("from ttviz_core.ui.shell import main\nmain()", default_timeout=90).run().exception
        )
    finally:
        st.set_option("client.showErrorDetails", "full")
    assert ("/srv/private" in error.message, bool(error.stack_trace)) == (mode == "local", mode == "local")


def test_visitors_are_not_told_to_open_by_path(monkeypatch):
    monkeypatch.setenv("TTVIZ_SHARED", "1")
    text = apps.text(apps.link("reports"))
    assert ("Uploads are held in memory" in text, "by path" in text) == (True, False)


def test_the_sql_page_keeps_every_digit():
    app = apps.link("sql", query="FROM (VALUES (9007199254740993, 1, 1.5), (NULL, NULL, NULL)) t(long, short, part)")
    (result,) = (table.value for table in app.dataframe if "long" in table.value)
    assert result.iloc[0].tolist() == ["9007199254740993", 1, 1.5]


def test_an_upload_is_freed_once_added(tmp_path, monkeypatch):
    held = []
    remove = MemoryUploadedFileManager.remove_file

    def remove_and_look(manager, session_id, file_id):
        remove(manager, session_id, file_id)
        held.append(len(manager.file_storage[session_id]))

    monkeypatch.setattr(MemoryUploadedFileManager, "remove_file", remove_and_look)
    script = "from ttviz_core.ui.library import adding\nadding.drop_zone('Files')"
    app = AppTest.from_string(script, default_timeout=90).run()
    app.file_uploader[0].upload("mine.csv", trace(tmp_path / "t.csv", [row()]).read_bytes()).run()
    assert ([report.name for report in library.reports()], held) == (["mine"], [0])


def test_open_runs_are_bounded_and_an_evicted_one_still_answers(tmp_path):
    def opened(number):
        source = open_run(trace(tmp_path / f"{number}.csv", [row(ns=1000 * number)])).sources[0]
        return selection.open_reports([mock.Mock(source=lambda: source)])

    in_use = opened(1)
    others = [weakref.ref(opened(number)._database) for number in range(2, 51)]
    gc.collect()
    assert sum(other() is not None for other in others) == selection.MOST_OPEN_RUNS
    assert rows(in_use, "SELECT device_time_us FROM perf_ops") == [(1,)]


def test_the_trace_that_the_app_opens_is_analysed_before_anyone_asks(tmp_path, monkeypatch):
    (report,) = library.add_path(trace(tmp_path / "ops.csv", [row()])).runs[0].reports
    monkeypatch.setenv(settings.DEFAULT_REPORTS, report.name)
    assert not list(settings.home().rglob("perf_ops.parquet"))
    head_start.begin().join()
    assert list(settings.home().rglob("perf_ops.parquet"))


def test_streamlit_has_the_scripts_that_pages_load_early():
    for element in {element for page in navigation.PAGES.values() for element in page.elements}:
        assert f'"{element}.' in assets.loading_early(element)
