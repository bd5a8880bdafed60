"""Paths with wildcards, links and bytes that are not UTF-8."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support import build
from tests.support.build import row, rows
from ttviz_core import library, open_run

TOTAL = "SELECT sum(device_time_us) AS us FROM perf_ops"
LATIN_1 = os.fsdecode("café".encode("latin-1"))


@pytest.mark.thorough
@pytest.mark.slow
def test_wildcards_in_a_path_or_the_home_match_no_other_folder(tmp_path, monkeypatch, cli):
    name = "h[1]*"
    build.trace(tmp_path / "in" / "h1" / "t.csv", [row(ns=7000)])
    trace = build.trace(tmp_path / "in" / name / "t.csv", [row(ns=2000)])
    monkeypatch.setenv("TTVIZ_HOME", str(tmp_path / name))
    assert cli("add", trace, build.memory_report(tmp_path / "m", [build.op()]), "--series", "s").status == 0
    commands = [
        ("sql", TOTAL, trace),
        ("sql", "SELECT device_time_us, problem FROM history"),
        ("diff", trace, trace),
        ("npe", build.timeline(tmp_path / "t.json")),
    ]
    results = [cli(*words, "--json") for words in commands]
    assert [result.err for result in results if result.status] == []
    answers = [result.json() for result in results]
    assert answers[:2] == [[{"us": 2}], [{"device_time_us": 2, "problem": None}]]

    # A folder that the name would match as a pattern, with unreadable tables of the same names.
    for table in shutil.copytree(tmp_path / name, tmp_path / "h1").rglob("*.parquet"):
        table.write_bytes(b"other")
    assert [cli(*words, "--json").json() for words in commands] == answers


@pytest.mark.parametrize("options", [(), ("--copy",)])
def test_a_link_to_a_database_finds_its_journal(tmp_path, cli, options):
    real = build.memory_report(tmp_path / "real", [build.op()]) / "db.sqlite"
    (tmp_path / "links").mkdir()
    (link := tmp_path / "links" / "latest.sqlite").symlink_to(real)
    with closing(sqlite3.connect(real)) as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO operations VALUES (2, 'ttnn.mul', 0.1)")
        assert cli("add", link, *options).status == 0
        counts = [rows(open_run(path), "SELECT count(*) FROM operations") for path in (real, link, "latest")]
    assert counts == [[(2,)]] * 3


@pytest.mark.parametrize("relative", [f"{LATIN_1}.csv", f"{LATIN_1}/t.csv"])
def test_a_latin_1_name_gets_one_line(tmp_path, cli, relative):
    trace = build.trace(tmp_path / "in" / relative, [row()])
    for words in (("summary", trace), ("add", tmp_path / "in")):
        result = cli(*words)
        assert (result.status, len(result.err.splitlines())) == (1, 1)
        assert "caf\\xe9" in result.err
        assert "not UTF-8. Rename" in result.err
    assert library.reports() == []


def test_a_latin_1_output_or_home_gets_one_line_and_an_unrelated_file_none(tmp_path, cli, monkeypatch):
    trace = build.trace(tmp_path / "in" / "t.csv", [row()])
    (tmp_path / "in" / f"{LATIN_1}.txt").write_text("notes")
    assert rows(open_run(tmp_path / "in"), TOTAL) == [(1,)]
    assert "not UTF-8" in cli("perf", trace, "--csv", tmp_path / f"{LATIN_1}.csv").err
    monkeypatch.setenv("TTVIZ_HOME", str(tmp_path / LATIN_1))
    assert "not UTF-8" in cli("summary", trace).err
