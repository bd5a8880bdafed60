"""A killed process or a full disk loses nothing, and the next start clears up."""

import errno
import gzip
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import build, needs, saved
from tests.support.build import rows
from ttviz_core import ReportError, library, open_run
from ttviz_core.engine import cache
from ttviz_core.library import records, series

TOTAL = "SELECT sum(kernel_ns) FROM _perf_rows"

# Does the work in a forked child, once for every step at which it changes the disk, and kills it at that step.
KILL_AT_EVERY_STEP = """
import os, shutil, signal, sys
from pathlib import Path
import filelock
from ttviz_core import library

template, upload = map(Path, sys.argv[1:])

def work(steps_left):
    def hook(event, arguments):
        nonlocal steps_left
        if event in ("os.rename", "os.link") and (steps_left := steps_left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    library.add_files([(upload.name, upload.open("rb"))])

for step in range(100):
    os.environ["TTVIZ_HOME"] = str(shutil.copytree(template, template.with_name(f"killed{step}")))
    if not (child := os.fork()):
        work(step)
        os._exit(0)
    if not os.WIFSIGNALED(os.waitpid(child, 0)[1]):
        break
"""
WITH_FILE_SIZE_LIMIT = """
import resource, sys
from ttviz_core import cli
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
print([cli.main(["add", path]) for path in sys.argv[1:]])
"""
HOLDING_SCRATCH = """
import time
from ttviz_core.engine import cache
from ttviz_core.library import series, records
with records.staging(), cache.writing(cache.root() / "key" / "table.parquet"):
    print("writing", flush=True)
    time.sleep(60)
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True, check=True)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def leftovers(home):
    return [*home.glob("staging/*"), *home.glob("cache/*/.*.tmp")]


def upload(path):
    return library.add_files([(path.name, io.BytesIO(path.read_bytes()))]).reports[0]


@pytest.fixture
def trace(tmp_path):
    return build.trace(tmp_path / "new" / "new.csv", [build.row(ns=1500), build.row(ns=2500)])


@pytest.fixture
def earlier(tmp_path):
    """The files of a library that holds one labelled upload."""
    series.label([upload(build.trace(tmp_path / "old.csv", [build.row(ns=700)]))], series="nightly")
    return contents(library.root())


def test_the_cache_is_swept_once_however_many_processes_were_killed(home, monkeypatch):
    sweeps = []
    monkeypatch.setattr(cache, "sweep", lambda: sweeps.append(1))
    for name in "abc":
        (home / "staging" / name).mkdir(parents=True)
    library.recover()
    library.recover()
    assert (sweeps, leftovers(home)) == ([1], [])


def test_an_upload_killed_at_any_step(earlier, trace, home, monkeypatch, cli):
    packed = Path(shutil.make_archive(trace.parent, "zip", trace.parent))
    python(KILL_AT_EVERY_STEP, home, packed)
    *killed, finished = sorted(home.parent.glob("killed*"), key=lambda folder: int(folder.name[6:]))
    assert (len(killed) >= 6, len(list(finished.glob("library/*"))), leftovers(finished)) == (True, 2, [])
    for folder in killed:
        monkeypatch.setenv("TTVIZ_HOME", str(folder))
        assert leftovers(folder)
        assert [report["name"] for report in cli("list", "--json").json()] == ["old"]
        assert (contents(library.root()), leftovers(folder)) == (earlier, [])
        assert rows(open_run(upload(packed).name), TOTAL) == [(4000,)]


def test_scratch_is_cleared_once_its_writer_is_dead_and_not_before(trace, home):
    with subprocess.Popen([sys.executable, "-c", HOLDING_SCRATCH], cwd=needs.ROOT, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline() == b"writing\n"
            upload(trace)
            assert len(leftovers(home)) == 2
        finally:
            writer.send_signal(signal.SIGKILL)
    upload(trace)
    assert leftovers(home) == []


def test_a_disk_that_fills_during_a_conversion(earlier, home, tmp_path):
    trace = build.trace(tmp_path / "a" / "t.csv", [build.row(os.urandom(20).hex(), ns=1) for _ in range(2000)])
    (compressed := tmp_path / "t.csv.gz").write_bytes(gzip.compress(trace.read_bytes()))
    content = saved.timeline()
    (timeline := tmp_path / "t.json").write_text(json.dumps(content | {"noc_transfers": content["noc_transfers"] * 99}))
    database = build.memory_report(tmp_path / "run", [build.op()] * 500) / "db.sqlite"
    (packed_database := tmp_path / "db.sqlite.gz").write_bytes(gzip.compress(database.read_bytes()))
    paths = [
        trace,
        compressed,
        timeline,
        database,
        packed_database,
        shutil.make_archive(trace.parent, "zip", trace.parent),
    ]

    result = python(WITH_FILE_SIZE_LIMIT, *paths)
    assert json.loads(result.stdout) == [1] * len(paths)
    assert [("File too large" in line, "space" in line) for line in result.stderr.splitlines()] == [(True, True)] * 6
    assert (contents(library.root()), leftovers(home)) == (earlier, [])
    assert [len(library.add_path(Path(path)).reports) for path in (trace, timeline, database)] == [1, 1, 1]
    assert rows(open_run(compressed), TOTAL) == rows(open_run(paths[-1]), TOTAL) == [(2000,)]


def no_space(*_arguments, **_options):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("call", ["os.fsync", "os.rename", "os.replace", "tempfile.mkdtemp"])
def test_a_disk_that_fills_during_an_upload(earlier, trace, home, monkeypatch, call):
    with monkeypatch.context() as full, pytest.raises(ReportError, match=r"No space left.*TTVIZ_HOME"):
        full.setattr(call, no_space)
        upload(trace)
    assert (contents(library.root()), leftovers(home)) == (earlier, [])


def test_a_disk_that_fills_during_a_rename_keeps_the_record(earlier, monkeypatch):
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(ReportError, match="No space left"):
        library.rename(library.require("old"), "new")
    assert contents(library.root()) == earlier


def test_a_changed_byte_in_a_cached_table_is_never_a_figure(trace):
    assert rows(open_run(trace), TOTAL) == [(4000,)]
    (table,) = cache.root().glob("*/_perf_rows.parquet")
    # The leading bytes of 2500.0, changed to those of 2504.0.
    damaged = table.read_bytes().replace(b"\x88\xa3\x40", b"\x90\xa3\x40")
    assert damaged != table.read_bytes()
    table.unlink()
    table.write_bytes(damaged)
    assert rows(open_run(trace), TOTAL) == [(4000,)]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-30])])
def test_a_damaged_unpacked_copy_is_made_again(trace, tmp_path, damage):
    database = build.memory_report(tmp_path / "run", [build.op()]) / "db.sqlite"
    (compressed := tmp_path / "db.sqlite.gz").write_bytes(gzip.compress(database.read_bytes()))
    paths = (compressed, shutil.make_archive(trace.parent, "zip", trace.parent))
    open_run(*paths)
    copies = list(cache.root().glob("*/files/*"))
    for copy in copies:
        damage(copy)
    assert (len(copies), rows(open_run(*paths), f"SELECT ({TOTAL}), count(*) FROM _operations")) == (2, [(4000, 1)])


def test_a_newer_library_is_refused_by_every_change_and_left_untouched(earlier, trace, home, cli):
    old = library.require("old")
    (newer := library.root() / "newer").mkdir()
    (newer / "report.json").write_text(json.dumps({"format_version": records.FORMAT_VERSION + 1}))
    (home / "staging" / "theirs").mkdir()
    before = contents(library.root())
    changes = (
        lambda: upload(trace),
        lambda: library.rename(old, "other"),
        lambda: series.label([old], series="other"),
        lambda: library.remove(old),
    )
    for change in changes:
        with pytest.raises(ReportError, match="written by a newer ttviz"):
            change()
    assert [cli(*words).status for words in (["list"], ["add", trace], ["sql", "SELECT 1", trace])] == [1, 1, 0]
    assert (contents(library.root()), leftovers(home)) == (before, [home / "staging" / "theirs"])


@pytest.mark.parametrize("change", [{"files": []}, {"files": [[1]]}, {"labels": [1]}, {"kind": "x"}, {"location": 5}])
def test_a_damaged_record_is_named_and_hides_no_other(earlier, trace, change):
    record = upload(trace).folder / "report.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    assert [report.name for report in library.reports()] == ["old"]
    assert str(record) in str(library.damaged()[0])
