"""`ttviz record`, against a fake ttnn and a stand-in for the profiler."""

import ast
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.build import KIB, read_csv, rows
from ttviz_core import Run, library, open_run
from ttviz_core.basics.errors import TtvizError
from ttviz_core.record import process, recording

OPEN = "import os, sys, ttnn\ndevice = ttnn.open_device(device_id=0)\n"
MODEL = OPEN + "ttnn.op('a'); ttnn.op('b')\n"


def record(*command, **plan):
    return recording.record(recording.Plan(command=command, **plan), Path("out"), lambda _: None)


def column(folder, query):
    with closing(sqlite3.connect(Path(folder, "db.sqlite"))) as database:
        return [value for (value,) in database.execute(query)]


def ops(folder):
    return "".join(column(folder, "SELECT name FROM operations"))


def ops_by_run(recorded):
    """Each run's operations, which its dry capture must repeat."""
    assert [ops(run.folder / "dry") for run in recorded.runs] == [ops(run.folder) for run in recorded.runs]
    return {run.name: ops(run.folder) for run in recorded.runs}


def test_the_verdict_is_of_the_recording_although_a_folder_has_its_name(project, ttviz):
    project("model/__main__.py", MODEL)
    result = ttviz("record", "--no-dry", "--", "python", "model/__main__.py")
    with Run(library.require_run("model").sources()) as run:
        assert f"model: {run.summary().verdict}" in result.out
    assert "Open it with `ttviz app`, and choose model there." in result.out


def test_a_script_becomes_a_stored_run_with_a_whole_peak(project, ttviz, home):
    project("model.py", MODEL + "print('said', sys.argv[1:]); print('warned', file=sys.stderr); sys.exit(7)")
    result = ttviz("record", "--perf", "--name", "my net", "--", "python", "model.py", "--out", "a b")
    assert result.status == 7
    assert result.out.count("said ['--out', 'a b']") == result.err.count("warned") == 1
    assert result.err.index("will run twice") < result.err.index("warned")
    assert "Started" not in result.err
    assert result.out.endswith("Open it with: ttviz app 'my net'\n")
    assert [(run.name, len(run.reports)) for run in library.runs()] == [("my net", 2)]
    assert list((home / "recordings").iterdir()) == []
    with open_run("my net") as run:
        assert f"my net: {run.verdict()}" in result.out
        assert rows(run, "SELECT peak_bytes, is_lower_bound FROM memory_peaks") == [(4 * KIB, False)]
        assert rows(run, "SELECT operation_id FROM perf_ops ORDER BY id") == [(1,), (2,)]


def test_a_script_that_fails_is_kept_and_not_called_healthy(project, ttviz):
    project("model.py", MODEL + "open('passes', 'a').write('x'); raise ValueError('bad shape')")
    result = ttviz("record", "--out", "out", "--no-dry", "--", "python", "model.py")
    assert (result.status, Path("passes").read_text(), "twice" in result.err) == (1, "x", False)
    assert sorted(path.name for path in Path("out").iterdir()) == ["config.json", "db.sqlite"]
    assert "stopped before its end" in result.out.lower() and result.out.endswith("ttviz app out\n")
    with open_run("out") as run:
        assert "ValueError: bad shape" in run.notices()[0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("d = ttnn.open_mesh_device(); ttnn.op('a'); ttnn.close_mesh_device(d)", ["a"]),
        ("d = ttnn.CreateDevices([0, 1]); ttnn.op('a'); ttnn.CloseDevices(d); ttnn.op('x')", ["a"]),
        ("for name in 'ab': d = ttnn.open_device(); ttnn.op(name); ttnn.close_device(d)", ["a", "b"]),
        ("for name in 'ab': ttnn.open_device(); ttnn.op(name)", ["a", "b"]),
        ("ttnn.close_device(ttnn.open_device()); d = ttnn.open_device(); ttnn.op('a'); os._exit(0)", ["a"]),
        ("d, e = map(ttnn.open_device, (0, 1)); ttnn.op('a'); ttnn.close_device(e); ttnn.op('b')", ["a", "b"]),
        ("d = ttnn.open_device(); ttnn.op('a'); os.fork() or os._exit(0); os.wait(); ttnn.op('b')", ["ab"]),
    ],
)
def test_devices_may_be_opened_and_closed_in_any_way(project, code, expected):
    recorded = record("python", "-c", f"import os, ttnn\n{code}")
    assert (recorded.status, recorded.problems, list(ops_by_run(recorded).values())) == (0, [], expected)


def test_the_users_own_set_up_is_kept_through_a_shell_script(project, capfd):
    project("site/sitecustomize.py", "MARK = 'mine'")
    project("net/layers.py", "import ttnn\ndef run(name): ttnn.op(name)")
    project(
        "net/__main__.py",
        OPEN + "import sitecustomize, net.layers\nprint(sitecustomize.MARK); net.layers.run(sys.argv[1])",
    )
    project(
        "run.sh",
        """
        export PYTHONPATH=$PYTHONPATH:site TTNN_CONFIG_OVERRIDES='{"tmp_dir": "/mine", "enable_logging": false}'
        python -m net b && python -m net a""",
    )
    recorded = record("sh", "run.sh", mock="p150")
    assert ops_by_run(recorded) == {"net": "b", "net-2": "a"}
    assert capfd.readouterr().out == "mine\nmine\n"
    config = json.loads(Path("out/net/config.json").read_text())
    assert (config["tmp_dir"], config["enable_logging"], config["report_name"]) == ("/mine", True, "net")
    assert {"__main__.py", "layers.py"} < {Path(p).name for p in column("out/net", "SELECT path FROM source_files")}
    assert {"p150", str(Path.cwd())} < set(column("out/net", "SELECT value FROM report_metadata"))


def test_each_test_is_a_run_and_the_repeats_leave_no_trace_in_pytests_files(project):
    project(
        "conftest.py",
        """
        import pytest, ttnn
        @pytest.fixture(scope="session")
        def device():
            opened = ttnn.open_device()
            ttnn.op("w")
            yield opened
            ttnn.close_device(opened)""",
    )
    project(
        "test_net.py",
        """
        import pytest, ttnn
        @pytest.mark.parametrize("name", ["a", "b/"])
        def test_values(device, name):
            ttnn.op(name[0])
            assert not ttnn.is_dry()
        def test_no_ops(device): pass
        def test_fails(device):
            ttnn.op("c")
            assert False
        def test_never_reached(device): open("reached", "w")""",
    )
    recorded = record("pytest", "-x", "--junitxml=results.xml")
    assert (recorded.status, recorded.problems) == (1, [])
    assert ops_by_run(recorded) == {"test_values-a": "wa", "test_values-b": "b", "test_fails": "c"}
    assert [bool(run.capture.stopped_by) for run in recorded.runs] == [False, False, True]
    assert not Path("reached").exists()
    assert 'failures="1"' in Path("results.xml").read_text()
    assert list(json.loads(Path(".pytest_cache/v/cache/lastfailed").read_text())) == ["test_net.py::test_fails"]


def test_each_test_gets_a_trace_of_its_own(project):
    project("test_net.py", OPEN + "def test_one(): ttnn.op('a')\ndef test_two(): ttnn.op('a'); ttnn.op('b')")
    recorded = record("pytest", "-k", "one or two", dry=False, perf=True)
    assert [len(read_csv(next(run.folder.glob("perf/*.csv")))) for run in recorded.runs] == [1, 2]


def test_a_shell_command_is_profiled_too(project):
    project("model.py", MODEL)
    assert record("sh", "-c", "python model.py", dry=False, perf=True).problems == []
    assert len(read_csv(next(Path("out/perf").iterdir()))) == 2


def test_failed_repeats_are_explained_and_the_normal_capture_stays(project, monkeypatch):
    monkeypatch.setenv("NO_TRACY_TOOLS", "1")
    project("model.py", OPEN + "ttnn.op('a'); assert not ttnn.is_dry(), 'wrong values'; ttnn.op('b')")
    recorded = record("python", "model.py", perf=True)
    assert (recorded.status, ops("out"), ops("out/dry")) == (0, "ab", "a")
    dry, perf = (Path(problem.partition("output is in ")[2]).read_text() for problem in recorded.problems)
    assert "wrong values" in dry and "Tracy tools were not found" in perf


@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        ("true", 0, "started no Python"),
        ("PYTHONPATH=. python -c pass", 0, "must keep what is there"),
        ("python -c pass", 0, "never imported ttnn"),
        ("python -c 'import ttnn'", 0, "opened no device"),
        ("python -c 'import ttnn; ttnn.open_device()'", 0, "no ttnn operation ran"),
        ("NO_CARD=1 python model.py", 1, "add --mock"),
        ("TTNN_CONFIG_OVERRIDES={ python model.py", 1, "not a JSON object"),
        ("BROKEN_IMPORTER=1 python model.py", 0, "No space left"),
        ("exec python -c 'import model, os; os.kill(os.getpid(), 9)'", 137, "was killed"),
    ],
)
def test_it_says_why_nothing_was_captured(project, command, status, reason):
    project("model.py", MODEL)
    recorded = record("sh", "-c", command)
    (problem,) = recorded.problems
    assert (recorded.status, recorded.runs) == (status, [])
    assert problem.startswith("Nothing was captured.") and reason in problem


def test_work_in_another_thread_is_said_to_be_missing(project):
    project("model.py", MODEL + "import threading; threading.Thread(target=ttnn.op, args='c').start()")
    assert "one thread" in record("python", "model.py", dry=False).problems[0]


def test_bad_arguments_are_refused_before_anything_runs(project):
    with pytest.raises(TtvizError, match="pyhton cannot be run"):
        record("pyhton", "model.py")
    project("out/config.json", "mine")
    with pytest.raises(TtvizError, match="is not empty"):
        record("touch", "ran")
    assert sorted(map(str, Path().rglob("*"))) == ["out", "out/config.json"]


@pytest.mark.parametrize(("number", "is_dry"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGINT, True)])
def test_an_interruption_inside_an_operation_loses_nothing(project, number, is_dry):
    project("model.py", MODEL + f"if ttnn.is_dry() == {is_dry}: ttnn.op('c', waits_at='ready')")
    project(
        "outer.py",
        """
        from pathlib import Path
        from ttviz_core.record.recording import Plan, record
        recorded = record(Plan(command=["sh", "-c", "python model.py; :"]), Path("out"), print)
        print(recorded.status, *recorded.problems)""",
    )
    os.mkfifo("ready")
    # Tests that were started in the background inherit an ignored SIGINT.
    as_in_a_terminal = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([sys.executable, "outer.py"], stdout=subprocess.PIPE, **as_in_a_terminal) as outer:
        Path("ready").read_text()
        outer.send_signal(number)
        said = outer.communicate()[0].decode()
    assert f"{0 if is_dry else 128 + number} The recording was interrupted" in said
    assert (ops("out"), Path("out/dry").exists()) == ("ab" if is_dry else "abc", is_dry)


def test_the_inner_half_stands_alone_on_python_3_10():
    trees = {path.stem: ast.parse(path.read_text(), feature_version=(3, 10)) for path in process.INNER.glob("*.py")}
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name.split(".")[0] for name in imported} - sys.stdlib_module_names - set(trees) == {"pytest"}
