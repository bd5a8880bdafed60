import os
import re
import shutil
import subprocess
import sys
from unittest import mock

import pytest
from playwright.sync_api import expect

from tests.support import apps, needs, oidc
from tests.support.build import row, trace
from ttviz_core import library, open_run
from ttviz_core.basics import settings
from ttviz_core.engine import cache
from ttviz_core.ui import access

DEMO = needs.ROOT / "ttviz_core" / "demo"
GUIDE = (needs.ROOT / "docs" / "hosting.md").read_text()


def tabs(page):
    apps.settle(page)
    return page.get_by_role("tab").all_inner_texts()


def open_panel(page, button):
    apps.settle(page)
    page.get_by_role("button", name=button, exact=True).first.click()
    expect(page.get_by_role("link", name="Open this run")).to_be_visible()
    apps.settle(page)


def upload(page, path):
    page.locator("input[type=file]").first.set_input_files(path)


def test_the_guide_lists_every_setting():
    assert set(re.findall(r"TTVIZ_[A-Z_]+", settings.__loader__.get_source(settings.__name__))) <= set(
        re.findall(r"TTVIZ_[A-Z_]+", GUIDE)
    )


def test_watched_folders_follow_their_reports(tmp_path, monkeypatch):
    monkeypatch.setenv("TTVIZ_FOLDERS", str(tmp_path / "runs"))
    first = trace(tmp_path / "runs" / "first.csv", [row()])
    library.refresh_watched(force=True)
    trace(tmp_path / "runs" / "new" / "second.csv", [row()])
    first.unlink()
    library.refresh_watched(force=True)
    (report,) = library.reports()
    assert (report.name, access.Access(True).may_delete(report)) == ("second", False)


def test_cache_evicts_the_least_recently_used_and_converts_again(tmp_path, monkeypatch):
    monkeypatch.setenv("TTVIZ_MAX_CACHE_GB", "0.000001")
    old, new = (open_run(trace(tmp_path / f"{ns}.csv", [row(ns=ns)])) for ns in (1000, 2000))
    old.performance()
    new.performance()
    assert set(cache.root().iterdir()) <= new._database.tables.folders()
    assert old.performance()["device_time_us"].tolist() == [1]


def test_replicas_convert_a_new_report_once(tmp_path):
    script = f"""
import time
from ttviz_core import open_run
from ttviz_core.ingest import csv_file
read = csv_file.read_header
csv_file.read_header = lambda *given: (print("converting"), time.sleep(1), read(*given))[2]
print(open_run({str(trace(tmp_path / "t.csv", [row()]))!r})._database.query("SELECT count(*) FROM _perf_rows").column())
"""
    replicas = [
        subprocess.Popen([sys.executable, "-c", script], cwd=needs.ROOT, stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    assert sorted(replica.communicate()[0] for replica in replicas) == ["[1]\n", "converting\n[1]\n"]


def test_public_ip_is_never_looked_up(monkeypatch):
    import runpy

    from streamlit import net_util
    from streamlit.web.server.server_util import is_url_from_allowed_origins

    fetch = mock.Mock(return_value="203.0.113.7")
    monkeypatch.setattr(net_util, "_make_blocking_http_get", fetch)
    monkeypatch.setattr(net_util, "get_internal_ip", lambda: None)
    monkeypatch.setattr(net_util, "get_external_ip", net_util.get_external_ip)
    runpy.run_path(str(needs.ROOT / "app.py"))
    assert not is_url_from_allowed_origins("http://stranger.invalid")
    assert fetch.call_count == 0


@pytest.mark.slow
def test_wildcard_address_restricts_and_starts_without_a_lookup(tmp_path):
    stub = f"""
from streamlit import net_util
from streamlit.web import cli
net_util._make_blocking_http_get = lambda *a, **k: open({str(tmp_path / "asked")!r}, "w").close()
net_util.get_internal_ip = lambda: "127.0.0.1"
cli.main()
"""
    port = apps.free_port()
    command = [
        sys.executable,
        "-c",
        stub,
        "run",
        "app.py",
        f"--server.port={port}",
        "--server.headless=true",
        "--server.address=0.0.0.0",
    ]
    with apps.chromium() as browser, apps.process(command, f"http://127.0.0.1:{port}/_stcore/health"):
        assert tabs(apps.tab(browser, f"http://127.0.0.1:{port}/reports")) == ["Upload", "How to record"]
    assert not (tmp_path / "asked").exists()


@pytest.mark.thorough
@pytest.mark.slow
def test_forwarding_headers_restrict_only_that_visitor():
    with apps.chromium() as browser, apps.server() as url:
        assert "Open by path" in tabs(apps.tab(browser, f"{url}/reports"))
        proxied = browser.new_context(extra_http_headers={"X-Forwarded-For": "127.0.0.2"}).new_page()
        proxied.goto(f"{url}/reports")
        assert tabs(proxied) == ["Upload", "How to record"]


@pytest.mark.thorough
@pytest.mark.slow
def test_shared_mode_keeps_visitors_apart_and_restricted(tmp_path):
    shutil.copytree(DEMO / "wh_oom", tmp_path / "runs" / "a")
    shutil.copytree(DEMO / "wh_encoder", tmp_path / "runs" / "b")
    secret = tmp_path / "secret.csv"
    secret.write_text("password\nswordfish\n")
    environment = {
        "TTVIZ_SHARED": "1",
        "TTVIZ_FOLDERS": str(tmp_path / "runs"),
        "TTVIZ_UPLOAD": "0",
        "TTVIZ_DELETE": "0",
    }
    with apps.chromium() as browser, apps.server(env=environment) as url:
        one, other = (apps.tab(browser, f"{url}/operations?memory={name}&op=4") for name in ("wh_oom", "wh_encoder"))
        one.get_by_role("button", name="Next").click()
        expect(one.get_by_role("heading", name="5 ttnn.add")).to_be_visible()
        other.get_by_role("button", name="Previous").click()
        expect(other.get_by_role("heading", name="3 ttnn.layer_norm")).to_be_visible()
        expect(one.get_by_role("heading", name="5 ttnn.add")).to_be_visible()
        other.goto(one.url)
        expect(other.get_by_role("heading", name="5 ttnn.add")).to_be_visible()

        one.goto(f"{url}/sql?query=FROM+read_csv('{secret}')")
        expect(one.get_by_text("only this run's views")).to_be_visible()
        apps.go(one, "Remote")
        expect(one.get_by_text("only from hosts that its operator lists")).to_be_visible()
        assert one.get_by_test_id("stMain").get_by_role("textbox").count() == 0
        one.goto(f"{url}/reports?memory={secret}")
        expect(one.get_by_text("not in this library")).to_be_visible()
        assert tabs(one) == ["How to record"]
        open_panel(one, "Details")
        expect(one.get_by_role("button", name="Rename")).to_have_count(0)
        expect(one.get_by_role("button", name="Delete")).to_have_count(0)
        refused = one.request.put(f"{url}/_stcore/upload_file/a/b", data="x")
        assert (refused.status, refused.text()) == (403, "Uploads are turned off on this server.")


@pytest.mark.thorough
@pytest.mark.slow
def test_the_guides_proxy_set_up_works_with_nginx(tmp_path):
    nginx, app_port, port = needs.program("nginx"), apps.free_port(), apps.free_port()
    location = re.search(r"```nginx\n(.*?)```", GUIDE, re.DOTALL)[1].replace("8501", str(app_port))
    temporary = " ".join(
        f"{kind}_temp_path {tmp_path}/{kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    (tmp_path / "nginx.conf").write_text(
        f"{'user root;' if os.geteuid() == 0 else ''} daemon off; pid {tmp_path}/pid; events {{}}\n"
        f"http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    url = f"http://127.0.0.1:{port}/ttviz"
    with (
        apps.chromium() as browser,
        apps.server(
            port=app_port, base="/ttviz", env={"STREAMLIT_SERVER_BASE_URL_PATH": "ttviz", "TTVIZ_MAX_UPLOAD_MB": "1"}
        ),
        apps.process([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"], f"{url}/_stcore/health"),
    ):
        page = apps.tab(browser, f"{url}/reports")
        assert tabs(page) == ["Upload", "How to record"]
        assert page.request.put(f"{url}/_stcore/upload_file/a/b", data="x" * 1_200_000).status == 413
        upload(page, DEMO / "wh_oom" / "db.sqlite")
        expect(page.get_by_text("L1 is fragmented").first).to_be_visible()
        expect(page).to_have_url(re.compile(rf"^{url}/?\?run="))


@pytest.fixture
def signed_in_server(tmp_path):
    with oidc.provider() as provider:
        port = apps.free_port()
        (tmp_path / "secrets.toml").write_text(
            f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\ncookie_secret = "{"s" * 40}"\n'
            'client_id = "ttviz"\nclient_secret = "x"\nserver_metadata_url = '
            f'"{provider.url}/.well-known/openid-configuration"\n'
        )
        environment = {"TTVIZ_ADMINS": "Admin@example.com", "NO_PROXY": "127.0.0.1"}
        with apps.server(f"--secrets.files={tmp_path / 'secrets.toml'}", port=port, env=environment) as url:
            yield url, provider


@pytest.mark.thorough
@pytest.mark.slow
def test_sign_in_guards_pages_routes_and_deletion(signed_in_server, tmp_path):
    url, provider = signed_in_server
    with apps.chromium() as browser:

        def sign_in(email):
            provider.email = email
            page = apps.tab(browser, f"{url}/reports")
            expect(page.get_by_role("button", name="Sign in")).to_be_visible()
            assert page.get_by_test_id("stDataFrame").count() == page.get_by_test_id("stSelectbox").count() == 0
            assert [
                page.request.get(f"{url}/{route}").status
                for route in ("media/x.csv", "_stcore/metrics", "_stcore/health")
            ] == [401, 401, 200]
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_role("button", name=f"Sign out {email}")).to_be_visible()
            page.goto(f"{url}/reports")
            return page

        uploader = sign_in("uploader@example.com")
        upload(uploader, trace(tmp_path / "mine.csv", [row()]))
        expect(uploader.get_by_role("heading", name="Overview")).to_be_visible()
        uploader.goto(f"{url}/reports")
        for page, may_delete in (
            (uploader, True),
            (sign_in("other@example.com"), False),
            (sign_in("admin@example.com"), True),
        ):
            open_panel(page, "Edit" if may_delete else "Details")
            expect(page.get_by_role("button", name="Delete the run")).to_have_count(int(may_delete))
