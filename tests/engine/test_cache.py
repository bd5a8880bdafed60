import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import build
from tests.support.build import buffer, op, rows
from ttviz_core import ReportError, library, open_run
from ttviz_core.engine import cache

PEAK = "SELECT max(bytes_per_bank) FROM memory_usage"


@pytest.fixture
def folder(tmp_path):
    return build.memory_report(tmp_path / "run", [op(buffers=[buffer(build.L1_START, 32 * n)]) for n in range(1, 9)])


def tables():
    return {path: path.stat().st_mtime_ns for path in cache.root().rglob("*.parquet")}


def test_a_conversion_clears_what_an_ended_process_spilled(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    subprocess.run([sys.executable, "-c", "import ttviz_core.engine.cache as c; c.spill_folder().mkdir()"], check=True)
    live = cache.spill_folder()
    live.mkdir()
    assert len(list(tmp_path.glob("ttviz-spill-*"))) == 2
    rows(open_run(folder), PEAK)
    assert list(tmp_path.glob("ttviz-spill-*")) == [live]


def test_a_report_is_converted_once_and_again_when_it_changes(folder):
    assert rows(open_run(folder), PEAK) == [(256,)]
    before = tables()
    assert (rows(open_run(folder), PEAK), tables()) == ([(256,)], before)
    with closing(sqlite3.connect(folder / "db.sqlite")) as connection, connection:
        connection.execute("UPDATE buffers SET max_size_per_bank = 4096")
    assert rows(open_run(folder), PEAK) == [(4096,)]


def test_another_file_with_the_same_inode_size_and_time_is_read_anew(folder, tmp_path):
    other = build.memory_report(tmp_path / "other", [op(buffers=[buffer(build.L1_START, 64 * n)]) for n in range(1, 9)])
    path = folder / "db.sqlite"
    seen = []
    for content in (path.read_bytes(), (other / "db.sqlite").read_bytes()):
        path.write_bytes(content)
        os.utime(path, (0, 0))
        seen.append((path.stat().st_ino, path.stat().st_size, rows(open_run(folder), PEAK)))
    inode, size, _ = seen[0]
    assert seen == [(inode, size, [(256,)]), (inode, size, [(512,)])]


def test_an_upload_keeps_its_tables_when_it_moves_into_the_library(folder):
    with (folder / "db.sqlite").open("rb") as file:
        (report,) = library.add_files([("db.sqlite", file)]).reports
    converted = {path.parent for path in tables()}
    assert rows(open_run(report.name), PEAK) == [(256,)]
    assert {path.parent for path in tables()} == converted


@pytest.mark.thorough(every=3)
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:20],
        lambda data: bytes(len(data) - 4) + b"PAR1",
        lambda data: data[:4] + bytes(200) + data[204:],
    ],
    ids=["cut", "footer", "pages"],
)
def test_damaged_tables_are_rebuilt(folder, damage):
    run = open_run(folder)
    expected = rows(run, "FROM memory_usage ORDER BY ALL")
    for ask in (
        lambda: rows(run, "FROM memory_usage ORDER BY ALL") == expected,
        lambda: len(open_run(folder).sql("FROM memory_usage ORDER BY ALL")) == len(expected),
    ):
        for path in tables():
            path.write_bytes(damage(path.read_bytes()))
        assert ask()


@pytest.mark.parametrize("packed", [False, True])
def test_the_cache_can_be_deleted_under_an_open_run(folder, packed):
    run = open_run(shutil.make_archive(folder, "zip", folder) if packed else folder)
    for _ in range(2):
        assert rows(run, PEAK) == [(256,)]
        shutil.rmtree(cache.root())


def test_an_unusable_home_is_named(folder, home):
    home.write_text("a file")
    with pytest.raises(ReportError, match="TTVIZ_HOME"):
        open_run(folder).operations()


def test_a_source_that_vanished_is_not_called_damaged(folder):
    run = open_run(folder)
    shutil.rmtree(folder)
    with pytest.raises(ReportError, match="moved or removed"):
        run.operations()


def test_threads_share_one_cold_run(folder):
    run = open_run(folder)

    def ask(number):
        query = f"{PEAK} WHERE operation_id = {number % 8 + 1}"
        return run.sql(query).iloc[0, 0] if number % 25 == 0 else rows(run, query)[0][0]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(ask, range(150))) == [32 * (number % 8 + 1) for number in range(150)]
