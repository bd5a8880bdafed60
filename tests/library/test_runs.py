import io
import json
import shutil

import pytest

from tests.support import build, needs
from ttviz_core import ReportError, TraceOptions, demo, library, open_run
from ttviz_core.library import run_file, series

OPS = ("Embedding", "Matmul", "Softmax", "Concat")


def memory(folder):
    graphs = (build.launch(f"{name}DeviceOperation", shape=(1, 32 * n, 32)) for n, name in enumerate(OPS, 1))
    return build.memory_report(folder, [build.op(graph=graph) for graph in graphs])


def trace(path, ops=OPS, ns=1000):
    return build.trace(path, [build.row(name, ns, shape=(1, 32 * n, 32)) for n, name in enumerate(ops, 1)])


def upload(*files, **options):
    return library.add_files(((name, io.BytesIO(data)) for name, data in files), **options)


def held():
    return {run.name: [report.name for report in run.reports] for run in library.runs()}


@pytest.fixture
def bert(tmp_path):
    (run,) = library.add_paths([memory(tmp_path / "bert"), trace(tmp_path / "timed.csv")]).runs
    return run


def test_reports_that_arrive_together_and_link_are_one_run_and_keep_their_own_names(bert, tmp_path):
    library.add_path(trace(tmp_path / "later.csv"))
    assert held() == {"later": ["later"], "bert+trace": ["bert", "timed"]}
    assert (library.run_of(bert.reports), library.run_of(bert.reports[:1])) == (bert, None)
    assert open_run("bert+trace").link()[0]
    assert [source.kind for source in open_run("bert").sources] == ["memory"]


def test_a_run_is_renamed_labelled_configured_taken_apart_and_removed(bert):
    run = library.rename_run(bert, "fast")
    run = library.configure_run(library.label_run(run, series="nightly", board="lab 3"), arch="blackhole")
    assert library.find_run("bert+trace") == run
    assert (run.labels, run.options()) == ({"series": "nightly", "board": "lab 3"}, TraceOptions(arch="blackhole"))
    assert open_run("fast").options == run.options()
    assert open_run("fast", options=TraceOptions(arch="wormhole")).options == TraceOptions(arch="wormhole")

    alone = library.detach(run, run.report("perf"))
    assert (held(), alone.labels) == ({"fast": ["bert"], "timed": ["timed"]}, {"board": "lab 3"})
    assert library.attach(run, alone.reports[0]) == run
    library.remove_run(run)
    assert (library.runs(), library.reports()) == ([], [])


def test_the_demo_is_three_runs_however_often_it_is_installed():
    assert demo.install() == demo.install()
    assert held() == {
        "wh_encoder+trace": [demo.MEMORY, demo.TRACE],
        "wh_encoder_tidy+trace": ["wh_encoder_tidy", "wh_encoder_tidy (modelled timings)"],
        "wh_oom": ["wh_oom"],
    }
