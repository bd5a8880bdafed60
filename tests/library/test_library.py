import io
import json
import shutil
import zipfile

import pytest

from tests.support import build, needs
from ttviz_core import ReportError, library, open_run
from ttviz_core.library import records
from ttviz_core.remote import connections


@pytest.fixture
def folder(tmp_path):
    return build.memory_report(tmp_path / "bert", [build.op()])


def upload(files):
    return library.add_files((name, io.BytesIO(data)) for name, data in files.items())


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed.getvalue()


def names():
    return sorted(report.name for report in library.reports())


def test_a_path_is_referenced_once_and_its_original_outlives_removal(folder, home, cli):
    assert [cli("add", path).status for path in (folder, folder / "db.sqlite")] == [0, 0]
    assert [entry["name"] for entry in cli("list", "--json").json()] == ["bert"]
    assert list(home.rglob("db.sqlite")) == []
    assert cli("remove", "bert", "absent").status == 1
    assert names() == ["bert"]
    assert cli("remove", "bert").status == 0
    assert (names(), len(open_run(folder).operations())) == ([], 1)


def test_rename_keeps_old_links_and_refuses_a_blank_or_taken_name(folder):
    (first,) = library.add_path(folder).reports
    upload({"bert/db.sqlite": (folder / "db.sqlite").read_bytes()})
    for name, words in (("bert (2)", "already has"), (" \n", "needs a name")):
        with pytest.raises(ReportError, match=words):
            library.rename(first, name)
    library.rename(first, "../fast\tone")
    assert names() == ["../fast one", "bert (2)"]
    assert library.require("bert").id == first.id


def test_a_moved_original_is_named(folder):
    library.add_path(folder, name="kept")
    shutil.rmtree(folder)
    with pytest.raises(ReportError, match="kept is no longer at"):
        open_run("kept")


def test_a_newer_record_is_refused_and_left_untouched(folder, cli):
    record = library.add_path(folder).reports[0].folder / "report.json"
    record.write_text(text := json.dumps({"format_version": records.FORMAT_VERSION + 1}))
    for words in (["list"], ["remove", "bert"], ["add", folder]):
        result = cli(*words)
        assert (result.status, "newer ttviz" in result.err) == (1, True)
    assert [path.read_text() for path in library.root().glob("*/*")] == [text]


def test_an_upload_keeps_only_reports_and_removal_deletes_only_one(folder, home):
    db = (folder / "db.sqlite").read_bytes()
    added = upload({"a/db.sqlite": db, "a/notes.txt": b"hi", "b.zip": zipped({"db.sqlite": db}), "c/db.sqlite": b""})
    assert (names(), len(added.problems), list(home.rglob("notes.txt"))) == (["a", "b"], 1, [])
    library.remove(library.require("a"))
    assert (len(list(home.rglob("db.sqlite"))), len(open_run("b").operations())) == (1, 1)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "holds no files"),
        ({"db.sqlite": b""}, "is empty"),
        ({"a.txt": b"a", "b.txt": b"b"}, "holds no TT-NN report"),
        ({"../db.sqlite": b"x"}, "would land outside"),
        ({"a.zip": zipped({"../x": b"x"})}, "would land outside"),
    ],
)
def test_a_bad_upload_leaves_nothing_behind(home, files, words):
    with pytest.raises(ReportError, match=words):
        upload(files)
    assert [path for path in home.rglob("*") if path.is_file() and path.suffix != ".lock"] == []


def test_a_library_of_format_1_opens_whole():
    """The fixture stands for users' libraries, so it is never rebuilt. A new format adds another beside it."""
    shutil.copytree(needs.ROOT / "tests" / "fixtures" / "library_format_1", library.root())
    assert (names(), library.damaged()) == (["decoder", "elsewhere", "encoder, tuned"], [])

    uploaded = library.require("encoder")
    assert (uploaded.name, uploaded.origin, uploaded.owner) == ("encoder, tuned", "upload", "owner@example.com")
    assert uploaded.labels == {"series": "nightly", "commit": "abc1234", "date": "2026-01-02"}
    synced = library.require("decoder")
    assert (synced.origin, connections.from_fields(synced.remote["connection"]).host) == ("sync", "lab.invalid")
    query = """SELECT (SELECT bytes_per_bank FROM allocations), (SELECT count(*) FROM cluster_chips),
        sum(device_time_us) FROM perf_ops"""
    assert build.rows(open_run("encoder", "decoder"), query) == [(64, 2, 4.0)]
    with pytest.raises(ReportError, match="elsewhere is no longer at /absent/reports"):
        open_run("elsewhere")
    assert library.rename(synced, "decoder, old").remote == synced.remote
