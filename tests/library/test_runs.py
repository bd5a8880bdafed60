import io
import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support import build, needs
from ttviz_core import ReportError, TraceOptions, demo, library, open_run
from ttviz_core.basics import settings
from ttviz_core.library import run_file, series

OPS = ("Embedding", "Matmul", "Softmax", "Concat")
FIXTURES = needs.ROOT / "tests" / "fixtures"
DESCRIPTOR = (FIXTURES / "library_format_1" / "c5ddbaa7c5ca" / "files" / "cluster_descriptor.yaml").read_bytes()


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
    library.remove(*run.reports)
    assert (library.runs(), library.reports()) == ([], [])


@pytest.mark.slow
def test_the_demo_is_five_runs_however_often_it_is_installed():
    assert demo.install() == demo.install()
    assert held() == {
        "decoder_b2+trace": [demo.DECODER, "decoder_b2 (modelled timings)"],
        "decoder_b8_oom": [demo.FAILED_DECODER],
        "wh_encoder+trace": [demo.MEMORY, demo.TRACE],
        "wh_encoder_tidy+trace": ["wh_encoder_tidy", "wh_encoder_tidy (modelled timings)"],
        "wh_oom": ["wh_oom"],
    }


def test_reports_that_do_not_link_or_could_link_either_way_stay_apart(tmp_path):
    library.add_paths([memory(tmp_path / "a"), trace(tmp_path / "other.csv", ops=("Conv", "Pool"))])
    library.add_paths([memory(tmp_path / "b"), trace(tmp_path / "x.csv"), trace(tmp_path / "y.csv", ns=5)])
    assert sorted(held()) == ["a", "b", "other", "x", "y"]


def test_two_runs_of_one_model_are_paired_by_folder_with_the_descriptor_beside_them(tmp_path):
    for name, other in (("before", "x"), ("after", "y")):
        trace(memory(tmp_path / "all" / name) / f"{other}.csv")
    (tmp_path / "all" / "after" / "t3k.yaml").write_bytes(DESCRIPTOR)
    upload(*((f"{path.parent.name}/{path.name}", path.read_bytes()) for path in tmp_path.glob("all/*/*")))
    assert held() == {"before+trace": ["before", "x"], "after+trace": ["after", "y", "t3k"]}


def test_each_uploaded_file_has_a_fate_under_its_own_name(tmp_path):
    first = (memory(tmp_path / "a") / "db.sqlite").read_bytes()
    second = (build.memory_report(tmp_path / "b", [build.op()]) / "db.sqlite").read_bytes()
    files = [("db.sqlite", first), ("db.sqlite", second), ("db.sqlite", first[:5000]), ("empty.csv", b"")]
    added = upload(*files, ("cut.zip", b"PK\x03\x04"), ("t3k.yaml", DESCRIPTOR), ("n300.yaml", DESCRIPTOR + b"\n"))
    fates = {fate.file: fate for fate in added.fates}
    assert {file: fate.outcome for file, fate in fates.items()} == {
        **dict.fromkeys(["db.sqlite", "db.sqlite (2)", "t3k.yaml", "n300.yaml"], "added"),
        **dict.fromkeys(["db.sqlite (3)", "empty.csv", "cut.zip"], "skipped"),
    }
    assert fates["db.sqlite (3)"].reason.startswith("db.sqlite (3) is damaged or cut short")
    assert fates["empty.csv"].reason.startswith("empty.csv is empty")
    assert [name[:16] for name in sorted(held())] == ["Memory report of", "Memory report of", "n300", "t3k"]
    with pytest.raises(ReportError, match=r"^db\.sqlite is damaged"):
        upload(("db.sqlite", first[:5000]))


def test_the_same_trace_is_already_here_for_its_owner_only(tmp_path):
    file = ("t.csv", trace(tmp_path / "t.csv").read_bytes())
    fates = [str(upload(file, owner=owner).fates[0]) for owner in ("ann", "ann", "bo")]
    assert fates == [
        "t.csv was added to the run t.",
        "t.csv is already here, in the run t.",
        "t.csv was added to the run t (2).",
    ]


def test_a_watched_folder_offers_a_descriptor_of_any_name(tmp_path, monkeypatch):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared" / "t3k.yaml").write_bytes(DESCRIPTOR)
    monkeypatch.setattr(settings, "watched_folders", lambda: [tmp_path / "shared"])
    library.refresh_watched(force=True)
    assert held() == {"t3k": ["t3k"]}


@pytest.mark.parametrize(
    ("names", "together", "rule"),
    [
        (["build5", "build9", "build10"], True, "name"),
        (["z_2025_01_02", "a_2025_03_01_09_00_00", "a-2025-03-01T1000"], True, "date in name"),
        (["build10", "build5", "build9"], False, "added"),
    ],
)
def test_a_series_is_ordered_as_a_person_would(tmp_path, cli, unconverted, names, together, rule):
    paths = [trace(tmp_path / "all" / f"{name}.csv", ns=number + 1) for number, name in enumerate(names)]
    for path in [tmp_path / "all"] if together else paths:
        cli("add", path, "--series", "s")
    assert [(entry.run.name, entry.ordered_by) for entry in series.require("s")] == [(name, rule) for name in names]


def test_a_shared_series_and_commit_make_one_run_until_one_report_gets_another(tmp_path, cli, unconverted):
    for path in (memory(tmp_path / "bert"), trace(tmp_path / "timed.csv")):
        cli("add", path, "--series", "s", "--commit", "abc")
    cli("edit", "bert+trace", "--name", "monday")
    assert [(entry.run.name, len(entry.reports)) for entry in series.require("s")] == [("monday", 2)]
    cli("add", "timed", "--commit", "def")
    assert {entry.run.name: entry.commit for entry in series.require("s")} == {"monday": "abc", "timed": "def"}


def test_the_commands_take_runs(bert, cli, tmp_path, monkeypatch):
    assert {row["name"]: row["run"] for row in cli("list", "--json").json()} == dict.fromkeys(
        ["bert", "timed"], "bert+trace"
    )
    assert cli("edit", "bert+trace", "--detach", "timed", "--arch", "nothing").status == 1
    assert [run["name"] for run in cli("edit", "bert+trace", "--detach", "timed", "--json").json()] == ["bert", "timed"]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "both").mkdir()  # As a PATH, the run's name would mean this folder.
    assert "4 of 4" in cli("edit", "bert", "--attach", "timed", "--name", "both", "--chip", "blackhole").err
    assert "arch=blackhole" in cli("list", "--runs").out
    assert cli("remove", "both", "--json").json() == ["bert", "timed"]
    assert cli("add", "~nobody-here/run", "--series", "s").status == 1


def install(number):
    shutil.copytree(FIXTURES / f"library_format_{number}", library.root())


def test_format_1_is_read_as_runs_without_being_written_to():
    install(1)
    assert held() == {name: [name] for name in ("decoder", "elsewhere", "encoder, tuned")}
    (entry,) = series.require("nightly")
    assert (entry.run, entry.commit, entry.date.day) == (library.find_run("encoder"), "abc1234", 2)
    assert not run_file.path().exists()


def test_a_library_of_format_2_opens_whole():
    """The fixture stands for users' libraries, so it is never rebuilt."""
    install(2)
    assert (held(), library.damaged()) == ({"monday": ["encoder, tuned", "decoder"], "elsewhere": ["elsewhere"]}, [])
    run = library.find_run("first try")
    assert (run.name, run.options()) == ("monday", TraceOptions(arch="blackhole", active_experts=4))
    assert [(entry.run, entry.commit) for entry in series.require("nightly")] == [(run, "abc1234")]
    assert build.rows(open_run("monday"), "SELECT sum(device_time_us) FROM perf_ops") == [(4.0,)]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("steps", range(7))
def test_changes_that_stop_at_any_rename_leave_each_report_in_one_run(monkeypatch, steps):
    install(1)
    ids = sorted(report.id for report in library.reports())
    allowed, replace = iter(range(steps)), Path.replace

    def replace_or_stop(path, target):
        if next(allowed, None) is None:
            raise Killed
        return replace(path, target)

    def change():
        run = library.attach(library.find_run("encoder"), library.require("decoder"))
        run = library.label_run(library.rename_run(run, "monday"), commit="fff")
        library.detach(run, run.report("perf"))

    monkeypatch.setattr(Path, "replace", replace_or_stop)
    with pytest.raises(Killed):
        change()
    assert sorted(report.id for run in library.runs() for report in run.reports) == ids
    assert [entry.name("memory") for entry in series.require("nightly")] == ["encoder, tuned"]


def test_a_newer_run_file_is_refused_and_a_damaged_one_hides_no_report(cli):
    install(2)
    run_file.path().write_text(newer := json.dumps({"format_version": run_file.FORMAT_VERSION + 1}))
    for words in (["list"], ["remove", "decoder"], ["edit", "decoder", "--name", "x"], ["demo"]):
        assert "newer ttviz" in cli(*words).err
    assert (run_file.path().read_text(), len(list(library.root().iterdir()))) == (newer, 4)
    run_file.path().write_text("{cut")
    assert (len(held()), "runs.json is damaged" in cli("list").err) == (
        2,
        True,
    )  # The series and commit still pair two.
    library.configure_run(library.find_run("decoder"), arch="wormhole")
    assert [path.read_text() for path in library.root().glob("runs.damaged*")] == ["{cut"]


def test_the_newest_reports_of_tt_metal_are_listed(tmp_path, monkeypatch):
    generated = tmp_path / "generated"
    paths = [
        trace(generated / "profiler" / "reports" / "bert" / "monday" / "ops_perf_results_1.csv"),
        memory(generated / "ttnn" / "reports" / "bert") / "db.sqlite",
        trace(generated / "profiler" / "reports" / "tuesday" / "ops_perf_results_2.csv"),
    ]
    for second, path in enumerate(paths):
        os.utime(path, (second, second))
    monkeypatch.setenv("TT_METAL_HOME", str(tmp_path))
    assert [each.name for each in library.newest_generated()] == ["tuesday", "bert", "bert/monday"]
    assert [each.path for each in library.newest_generated(1)] == paths[2:]
