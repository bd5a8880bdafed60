import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.support import apps, needs, warm_demo
from tests.support.build import buffer, host_op, memory_report, op, row, signpost, tensor, trace
from ttviz_core import demo, library
from ttviz_core.ui import navigation


@pytest.fixture
def browser():
    with apps.chromium() as started:
        yield started


@pytest.mark.slow
def test_upload_a_report_and_click_through_to_an_operation(browser, tmp_path):
    archive = shutil.make_archive(tmp_path / "run", "zip", needs.ROOT / "ttviz_core" / "demo", "wh_encoder")
    with apps.server() as url:
        page = apps.tab(browser, url)
        page.locator("input[type=file]").first.set_input_files(archive)
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        expect(page.get_by_text("as the run wh_encoder.")).to_be_visible()
        apps.go(page, "Operations")
        apps.click_row(page, 3)
        expect(page.get_by_role("heading", name="4 ttnn.linear")).to_be_visible()
        page.get_by_role("button", name="Next").click()
        expect(page).to_have_url(re.compile(r"/operations\?(?=.*run=wh_encoder)(?=.*op=5)"))

        # The link outlives a rename, and opens cold for someone else.
        library.rename(library.require("wh_encoder"), "renamed")
        expect(apps.tab(browser, page.url).get_by_role("heading", name="5 ttnn.deallocate")).to_be_visible()


@pytest.mark.thorough
@pytest.mark.slow
def test_charts_and_tables_lead_to_details_across_pages(browser):
    warm_demo.install()
    with apps.server(env={"TTVIZ_DEFAULT_REPORTS": f"{demo.MEMORY}\n{demo.TRACE}"}) as url:
        page = apps.tab(browser, f"{url}/performance")
        apps.click_row(page, 0)
        page.get_by_role("link", name="Launched by operation 31").click()
        expect(page.get_by_role("heading", name="31 ttnn.linear")).to_be_visible()
        apps.go(page, "Buffers")
        page.locator(".js-plotly-plot").first.locator(".bars .point path").nth(22).click(force=True, delay=50)
        expect(page.get_by_role("heading", name="23 ttnn.layer_norm")).to_be_visible()
        expect(page).to_have_url(re.compile("run=wh_encoder"))
        apps.settle(page)
        page.go_back()
        expect(page.get_by_role("heading", name="Buffers", exact=True)).to_be_visible()


@pytest.mark.thorough
@pytest.mark.slow
def test_no_page_sends_a_request_elsewhere_whatever_the_reports_hold(browser, tmp_path):
    with apps.server() as url:
        markup = f"![x]({url}/planted) <img src='{url}/planted'> <a href='{url}/planted'>y</a>"
        ops = [op(markup, buffers=[buffer(200_000, 64)], outputs=[1], file=markup, error=markup)]
        library.add_path(memory_report(tmp_path / "m", ops, tensors=[tensor(1, 200_000)]))
        for name, ns in (("t", 9000), ("earlier", 1000)):
            library.add_path(trace(tmp_path / f"{name}.csv", [signpost(markup), row(markup, ns), host_op()]))
        page, requested = browser.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        page.on("websocket", lambda socket: requested.append(socket.url.replace("ws:", "http:")))
        page.goto(f"{url}/compare?memory=m&perf=t&before_perf=earlier")
        expect(page.get_by_text("Device time rose").first).to_contain_text(markup)
        for info in navigation.PAGES.values():
            apps.go(page, info.title)
            assert page.get_by_test_id("stException").count() == page.locator("[href$=planted]").count() == 0
    assert len(requested) > len(navigation.PAGES)
    assert [asked for asked in requested if not asked.startswith((url, "blob:", "data:")) or "planted" in asked] == []


@pytest.mark.slow
@pytest.mark.thorough
def test_rename_and_delete_with_confirmation(browser, tmp_path):
    original = shutil.copytree(needs.ROOT / "ttviz_core" / "demo" / "wh_oom", tmp_path / "mine")
    library.add_path(original)
    with apps.server() as url:
        page = apps.tab(browser, f"{url}/reports?memory=wh_oom")
        apps.settle(page)
        page.get_by_role("button", name="Edit").click()
        page.get_by_role("textbox", name="Name of the run").fill("crash")
        page.get_by_role("button", name="Rename").click()
        expect(page).to_have_url(re.compile("run=crash"))
        apps.settle(page)
        page.get_by_role("button", name="Delete the run").click()
        page.get_by_role("button", name="Delete 1 report").click()
        expect(page.get_by_text("The library is empty.")).to_be_visible()
    assert (original / "db.sqlite").exists()


@pytest.mark.thorough
@pytest.mark.slow
def test_files_dropped_together_are_each_accounted_for(browser, tmp_path):
    files = [memory_report(tmp_path / name, [op(name)]) / "db.sqlite" for name in ("ttnn.add", "ttnn.mul")]
    (tmp_path / "empty.csv").touch()
    with apps.server() as url:
        page = apps.tab(browser, url)
        page.locator("input[type=file]").set_input_files(tmp_path / "empty.csv")
        expect(page.get_by_text("Nothing was added. empty.csv")).to_be_visible()
        apps.settle(page)
        page.locator("input[type=file]").set_input_files([*files, tmp_path / "empty.csv"])
        for sentence in ("Skipped: empty.csv is empty", "Added db.sqlite as the run", "Added db.sqlite (2) as the run"):
            expect(page.get_by_text(sentence)).to_be_in_viewport()
    assert len(library.runs()) == 2
