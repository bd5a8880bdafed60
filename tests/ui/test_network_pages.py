"""The NPE, Topology and SQL pages."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.support import apps, build
from ttviz_core import empty_result, library, open_run
from ttviz_core.agent import run_tools
from ttviz_core.basics.errors import QueryError
from ttviz_core.examples import EXAMPLES

TWO_CHIPS = "arch:\n  0: wormhole_b0\n  1: wormhole_b0\nchips:\n  0: [0, 0, 0, 0]\n  1: [1, 0, 0, 0]\n"


@pytest.mark.thorough
@pytest.mark.slow
def test_one_click_leads_from_the_headline_to_who_loads_its_link_and_the_board_zooms(tmp_path):
    library.add_path(build.timeline(tmp_path / "busy.json"))
    with apps.chromium() as browser, apps.server() as url:
        page = apps.tab(browser, f"{url}/npe?run=busy&panel=Balance")
        page.get_by_role("button", name="Who loads the worst link?").click()
        expect(page.get_by_text("Through NOC0_EAST at chip 0, row 1, col 0, at timestep 1")).to_be_in_viewport()
        expect(page.locator(".link.chosen .target")).to_be_attached()
        for kind in ("compute core", "DRAM", "Ethernet", "PCIe", "management", "router only"):
            expect(page.locator(".key.cells")).to_contain_text(kind)

        page.get_by_role("button", name="Zoom in").click()
        page.locator('.core[data-key="0.1.1"]').click()
        expect(page.get_by_text("Through the cell at chip 0, row 1, col 1")).to_be_in_viewport()
        zoomed = page.locator(".chip").bounding_box()["width"]
        page.get_by_role("button", name="Show all").click()
        assert zoomed == pytest.approx(1.4 * page.locator(".chip").bounding_box()["width"], rel=0.01)


def test_every_type_of_value_gives_a_table():
    days = "range(DATE '2026-01-01', DATE '2026-01-03', INTERVAL 1 DAY) t(date)"
    spans = f"SELECT date - min(date) OVER () AS since, 1 AS n FROM {days}"
    assert apps.link("sql", query=spans).dataframe[0].value["since"].tolist() == ["0:00:00", "1 day, 0:00:00"]
    app = apps.link("sql", query="FROM test_all_types()", chart="Line", x="interval", y="hugeint")
    assert not app.error
    assert app.dataframe[0].value["int_array"][1] == "[42, 999, NULL, NULL, -42]"


def test_text_in_double_quotes_is_explained(tmp_path):
    run = open_run(build.trace(tmp_path / "t.csv", [build.row()]))
    with pytest.raises(QueryError, match="For text, use single quotes: 'Matmul'"):
        run.sql('FROM perf_ops WHERE op_code = "Matmul"')
    with pytest.raises(QueryError) as typo:
        run.sql("SELECT op_cod FROM perf_ops")
    assert "quotes" not in str(typo.value)


def test_an_empty_result_names_its_cause(tmp_path):
    memory = build.memory_report(tmp_path / "m", [build.op(launches=[build.launch("Softmax")])])
    trace = build.trace(tmp_path / "t.csv", [build.row("Untilize")])
    both = open_run(memory, trace)
    for example in EXAMPLES[:2]:
        assert both.link_status().reason in empty_result.cause(both, example.sql)
        assert "needs a performance report," in empty_result.cause(open_run(memory), example.sql)
    assert run_tools.sql("SELECT operation_id FROM perf_ops", [str(memory), str(trace)])["doubts"][-1] == str(
        both.link_status()
    )
    assert "No row meets" in empty_result.cause(both, "FROM perf_ops WHERE cores < 0")


def test_a_ready_question_says_what_it_needs_and_the_address_holds_every_input(tmp_path):
    library.add_path(build.trace(tmp_path / "t.csv", [build.row()]))
    app = apps.link("sql", run="t", query="SELECT 1 a, 2 b, 3 c", view="tensors", chart="Dots", x="b", y="c")
    assert f"{EXAMPLES[0].question} (needs a memory report)" in app.selectbox(key="question").options
    assert [app.session_state[key] for key in ("view", "chart", "x", "y")] == ["tensors", "Dots", "b", "c"]


def test_the_ready_question_on_links_agrees_with_the_headline(tmp_path):
    run = open_run(build.timeline(tmp_path / "busy.json"))
    (example,) = (example for example in EXAMPLES if "timeline" in example.roles)
    worst, summary = run.sql(example.sql).iloc[0], run.timeline_summary()
    assert (worst["place"], worst["peak_pct"]) == (str(summary.peak_link), summary.peak_pct)


@pytest.mark.parametrize(
    "ending", ["chips_with_mmio:\n  - 0: 0\n", "ethernet_connections: []\nchips_with_mmio:\n"], ids=["links", "chips"]
)
def test_a_descriptor_that_ends_at_its_attached_chips_is_cut_off(tmp_path, ending):
    (path := tmp_path / "cut.yaml").write_text(TWO_CHIPS + ending)
    assert [doubt.kind for doubt in open_run(path).topology().doubts] == ["cut_off"]


def test_unlinked_chips_may_be_a_cut_file_and_the_open_tab_is_in_the_address(tmp_path):
    rest = {"ethernet_connections": [], "chips_with_mmio": [{0: 0}]}
    (path := tmp_path / "apart.yaml").write_text(TWO_CHIPS + yaml.safe_dump(rest, sort_keys=False))
    library.add_path(path)
    shown = apps.text(apps.link("topology", run="apart", panel="Links"))
    assert "may be cut off" in shown
    assert "There are no Ethernet links." in shown
