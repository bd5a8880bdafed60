import gzip
import importlib.util
import io
import json
import os
import random
import sqlite3
import stat
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing

import pytest
import zstandard

from tests.support import build, needs, saved
from tests.support.build import buffer, op, row, rows, tensor
from ttviz_core import ReportError, library, open_run


def report(folder):
    return build.memory_report(folder, [op(buffers=[buffer(1024, 64, "DRAM")], outputs=[1])], tensors=[tensor(1, 1024)])


def files_in(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def pack(path, entries):
    """The suffix chooses the format."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in entries.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w" if path.suffix in (".tar", ".zst") else f"w:{path.suffix[1:]}") as archive:
        for name, data in entries.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    if path.suffix == ".zst":
        path.write_bytes(zstandard.compress(path.read_bytes()))
    return path


@pytest.fixture
def db(tmp_path):
    return (report(tmp_path / "built") / "db.sqlite").read_bytes()


@pytest.fixture
def ops(tmp_path):
    return build.trace(tmp_path / "built.csv", [row(ns=1500), row(ns=2500)]).read_bytes()


def refused(cli, path, words):
    for command in (["add"], ["sql", "SELECT count(*) FROM operations, perf_ops"]):
        result = cli(*command, path)
        assert (result.status, result.out, result.err.count("\n")) == (1, "", 1), result.err
        assert words in result.err
    assert library.reports() == []


def test_lone_files_open_under_any_name(tmp_path, db, ops, cli):
    (tmp_path / "it's #1?.dat").write_bytes(db)
    (tmp_path / "notes.txt").write_bytes(ops)
    query = "SELECT (SELECT count(*) FROM allocations), sum(device_time_us) FROM perf_ops"
    assert rows(open_run(tmp_path / "it's #1?.dat", tmp_path / "notes.txt"), query) == [(1, 4.0)]
    assert "has no ops CSV" in cli("perf", tmp_path / "it's #1?.dat").err
    assert "has no memory report" in cli("memory", tmp_path / "notes.txt").err


def test_a_logs_folder_opens_its_device_log_and_says_how_to_get_the_ops_csv(tmp_path):
    logs = tmp_path / "profiler" / ".logs"
    logs.mkdir(parents=True)
    (logs / "profile_log_device.csv").write_text(saved.text(saved.log_table()))
    (logs / "tracy_profile_log_host.tracy").write_bytes(b"tr\xfdP")
    for folder in (logs, logs.parent):
        run = open_run(folder)
        assert (run.has("device_log"), run.has("ops")) == (True, False)
    with pytest.raises(ReportError, match="python -m tracy -r"):
        run.require("ops")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("table.csv", b"ID,Total %,Bound,OP Code,Device Time,Op-to-Op Gap\n", "no whole row of an op"),
        ("stacked.csv", b"Total % [%],Op Code,Device Time Sum [us],Op Count\n", "is only the stacked report"),
        ("graph_capture.json", b'[{"node_type": "capture_start"}]', "python -m ttnn.graph_report"),
        ("noc_trace.json", b'[{"proc": "BRISC", "sx": 1}]', "npe_analyze_noc_trace_dir.py"),
        ("physical_chip_mesh_coordinate_mapping_1_of_1.yaml", b"chips:\n  0: [0, 0]\n", "cluster_descriptor.yaml"),
        ("db.sqlite", b"", "is empty"),
        ("db.sqlite", b"SQLite format 3\0" + b"x" * 5000, "damaged"),
        ("photo.png", b"\x89PNG\r\n\x1a\n\0\xff", "is not a TT-NN report"),
        ("people.csv", b"name,age\nAda,36\n", "is not a TT-NN report"),
        ("run.zip", b"PK\x03\x04" + b"x" * 100, "damaged"),
        ("run.tar.gz", b"\x1f\x8b" + b"x" * 100, "damaged"),
    ],
)
def test_a_file_that_is_no_report_gets_one_line(tmp_path, cli, name, content, words):
    (tmp_path / name).write_bytes(content)
    refused(cli, tmp_path / name, words)


def test_other_things_that_are_no_report(tmp_path, cli, db):
    refused(cli, tmp_path / "absent", "does not exist")
    refused(cli, build.database(tmp_path / "shop.sqlite", orders=[{"id": 1}]), "has no TT-NN operations")
    (tmp_path / "empty").mkdir()
    refused(cli, tmp_path / "empty", "holds no TT-NN report")
    (tmp_path / "db.sqlite").write_bytes(db[: len(db) // 2])
    refused(cli, tmp_path / "db.sqlite", "cut short")


@pytest.mark.slow
@pytest.mark.thorough(every=3)
@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.xz", "a.tar.bz2", "a.tar.zst"])
def test_every_report_in_an_archive_is_found(tmp_path, db, ops, name):
    entries = {"./x/y/one/db.sqlite": db, "x/two/db.sqlite": db, "x/t.csv": ops, "__MACOSX/x/two/db.sqlite": db}
    path = pack(tmp_path / name, entries)
    assert sorted(added.name for added in library.add_path(path).reports) == ["one", "t", "two"]
    with pytest.raises(ReportError, match="holds several runs"):
        open_run(path)


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.tar.zst"])
def test_an_archive_that_is_cut_short_is_refused(tmp_path, cli, ops, name):
    noise = random.Random(0).randbytes(300_000)
    path = pack(tmp_path / name, {"t.csv": ops, "noise": noise})
    path.write_bytes(path.read_bytes()[:-40_000])
    refused(cli, path, "damaged or cut short")


def test_a_flipped_bit_in_a_tarball_is_caught_by_its_checksum(tmp_path, cli, ops):
    whole = pack(tmp_path / "a.tar", {"t.csv": ops, "padding": b"x" * 200_000}).read_bytes()
    (tmp_path / "a.tgz").write_bytes(gzip.compress(whole, compresslevel=0).replace(b",1500,", b",9500,"))
    refused(cli, tmp_path / "a.tgz", "damaged")


def test_a_compressed_database_opens(tmp_path, db):
    (tmp_path / "db.sqlite.gz").write_bytes(gzip.compress(db))
    assert rows(open_run(tmp_path / "db.sqlite.gz"), "SELECT bytes_per_bank FROM allocations") == [(64,)]


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
@pytest.mark.parametrize("entry", ["../escaped", "x/../../escaped", "..\\escaped", "C:/escaped", "{}/escaped"])
def test_an_entry_never_lands_outside(tmp_path, cli, ops, name, entry):
    refused(cli, pack(tmp_path / name, {"t.csv": ops, entry.format(tmp_path): b"x"}), "would land outside")
    assert list(tmp_path.rglob("*escaped")) == []


def test_a_link_in_an_archive_is_refused(tmp_path, home, cli, ops):
    (tmp_path / "outside").mkdir()
    with tarfile.open(pack(tmp_path / "a.tar", {"t.csv": ops}), "a") as archive:
        link = tarfile.TarInfo("latest")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside")
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("latest/through"), io.BytesIO())
    with zipfile.ZipFile(pack(tmp_path / "a.zip", {"t.csv": ops}), "a") as archive:
        link = zipfile.ZipInfo("latest")
        link.external_attr = stat.S_IFLNK << 16
        archive.writestr(link, str(tmp_path / "outside"))
    for name in ("a.tar", "a.zip"):
        refused(cli, tmp_path / name, "is a link")
    assert [path for path in home.rglob("*") if path.is_symlink()] == list((tmp_path / "outside").iterdir()) == []


@pytest.mark.parametrize("entries", [{"a": b"x", "a/b": b"x"}, {"a/b": b"x", "a": b"x"}, {"x" * 300: b"x"}])
def test_an_impossible_entry_name_is_blamed_on_the_archive(tmp_path, cli, entries):
    refused(cli, pack(tmp_path / "a.zip", entries), "cannot be a file")


@pytest.mark.parametrize(("setting", "value"), [("TTVIZ_MAX_FILES", "2"), ("TTVIZ_MAX_UNPACKED_GB", "0.0001")])
def test_archive_limits(tmp_path, cli, monkeypatch, home, ops, setting, value):
    monkeypatch.setenv(setting, value)
    refused(cli, pack(tmp_path / "a.tar.gz", {"t.csv": ops, "b": b"", "zeros": bytes(200_000)}), setting)
    assert list(home.rglob("t.csv")) == []


def test_an_early_database_with_text_buffer_types_and_extra_columns(tmp_path):
    kinds = ["L1", "BufferType::L1_SMALL", "BufferType.DRAM", "4"]
    path = build.database(
        tmp_path / "db.sqlite",
        operations=[{"novel": "x", "name": "ttnn.add", "operation_id": "1"}],
        tensors=[tensor(7, 0, size=2048) | {"shape": "ttnn.Shape([1[32], 40[64]])"}, {"tensor_id": 8, "shape": "?"}],
        buffers=[buffer(1024, 32 << i) | {"operation_id": 1, "buffer_type": kind} for i, kind in enumerate(kinds)],
    )
    run = open_run(path)
    assert rows(run, "SELECT operation_id, name, source_file FROM operations") == [(1, "ttnn.add", None)]
    assert rows(run, "SELECT shape, memory FROM tensors ORDER BY tensor_id") == [([1, 40], "L1"), (None, "HOST")]
    usage = rows(run, "SELECT memory, bytes_per_bank FROM memory_usage ORDER BY 2")
    assert usage == [("L1", 32), ("L1_SMALL", 64), ("DRAM", 128), ("TRACE", 256)]


def test_a_blank_or_wordy_number_is_unknown_rather_than_zero(tmp_path):
    tensors = [tensor(1, ""), tensor(2, "None"), tensor(3, "64"), tensor(4, 0)]
    run = open_run(build.memory_report(tmp_path, [op(duration="")], tensors=tensors))
    assert rows(run, "SELECT address FROM _tensors ORDER BY tensor_id") == [(None,), (None,), (64,), (0,)]
    assert rows(run, "SELECT duration FROM _operations") == [(None,)]


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize("text", ["", "{", "[1]", "arch: [a]", "arch: {0: [a]}", "? [a]\n: b", "- " * 2000])
def test_a_bad_side_file_never_stops_a_report(tmp_path, text):
    folder = report(tmp_path / "run")
    for name in ("config.json", "cluster_descriptor.yaml", "operation_history.json"):
        (folder / name).write_text(text)
    (added,) = library.add_path(folder).reports
    assert (added.name, added.chip) == ("run", None)


def test_side_files_name_the_report_and_its_chips(tmp_path):
    folder = report(tmp_path / "run")
    (folder / "config.json").write_text(json.dumps({"report_name": "bert"}))
    (folder / "cluster_descriptor.yaml").write_text("arch: {0: blackhole, 1: blackhole}")
    (added,) = library.add_path(folder).reports
    assert (added.name, added.chip) == ("bert", "2 × Blackhole")


def test_chips_are_counted_from_the_latest_run_of_a_reused_folder(tmp_path):
    folder = report(tmp_path / "run")
    for age, name in enumerate(("_1_of_2", "_2_of_2", "")):
        (path := folder / f"cluster_descriptor{name}.yaml").write_text("arch: {0: blackhole, 1: blackhole}")
        os.utime(path, (1000 - age, 1000 - age))
    assert library.add_path(folder).reports[0].chip == "4 × Blackhole"


def test_a_database_still_being_written_opens_what_is_there(tmp_path):
    folder = report(tmp_path / "run")
    with closing(sqlite3.connect(folder / "db.sqlite", isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        for count in (2, 3):
            writer.execute("INSERT INTO operations VALUES (?, 'ttnn.mul', 0.1)", (count,))
            before = files_in(folder)
            run = open_run(folder)
            assert len(run.operations()) == count
            assert "may be unfinished" in run.notices()[0]
            assert files_in(folder) == before


def test_a_read_only_folder_is_left_as_it_was(tmp_path):
    folder = report(tmp_path / "run")
    with closing(sqlite3.connect(folder / "db.sqlite")) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
    folder.chmod(0o555)
    before = files_in(folder), folder.stat().st_mtime_ns
    assert len(open_run(folder).buffers()) == 1
    assert (files_in(folder), folder.stat().st_mtime_ns) == before
    folder.chmod(0o755)


def test_the_fast_path_loads_neither_pandas_nor_streamlit_nor_the_other_subjects(tmp_path):
    trace = build.trace(tmp_path / "t.csv", [row()])
    unused = {"pandas", "streamlit", "ttviz_core.memory.buffers", "ttviz_core.noc.answers", "ttviz_core.structure.link"}
    assert all(map(importlib.util.find_spec, unused))
    script = (
        "import sys, ttviz_core.cli; status = ttviz_core.cli.main(sys.argv[1:]);"
        f"print(status, {unused} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "perf", trace, "--csv", tmp_path / "out.csv"]
    result = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "0 set()"


def test_every_sample_trace_opens_with_all_its_rows(sample_cache):
    paths = [
        path for name in ("traces", "derived", "excerpts") for path in (sample_cache / "perf" / name).rglob("*.csv")
    ]
    assert len(paths) > 30
    for path in paths:
        if path.name != "profile_log_device.csv":
            with open_run(path) as run:
                assert rows(run, "SELECT count(*) FROM _perf_rows") == [(len(build.read_csv(path)),)], path.name


def test_the_clip_encoder_total(sample_cache):
    run = open_run(sample_cache / "perf/traces/wh_clip_encoder2.csv")
    assert rows(run, "SELECT round(sum(device_time_us), 3) FROM perf_ops") == [(63_218.148,)]
