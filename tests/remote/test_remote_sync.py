"""Listing and fetching reports, and what is left when a sync goes wrong."""

import errno
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import paramiko
import pytest

from tests.library import test_runs
from tests.support import build, needs
from ttviz_core import library, open_run
from ttviz_core.basics import progress
from ttviz_core.library import series
from ttviz_core.remote import connections, dial, downloads, listing, session, sftp_read, sync, transfer
from ttviz_core.remote.errors import RemoteError

KB = 1000
SMALL, LARGE = "npe_viz/small.npeviz", "npe_viz/large.npeviz"


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def stored(name="run"):
    return files_of(library.require(name).base)


def listed(lab, host="lab"):
    opened = lab.enter_context(dial.connect(lab.connection(host)))
    return opened, listing.reports_of(listing.look(opened))


def record_run(lab, version):
    for name, size in ((SMALL, 200 * KB), (LARGE, 900 * KB)):
        lab.noise(f"run/{name}", size, version)
        os.utime(lab.root / "run" / name, (0, 1.7e9 + version))  # SFTP tells times only to the second.
    return files_of(lab.trace(ops=version))


def test_layouts_are_found_and_sorted_newest_first(lab, cli):
    build.memory_report(lab.root / "generated/ttnn/reports/bert_jan01_1200", [build.op()])
    folders = (
        "generated/profiler/reports/2026_01_01_10_00_00",
        "generated/profiler/reports/bert/2026_01_02_10_00_00",
        "multi/rank0/reports/2026_01_03_10_00_00",
        "multi/rank1/reports/2026_01_03_10_00_00",
    )
    for day, folder in enumerate(folders):
        os.utime(lab.trace(folder) / "ops_perf_results.csv", (0, 1e9 + day * 86400))
    for hidden in ("generated/profiler/.logs", "kept/tensors/run", "a/b/c/d/e/too_deep"):
        lab.trace(hidden)
    (lab.root / "loop").symlink_to(lab.root)
    (lab.folder / "shortcut").symlink_to(lab.root)
    names = [
        "2026_01_03_10_00_00_rank1",
        "2026_01_03_10_00_00_rank0",
        "bert_2026_01_02_10_00_00",
        "2026_01_01_10_00_00",
    ]
    for host in ("lab", lab.host("only-sftp")):
        rows = cli(*lab.command(host, lab.folder / "shortcut"), "--list", "--json").json()
        assert [row["name"] for row in rows] == ["bert_jan01_1200", *names]
    assert (rows[-1]["modified"], rows[-1]["folder"]) == ("2001-09-09T01:46:40+00:00", str(lab.root / folders[0]))
    newest = cli(*lab.command(), "--list", "--newest", "--json").json()
    assert [row["name"] for row in newest] == ["bert_jan01_1200", names[1]]
    assert {row["name"] for row in cli(*lab.command(), "--kind", "perf", "--json").json()} == set(names)


@pytest.mark.parametrize(
    ("host", "method"),
    [
        ("lab", "zstd"),
        ("no-sftp", "gzip"),
        ("no-compressor", "sftp"),
        ("only-tar", "tar"),
        ("only-sftp", "sftp"),
        ("chatty", "zstd"),
        ("chatty-sftp", "sftp"),
    ],
)
def test_every_kind_of_host_gives_the_same_files(lab, host, method):
    name = '-it\'s a "run" $(touch x) `id` *\\n\né'
    lab.root = lab.root / "o'clock; $HOME"
    folder = lab.trace(name)
    lab.noise(f"{name}/npe_viz/a 'b'.npeviz", 300 * KB)
    os.link(folder / "npe_viz/a 'b'.npeviz", folder / "npe_viz/same.npeviz")
    expected = files_of(folder)
    lab.noise(f"{name}/tensors/1.json", KB)
    lab.noise(f"{name}/capture.tracy", KB)
    before = lab.snapshot()
    opened, reports = listed(lab, lab.host(host))
    (outcome,) = sync.sync(opened, reports)
    assert (transfer.method(opened), outcome.error, outcome.warnings) == (method, None, [])
    assert files_of(outcome.reports[0].base) == expected
    assert lab.snapshot() == before


def test_home_and_a_reports_own_file_can_be_named(lab, cli):
    folder = shutil.copytree(lab.trace(), lab.keys.folder / lab.folder.name / "mine")
    for path in (f"~/{lab.folder.name}", f"{lab.folder.name}/mine/", folder / "ops_perf_results.csv"):
        (row,) = cli("sync", f"lab:{path}", "--ssh-config", lab.config, "--list", "--json").json()
        assert row["folder"] == str(folder)


def test_synced_reports_open_offline_with_all_their_parts(lab, cli, samples):
    shutil.copytree(samples / "memory" / "t3k_mlp", lab.root / "memory", copy_function=shutil.copyfile)
    shutil.copytree(samples / "npe/wormhole_n150/npe_viz", lab.trace() / "npe_viz", copy_function=shutil.copyfile)
    counts = "SELECT (SELECT count(*) FROM operations), (SELECT count(*) FROM cluster_chips) AS chips"
    with open_run(lab.root / "memory", lab.root / "run") as original:
        expected = build.rows(original, counts), len(original.source("perf").paths("timeline"))
    assert cli(*lab.command()).status == 0
    lab.root.rename(lab.folder / "gone")
    with open_run("memory", "run") as copy:
        assert (build.rows(copy, counts), len(copy.source("perf").paths("timeline"))) == expected
    assert (expected[0][0][1], expected[1]) == (8, 4)


@pytest.mark.parametrize("host", ["lab", "only-sftp"])
def test_only_changed_files_move(lab, cli, host):
    relay = lab.relay(host)

    def moved():
        relay.received = 0
        (row,) = cli(*lab.command("relay"), "--json").json()
        return row["fetched_files"], relay.received // (100 * KB)

    def state():
        (row,) = cli(*lab.command("relay"), "--list", "--json").json()
        return row["state"], row["bytes_to_fetch"] // (100 * KB)

    record_run(lab, 1)
    assert (state(), moved()) == (("new", 11), (3, 11))
    assert (state(), moved()) == (("up to date", 0), (0, 0))
    (first,) = series.label([library.rename(library.require("run"), "mine")], series="nightly")

    # The same size, and a clock that is behind ours.
    lab.noise(f"run/{SMALL}", 200 * KB, seed=2)
    os.utime(lab.root / "run" / SMALL, (0, 1e9))
    assert (state(), moved()) == (("stale", 2), (1, 2))
    (lab.root / "run" / LARGE).unlink()
    assert (state(), moved()) == (("stale", 0), (0, 0))
    (now,) = library.reports()
    assert (now.id, now.name, now.labels) == (first.id, "mine", first.labels)
    assert now.labels["series"] == "nightly"
    assert stored("mine") == files_of(lab.root / "run")
    assert list(downloads.root().glob("*/")) == []


def test_sftp_fetches_a_file_once_when_replies_outrun_requests(lab, cli, monkeypatch):
    send = paramiko.SFTPClient._async_request
    monkeypatch.setattr(paramiko.SFTPClient, "_async_request", lambda *args: time.sleep(0.01) or send(*args))
    relay = lab.relay("only-sftp")
    record_run(lab, 1)
    (row,) = cli(*lab.command("relay"), "--json").json()
    assert relay.received < 1.1 * row["fetched_bytes"]


def test_sftp_completes_short_replies_and_notices_a_file_that_shrank(lab, monkeypatch):
    monkeypatch.setattr(sftp_read, "_PIECE_BYTES", 500 * KB)  # More than OpenSSH sends at once.
    lab.noise("file", 1200 * KB)
    opened = lab.enter_context(dial.connect(lab.connection(lab.host("only-sftp"))))
    with opened.sftp() as sftp, sftp.open(str(lab.root / "file")) as file:
        assert b"".join(sftp_read.pieces(file, 1200 * KB)) == (lab.root / "file").read_bytes()
        with pytest.raises(OSError, match="at byte 1,200,000"):
            list(sftp_read.pieces(file, 3000 * KB))


def test_text_is_compressed_on_the_way(lab, cli):
    relay = lab.relay()
    lab.trace(ops=20_000)
    (row,) = cli(*lab.command("relay"), "--json").json()
    assert relay.received < row["fetched_bytes"] / 5


def test_the_tracy_capture_comes_when_asked_for_and_then_stays(lab, cli):
    lab.trace()
    lab.noise("run/host.tracy", KB)
    fetched = [cli(*lab.command(), "--json", *flags).json()[0]["fetched_files"] for flags in ([], ["--tracy"], [])]
    assert fetched == [1, 1, 0]
    lab.trace(ops=2)
    cli(*lab.command())
    assert stored() == files_of(lab.root / "run")


def test_the_same_path_on_another_port_is_another_report(lab, cli):
    lab.trace()
    for host in ("lab", lab.host("no-sftp")):
        cli(*lab.command(host))
    assert sorted(report.name for report in library.reports()) == ["run", "run (2)"]


def test_a_folder_of_several_traces_restores_a_deleted_one(lab, cli):
    names = ["ops_perf_results_a", "ops_perf_results_b"]
    for name in names:
        build.trace(lab.root / f"{name}.csv", [build.row()])
    assert [row["name"] for row in cli(*lab.command(), "--json").json()] == names
    library.remove(library.require(names[1]))
    assert sum(row["fetched_files"] for row in cli(*lab.command(), "--json").json()) == 1
    assert sorted(report.name for report in library.reports()) == names


@pytest.mark.parametrize("host", ["lab", "no-sftp", "only-sftp"])
def test_a_connection_cut_mid_file_keeps_the_old_copy_and_the_finished_files(lab, cli, host):
    relay, old = lab.relay(host), record_run(lab, 1)
    cli(*lab.command("relay"))
    new = record_run(lab, 2)
    relay.received, relay.cut_at = 0, 700 * KB
    cut = cli(*lab.command("relay"))
    assert (cut.status, cut.err.count("\n"), "The connection to relay" in cut.err) == (1, 1, True)
    assert stored() == old

    relay.cut_at = float("inf")
    assert cli(*lab.command("relay"), "--list", "--json").json()[0]["bytes_to_fetch"] == 900 * KB
    assert cli(*lab.command("relay"), "--json").json()[0]["fetched_bytes"] == 900 * KB
    assert stored() == new


class Cancelled(Exception):
    pass


@pytest.mark.parametrize("host", ["lab", "only-sftp"])
def test_progress_is_in_bytes_and_a_cancel_leaves_the_connection_usable(lab, host):
    new, seen = record_run(lab, 1), []
    opened, reports = listed(lab, lab.host(host))

    def listener(task, fraction):
        seen.append((task, fraction))
        if task.startswith("Fetching") and fraction > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled), progress.listening(listener):
        sync.sync(opened, reports)
    assert ("Fetching 0 B of 1.05 MiB", 0) in seen
    assert library.reports() == []
    assert sync.sync(opened, reports)[0].fetched_files == 1
    assert stored() == new


def test_silence_ends_a_sync(lab, monkeypatch):
    relay = lab.relay()
    record_run(lab, 1)
    opened, reports = listed(lab, "relay")
    relay.hold_at = 700 * KB

    def listener(task, fraction):
        if relay.is_holding.is_set():
            monkeypatch.setattr(session, "SILENCE_SECONDS", 0.3)

    with pytest.raises(RemoteError, match="was silent"), progress.listening(listener):
        sync.sync(opened, reports)
    assert not opened.is_alive


_KILL_AT_RENAME = """
import os, signal, sys
from ttviz_core import cli
def hook(event, arguments):
    if event == "os.rename" and sys.argv[1] in os.path.basename(arguments[1]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(hook)
cli.main(sys.argv[2:])
"""


@pytest.mark.parametrize(("moment", "files_left"), [("mid-file", 1), ("report.json", 0)])
def test_a_killed_sync_loses_nothing(lab, cli, home, moment, files_left):
    relay, old = lab.relay(), record_run(lab, 1)
    cli(*lab.command("relay"))
    new = record_run(lab, 2)
    if moment == "mid-file":
        relay.received, relay.hold_at = 0, 700 * KB
    with subprocess.Popen(
        [sys.executable, "-c", _KILL_AT_RENAME, moment, *lab.command("relay")], cwd=needs.ROOT
    ) as run:
        while run.poll() is None:
            if relay.is_holding.wait(0.02) and len(list(downloads.root().glob("*/*"))) == 3:
                run.kill()
    assert (run.returncode, stored()) == (-9, old)

    relay.hold_at = float("inf")
    assert cli(*lab.command("relay"), "--json").json()[0]["fetched_files"] == files_left
    assert stored() == new
    leftovers = [*downloads.root().glob("*/"), *(home / "staging").iterdir()]
    assert (leftovers, len(list(library.require("run").folder.glob("files*")))) == ([], 1)


def test_a_disk_that_fills_at_any_write_loses_nothing(lab, cli, monkeypatch):
    old = record_run(lab, 1)
    cli(*lab.command())
    new = record_run(lab, 2)
    # Three files and the record are written, and each attempt gets one further than the last.
    for room in (0, 1, 1, 1):
        writes = itertools.count()

        def fsync(_, writes=writes, room=room):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            full = cli(*lab.command())
        assert (full.status, full.err.count("\n"), stored()) == (1, 1, old)
        assert "No space left on device. Free some space" in full.err
    assert cli(*lab.command(), "--json").json()[0]["fetched_files"] == 0
    assert stored() == new


def test_a_sync_that_cannot_fit_does_not_start(lab, cli, monkeypatch):
    record_run(lab, 1)
    usage = shutil.disk_usage(lab.root)._replace(free=1024)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "they take 1.05 MiB, and only 1 KiB is free" in cli(*lab.command()).err


def test_a_damaged_report_keeps_its_earlier_copy_and_stops_no_other(lab, cli):
    old = files_of(lab.trace())
    cli(*lab.command())
    (lab.root / "run" / "ops_perf_results.csv").write_bytes(b"\0" * 100)
    lab.trace("sound")
    done = cli(*lab.command())
    assert (done.status, stored(), stored("sound")) == (1, old, old)
    assert "run was not stored, and its earlier copy is kept: ops_perf_results.csv" in done.err


def test_a_database_that_is_cut_short_on_the_host_is_not_stored(lab, cli):
    os.truncate(build.memory_report(lab.root / "run", [build.op()] * 200) / "db.sqlite", 20 * KB)
    done = cli(*lab.command())
    assert (done.status, "damaged or cut short" in done.err, library.reports()) == (1, True, [])


def test_a_file_that_cannot_be_read_is_named(lab, cli):
    record_run(lab, 1)
    (lab.root / "run" / SMALL).chmod(0)
    done = cli(*lab.command(lab.host("unprivileged")))
    assert (done.status, library.reports()) == (1, [])
    assert f"{SMALL} in {lab.root}/run could not be read" in done.err


def test_a_run_that_is_still_writing_is_said_to_be(lab):
    lab.trace()
    opened, reports = listed(lab)

    def append_once(task, fraction):
        if task.startswith("Fetching") and fraction == 1:
            lab.trace(ops=2)

    with progress.listening(append_once):
        (outcome,) = sync.sync(opened, reports)
    assert "may still be writing run: its files changed" in outcome.warnings[0]
    assert listing.Copies().state(listed(lab)[1][0]) == "stale"


def test_rows_that_are_still_in_the_journal_come_along(lab, cli):
    writer = sqlite3.connect(build.memory_report(lab.root / "live", [build.op()]) / "db.sqlite", isolation_level=None)
    lab.callback(writer.close)
    writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO operations VALUES (2, 'ttnn.late', 0.1)")
    assert "its database has an open journal" in cli(*lab.command()).err
    with open_run("live") as run:
        assert build.rows(run, "SELECT name FROM operations") == [("ttnn.add",), ("ttnn.late",)]


@pytest.mark.parametrize("host", ["lab", "only-sftp"])
def test_links_are_refused(lab, cli, host):
    expected = files_of(lab.trace())
    private = build.trace(lab.folder / "private" / "data.json", [build.row("Private")])
    (lab.root / "run" / "npe_viz").symlink_to(private.parent)
    (lab.root / "run" / "profile_log_device.csv").symlink_to(private)
    (lab.root / "linked").mkdir()
    (lab.root / "linked" / "ops_perf_results.csv").symlink_to(private)
    done = cli(*lab.command(lab.host(host)))
    assert ([report.name for report in library.reports()], stored()) == (["run"], expected)
    assert "run came without npe_viz, profile_log_device.csv: links" in done.err
    assert "links are never followed: linked/ops_perf_results.csv" in done.err


@pytest.mark.parametrize("host", ["lab", "only-sftp"])
def test_what_becomes_a_link_after_it_was_listed_is_refused(lab, host):
    private = build.trace(lab.folder / "private" / "ops_perf_results.csv", [build.row("Private")])
    file, folder = lab.trace("file") / private.name, lab.trace("folder")
    opened, reports = listed(lab, lab.host(host))
    shutil.rmtree(folder)
    folder.symlink_to(private.parent)

    def swap(task, fraction):
        if task.startswith("Fetching") and not file.is_symlink():
            file.unlink()
            file.symlink_to(private)

    with progress.listening(swap):
        outcomes = sync.sync(opened, reports)
    assert ([bool(outcome.error) for outcome in outcomes], library.reports()) == ([True, True], [])


@pytest.mark.parametrize(("setting", "value"), [("TTVIZ_MAX_FILES", "2"), ("TTVIZ_MAX_UNPACKED_GB", "0.0005")])
def test_limits_hold_before_anything_moves(lab, cli, monkeypatch, setting, value):
    relay = lab.relay()
    record_run(lab, 1)
    monkeypatch.setenv(setting, value)
    done = cli(*lab.command("relay"))
    assert (done.status, setting in done.err, library.reports()) == (1, True, [])
    assert relay.received < 100 * KB


def test_the_size_limit_holds_for_a_file_that_grows(lab, monkeypatch):
    lab.trace()
    lab.noise(f"run/{SMALL}", KB)
    monkeypatch.setenv("TTVIZ_MAX_UNPACKED_GB", "0.0005")
    opened, reports = listed(lab)

    def grow(task, fraction):
        if task.startswith("Fetching") and (lab.root / "run" / SMALL).stat().st_size == KB:
            lab.noise(f"run/{SMALL}", 900 * KB)

    with pytest.raises(RemoteError, match="grew past the limit"), progress.listening(grow):
        sync.sync(opened, reports)


def test_two_syncs_of_one_report_fetch_it_once(lab):
    record_run(lab, 1)
    together = threading.Barrier(2)

    def visitor(arguments):
        together.wait()
        return sync.sync(*arguments)[0].fetched_files

    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(visitor, [listed(lab), listed(lab)])) == [0, 3]
    assert len(library.reports()) == 1


def test_downloads_that_nobody_came_back_to_are_dropped(lab, cli):
    old, recent = downloads.root() / "old", downloads.root() / "recent"
    for folder in (old, recent):
        folder.mkdir(parents=True)
    os.utime(old, (0, 0))
    lab.trace()
    cli(*lab.command())
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_saved_connection_is_used_by_name(lab, cli, monkeypatch):
    lab.trace("a")
    lab.trace("b")
    monkeypatch.chdir(lab.folder)
    cli("sync", f"lab:{lab.root}/a", "--ssh-config", "ssh_config", "--list", "--save", "my box")
    monkeypatch.chdir(Path("/"))
    assert [connection.name for connection in connections.saved()] == ["my box"]
    assert [row["name"] for row in cli("sync", "my box", "--json").json()] == ["a"]
    assert [row["name"] for row in cli("sync", f"my box:{lab.root}/b", "--json").json()] == ["b"]


def test_bad_input_gets_one_line(lab, cli):
    lab.trace("a")
    lab.trace("b")
    cases = {
        "Write it as [USER@]HOST:PATH": ["sync", "lab"],
        "is not a host": ["sync", "a;b:/reports"],
        "is not a port": [*lab.command(), "--port", "70000"],
        "does not exist": lab.command(path="absent"),
        "holds no memory report": [*lab.command(), "--kind", "memory"],
        "holds 2 reports": [*lab.command(), "--summary"],
        "The SSH config": [*lab.command(), "--ssh-config", lab.folder / "absent"],
    }
    for words, command in cases.items():
        done = cli(*command)
        assert (done.status, done.out, done.err.count("\n"), words in done.err) == (1, "", 1, True), done.err


def test_a_sync_makes_one_run_of_what_links_and_a_later_trace_is_a_run_by_its_own_name(lab):
    folder = lab.root / "latest"
    test_runs.trace(test_runs.memory(folder) / "ops_perf_results_monday.csv")
    assert {run.name for outcome in sync.sync(*listed(lab)) for run in outcome.runs} == {"latest+trace"}
    (folder / "ops_perf_results_monday.csv").unlink()
    test_runs.trace(folder / "ops_perf_results_tuesday.csv", ns=5)
    runs = {outcome.remote.kind: [run.name for run in outcome.runs] for outcome in sync.sync(*listed(lab))}
    assert runs == {"memory": ["latest+trace"], "perf": ["tuesday"]}
