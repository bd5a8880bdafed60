import functools

import pandas as pd
import pytest

from tests.support import controls, needs, warm_demo
from tests.support.apps import link, rerun, text
from tests.support.build import buffer, cb, launch, memory_report, op, row, signpost, tensor, trace
from ttviz_core import demo, library, open_run
from ttviz_core.basics.answer import Table
from ttviz_core.examples import EXAMPLES
from ttviz_core.memory import memory_db
from ttviz_core.memory.answers.operations import SOURCE_LEVELS
from ttviz_core.ui import columns, navigation

DEMO = {"memory": demo.MEMORY, "perf": demo.TRACE}
# One of each kind: every sample's answers are tested without its pages.
MEMORY_SAMPLES = [
    "t3k_mlp",
    "two_ranks_merged",
    "wh_cb_clash_lost_op",
    "wh_encoder_fast_mode",
    "wh_encoder_hung_legacy",
    "wh_encoder_no_dispatch",
    "xla_llm",
]
TRACE_SAMPLES = [
    "excerpts/bh_trace_replay_bad_durations.csv",
    "excerpts/n300_llama_pair/ops_perf_results.csv",
    "tables/deepseek_sdpa_before.txt.gz",
    "traces/bh_8xp150_deepseek_mla.csv",
    "traces/nodevicedata_2024_08.csv",
    "traces/wh_segformer_2024_10.csv",
]
MARKUP = "__init__ <b>![x](http://127.0.0.1:9/x)</b> $a$ :red[x] '\""


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(folder))
        warm_demo.install()
    return folder


@pytest.fixture
def with_demo(demo_home, monkeypatch):
    monkeypatch.setenv("TTVIZ_HOME", str(demo_home))


def visit(name, failures=(), **parameters):
    """The page at this address. It may show no error but the report's own `failures`."""
    app = link(name, **parameters)
    shown = [error.value.replace("\\", "") for error in app.error]
    assert [error for error in shown if not any(failure.headline in error for failure in failures)] == []
    return app


@pytest.mark.parametrize("name", navigation.PAGES)
def test_every_page_opens_with_an_empty_library(name):
    app = link(name)
    assert app.title
    assert not app.error


@pytest.mark.thorough
@pytest.mark.slow
def test_first_screen_offers_the_demo():
    app = link("overview")
    next(button for button in app.button if button.label == "Try the demo").click()
    rerun(app)
    assert "modelled from the ops' shapes" in text(app)
    assert "400 KiB" in text(app)
    assert any("Waiting between ops" in element.proto.body for element in app.get("html"))


@pytest.mark.parametrize(
    ("name", "parameters", "answer"),
    [
        ("reports", {"add": "How to record"}, "ttviz record -- python"),
        ("operations", {}, "53 TT-NN calls"),
        ("operations", {"op": 23}, "layers.py:55"),
        ("operations", {"op": 999}, "no operation 999"),
        ("buffers", {}, "L1 peaks at 400 KiB or more per core"),
        ("buffers", {"kind": "DRAM", "buffer": 1}, "DRAM peaks at 602.8 KiB"),
        ("tensors", {"tensor": 77}, "14 are sharded"),
        ("graph", {"around": 23}, "Tensors flow"),
        ("performance", {"row": 4}, "layers.py:33"),
        ("stacked", {"by": "Source line"}, "layers.py:64 takes the most"),
        ("sql", {}, "20 rows"),
    ],
)
def test_pages_lead_with_their_answer_on_the_demo(with_demo, name, parameters, answer):
    assert answer in text(link(name, **DEMO, **parameters))


@pytest.mark.thorough(every=5)
@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "parameters", "nested_control"),
    [
        ("overview", {}, "where_2"),
        ("operations", {}, "level"),
        ("operations", {"op": 23}, "detail"),
        ("buffers", {}, "colour"),
        ("tensors", {}, "tensor_only"),
        ("graph", {}, "hops"),
        ("performance", {}, "tab"),
        ("stacked", {}, "by"),
        ("compare", {}, "peak_of"),
    ],
)
def test_every_control_works(with_demo, name, parameters, nested_control):
    assert nested_control in dict(controls.work_all(link(name, **DEMO, **parameters)))


@pytest.mark.parametrize("level", SOURCE_LEVELS)
def test_roll_up_by_source_keeps_the_totals(with_demo, level):
    with open_run(demo.MEMORY, demo.TRACE) as run:
        rolled = run.operations_by_source(level).frame
        assert (rolled["calls"].sum(), rolled["peak_bytes"].max()) == (53, 409_600)
        assert rolled["late_allocated_bytes"].sum() == (24 + 32 + 8) * 1024
        assert rolled["device_time_us"].sum() == pytest.approx(run.sql("FROM perf_ops")["device_time_us"].sum())


@pytest.mark.parametrize(("column", "large"), [("size_bytes", 1_048_000), ("gap_us", -8_174_715_000.0)])
def test_a_column_has_room_for_a_large_number_far_down(column, large):
    narrow, wide = (
        columns.prepare(Table(pd.DataFrame({column: [None] * 50 + [last]})))[1][column] for last in (1.0, large)
    )
    assert wide["width"] > narrow["width"]


def test_a_short_word_below_the_first_rows_widens_its_column():
    _, config = columns.prepare(Table(pd.DataFrame({"role": [None] * 50 + ["activation"]})))
    assert config["role"]["width"] > 80


def test_failed_run_leads_the_buffers_page(with_demo):
    assert "L1 is fragmented" in link("buffers", memory=demo.FAILED).error[0].value.replace("\\", "")


def test_sql_page_runs_ready_questions_and_refuses_writes(with_demo):
    app = link("sql", **DEMO)
    app.selectbox(key="question").select(EXAMPLES[4].question)
    assert rerun(app).dataframe[0].value["op_code"][0] == "MatmulDeviceOperation"
    app.text_area[0].set_value("DROP VIEW operations")
    assert "read-only" in text(rerun(app))


def test_every_ready_question_has_an_answer_on_the_demo(with_demo):
    with open_run(demo.MEMORY, demo.TRACE) as run:
        possible = [example for example in EXAMPLES if "timeline" not in example.roles]
        assert [example.question for example in possible if run.sql(example.sql).empty] == []
        (peaks,) = (run.sql(example.sql) for example in EXAMPLES if "peak of each memory" in example.question)
        highest = run.sql("SELECT max(peak_bytes) FROM l1_usage").iloc[0, 0]
        assert peaks.set_index("memory")["peak_bytes"]["L1"] == highest


def test_a_large_report_is_listed_before_its_buffers_are_read(monkeypatch):
    monkeypatch.setattr(memory_db, "_LARGE_BYTES", 0)
    (report,) = library.add_path(needs.ROOT / "ttviz_core" / "demo" / "wh_oom").reports
    with open_run(report.name) as run:
        assert len(run.operation_preview()) == 14
        assert not run._database.is_converted("allocations")
        assert not run._database.is_converted("_stack_modules")
    assert "peak_bytes" in link("operations", memory=report.name).dataframe[0].value


def test_bad_file_gets_one_message_and_changes_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    app = link("reports")
    app.text_input(key="path_to_open").set_value(str(tmp_path / "notes.txt"))
    next(button for button in app.button if button.label == "Open").click()
    assert len(rerun(app).error) == 1
    assert "notes.txt is not a TT-NN report" in text(app)
    assert library.reports() == []


@pytest.mark.slow
def test_report_text_stays_text(tmp_path):
    ops = [
        op(
            MARKUP,
            buffers=[buffer(200_000, 64)],
            outputs=[1],
            graph=launch("A", cb(64)),
            file=MARKUP[:-3],
            error=MARKUP,
        )
    ]
    library.add_path(memory_report(tmp_path / "m", ops, tensors=[tensor(1, 200_000)]))
    library.add_path(trace(tmp_path / "t.csv", [signpost(MARKUP), row(MARKUP), row(MARKUP)]))
    showing = set()
    for name in navigation.PAGES:
        app = link(name, memory="m", perf="t", op=1, row=3, buffer=1, tensor=1)
        assert app.title or app.header, name
        if "__init__ <b>![x]" in text(app):
            showing.add(name)
        markdown = [
            e.value
            for kind in (app.markdown, app.header, app.subheader, app.caption, app.error, app.warning, app.info)
            for e in kind
        ]
        assert [value for value in markdown if "![x]" in value or "__init__" in value] == []
        assert [
            chart
            for chart in app.get("plotly_chart")
            if "\\u003cb\\u003e![" in chart.proto.spec or "<b>![" in chart.proto.spec
        ] == []
    assert showing >= {"overview", "performance", "stacked", "buffers", "operations"}


@pytest.mark.thorough(every=5)
@pytest.mark.slow
@pytest.mark.parametrize("name", MEMORY_SAMPLES)
def test_memory_pages_render_for_each_kind_of_sample(sample_cache, name):
    (report,) = library.add_path(needs.memory_sample(name)).reports
    with open_run(report.name) as run:
        at = functools.partial(visit, failures=run.failures(), memory=report.name)
    answer = text(at("buffers", buffer=1))
    assert "peaks at" in answer or "shows no allocations" in answer
    overview = at("overview", where_1="true")
    picture = "".join(element.proto.body for element in overview.get("html"))
    assert "at its peak" in picture or "cannot be judged" in text(overview)
    assert at("tensors", tensor=9).dataframe
    assert at("graph").get("bidi_component")
    assert at("operations").dataframe
    for detail in ("Memory", "Steps", "Cores"):
        app = at("operations", op=4, detail=detail)
        assert app.header
        assert app.session_state["detail"] == detail


@pytest.mark.thorough(every=3)
@pytest.mark.slow
@pytest.mark.parametrize("name", TRACE_SAMPLES)
def test_trace_pages_render_for_each_kind_of_sample(sample_cache, name):
    (report,) = library.add_path(sample_cache / "perf" / name).reports
    at = functools.partial(visit, perf=report.name)
    answer = text(at("stacked"))
    is_untimed = "no device time" in answer
    assert "the most device time" in answer or is_untimed
    assert at("overview", where_1="true").dataframe or is_untimed
    assert at("performance", row=3).dataframe
    for tab in ("Charts", "Roofline"):
        app = at("performance", tab=tab)
        assert app.metric
        assert app.session_state["tab"] == tab
