"""`ttviz add` as CI uses it: retried, killed, given a bad file, or given hundreds of runs."""

import os
import shutil

import pytest

from tests.support import build
from ttviz_core import library, open_run
from ttviz_core.library import records, series

LABELS = ("--series", "s", "--commit", "c")


def trace(path, ns=1000):
    return build.trace(path, [build.row(ns=ns)])


@pytest.mark.parametrize("first", [(), ("--copy",)])
@pytest.mark.parametrize("second", [(), ("--copy",)])
@pytest.mark.parametrize("retried_in", ["a", "b"])
def test_the_same_run_with_the_same_labels_is_one_run(tmp_path, cli, unconverted, first, second, retried_in):
    (before,) = cli("add", trace(tmp_path / "a" / "slow.csv"), *first, *LABELS, "--json").json()
    again = cli("add", trace(tmp_path / retried_in / "slow.csv"), *second, *LABELS)
    (after,) = library.reports()
    assert (after.id, after.labels, "listed once" in again.err) == (before["id"], before["labels"], True)
    if first or second:
        shutil.rmtree(tmp_path / retried_in)
    assert after.source().main.read_bytes() == trace(tmp_path / "same.csv").read_bytes()


def test_other_content_or_other_labels_make_another_run(tmp_path, cli, unconverted):
    path = tmp_path / "t.csv"
    cli("add", trace(path), "--copy", *LABELS)
    cli("add", trace(path, ns=1001), "--copy", *LABELS)
    cli("add", path, "--copy", "--series", "s", "--commit", "d")
    cli("add", path, "--copy", *LABELS, "--date", "2025-01-01")
    assert [entry.commit for entry in series.require("s")] == ["c", "c", "c", "d"]


def test_a_copy_without_labels_is_made_once_and_outlives_its_original(tmp_path, cli):
    path = trace(tmp_path / "t.csv")
    assert [cli("add", path, path, "--copy").status for _ in range(2)] == [0, 0]
    trace(path, ns=9000)
    assert [report.name for report in library.reports()] == ["t"]
    assert build.rows(open_run("t"), "SELECT device_time_us FROM perf_ops") == [(1,)]


@pytest.mark.parametrize("content", ["not a report", "OP CODE,OP TYPE\na,b,c,d\n"])
def test_one_bad_path_adds_nothing(tmp_path, cli, content):
    (bad := tmp_path / "bad.csv").write_text(content)
    result = cli("add", trace(tmp_path / "a.csv"), bad, *LABELS)
    assert (result.status, "bad.csv" in result.err, library.reports()) == (1, True, [])


def test_an_add_that_is_stopped_part_way_leaves_labelled_reports_and_a_retry_ends_it(
    tmp_path, cli, monkeypatch, unconverted
):
    words = ("add", trace(tmp_path / "a.csv"), trace(tmp_path / "b.csv", ns=2000), "--copy", *LABELS)
    rename = os.rename

    def rename_only_one(source, target):
        if library.reports():
            raise KeyboardInterrupt
        rename(source, target)

    with monkeypatch.context() as stopped:
        stopped.setattr(os, "rename", rename_only_one)
        assert cli(*words).status == 130
    assert [entry.name("perf") for entry in series.require("s")] == ["a c"]
    cli(*words)
    assert [entry.name("perf") for entry in series.require("s")] == ["a c", "b c"]


def test_records_are_read_in_proportion_to_the_runs_added(tmp_path, cli, monkeypatch, unconverted):
    reads = []
    read = records._read
    monkeypatch.setattr(records, "_read", lambda *place: reads.append(place) or read(*place))

    def cost(count):
        monkeypatch.setenv("TTVIZ_HOME", str(tmp_path / f"home{count}"))
        reads.clear()
        cli("add", *(trace(tmp_path / f"{number}.csv", ns=number) for number in range(count)), "--series", "s")
        spent = len(reads)
        assert len(series.require("s")) == count
        return spent

    assert cost(100) <= 12 * cost(10)
