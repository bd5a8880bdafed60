"""`ttviz export`."""

import pytest

from tests.support import apps, needs, saved
from tests.support.build import row, trace

DEMO = needs.ROOT / "ttviz_core" / "demo"
NASTY = "<img src=x onerror=alert(1)></script>|[a](b)**c**@d"


def test_markdown_has_the_verdict_and_keeps_names_as_text(tmp_path, cli):
    path = trace(tmp_path / "t.csv", [row(NASTY.replace(" ", "_"), 90_000), row("Untilize", 30_000)])
    assert cli("export", path, DEMO / "wh_oom", "-o", tmp_path / "r.md").status == 0
    text = (tmp_path / "r.md").read_text()
    assert (
        "**Fix first: the run ran out of L1" in text
        and "(saves up to 30.0 µs)" in text
        and "| Untilize | 25 % | ██████████ |" in text
    )
    assert r"\<img_src=x_onerror=alert(1)\>\</script\>\|\[a\](b)\*\*c\*\*\@d" in text
    assert "<img" not in text.replace(r"\<", "")


@pytest.mark.slow
def test_html_draws_its_charts_offline_and_keeps_names_as_text(tmp_path, cli):
    path = trace(tmp_path / "t.csv", [row(NASTY, 90_000)])
    assert cli("export", path, DEMO / "wh_encoder", "-o", tmp_path / "r.html").status == 0
    with apps.chromium() as browser:
        page, seen = browser.new_page(), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("dialog", lambda dialog: seen.append(dialog.message))
        page.on("pageerror", lambda error: seen.append(str(error)))
        page.goto((tmp_path / "r.html").as_uri())
        page.wait_for_function("document.querySelectorAll('.js-plotly-plot .bars').length >= 4")
        assert page.locator(".overview .name").first.inner_text() == NASTY
        assert NASTY in page.inner_text("body") and page.locator("img").count() == 0
    assert seen == [(tmp_path / "r.html").as_uri()]


def test_the_report_of_a_device_log_has_its_zones(tmp_path, cli):
    (log := tmp_path / "log.csv").write_text(saved.text(saved.log_table()))
    assert cli("export", log, "-o", tmp_path / "r.md").status == 0
    assert "| BRISC-KERNEL | BRISC | 1 | 1.20 µs |" in (tmp_path / "r.md").read_text()


def test_an_unknown_format_or_folder_is_one_clear_line(tmp_path, cli):
    for target, advice in (("r.pdf", ".html or .md"), ("missing/r.md", "folder that exists")):
        result = cli("export", DEMO / "wh_oom", "-o", tmp_path / target)
        assert (result.status, advice in result.err, result.err.count("\n")) == (1, True, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
