"""Input past a limit is refused with one line, by a process whose memory is capped."""

import gzip
import io
import json
import subprocess
import sys
import tarfile
import zipfile

import pytest
import zstandard

from tests.support import build, needs, saved
from ttviz_core import ReportError, library, open_run

MIB = 1 << 20
HEADER = b"OP CODE,DEVICE KERNEL DURATION [ns]\n"
TIMELINE = b'{"common_info": {}, '
DESCRIPTOR = b"arch: {0: wormhole_b0}\nchips: {}\n"
STEP = b'"timestep_data": [{"start_cycle": 0, "end_cycle": 1, "link_demand": '
CAPPED = """
import json, resource, sys
from pathlib import Path
from ttviz_core import ReportError, library
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
messages = {}
for path in map(Path, sys.argv[1:]):
    try:
        library.add_path(path)
    except ReportError as error:
        messages[path.name] = str(error)
print(json.dumps(messages))
"""


def endless(start, filler):
    """16 GiB of content, in a file of under a megabyte."""
    return zstandard.compress(start) + zstandard.compress(filler * (64 * MIB // len(filler))) * 256


def zipped(entries):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return packed.getvalue()


def tar_header(kind, size):
    entry = tarfile.TarInfo("tensors/entry")
    entry.type, entry.size = kind, size
    return entry.tobuf(tarfile.GNU_FORMAT)


def aliased(levels):
    lines = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}' if n else 'x'] * 10)}]\n" for n in range(levels)]
    return DESCRIPTOR + "".join(lines).encode()


def padded_workbook(part):
    with zipfile.ZipFile(io.BytesIO(saved.workbook(saved.ops_table()))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    return zipped(parts | {part: parts[part].replace(b"</", b"<a/>" * 5 * MIB + b"</", 1)})


# Each file's content, and words of its message.
CASES = {
    "long_line.csv": (lambda: HEADER + b"A," + b"1" * 40 * MIB, "line 2: the row is longer than 2,000,000"),
    "long_inner_line.csv": (lambda: HEADER + b"A," + b"1" * 40 * MIB + b"\nB,1\n", "line 2: the row is longer than"),
    "long_cell.csv": (lambda: HEADER + b'"' + b"text\n" * 8 * MIB + b'",1\n', "line 2: the row is longer than"),
    "open_quote.csv": (lambda: HEADER + b'A,1\n"' + b"B,123\n" * 8 * MIB, "line 3: the row is longer than"),
    "long_header.csv": (lambda: HEADER[:-1] + b"," * 3 * MIB, "line 1: the row is longer than"),
    "wide.csv": (lambda: HEADER[:-1] + b",x" * 10_000 + b"\nA,1\n", "more than 10,000 columns"),
    "long_log.csv": (lambda: saved.LOG_HEADER.encode() + b"\n" + b"0" * 3 * MIB, "the row is longer than"),
    "endless.csv.zst": (lambda: endless(HEADER, b"A,1\n"), "500 times its size (TTVIZ_MAX_EXPANSION)"),
    "endless.tar.zst": (lambda: endless(tar_header(tarfile.REGTYPE, 1 << 40), b"\0"), "TTVIZ_MAX_EXPANSION"),
    "long_name.tar.zst": (lambda: endless(tar_header(tarfile.GNUTYPE_LONGNAME, 1 << 33), b"x"), "oversized header"),
    "deep.zip": (lambda: zipped({"a/" * 1500 + "t.csv": HEADER}), "nested more than 64 deep"),
    "nested.zip": (lambda: zipped({"inner.zip": zipped({"t.csv": HEADER})}), "Take out inner.zip"),
    "twice.gz": (lambda: gzip.compress(gzip.compress(HEADER)), "is not a TT-NN report"),
    "styles.xlsx": (lambda: padded_workbook("xl/styles.xml"), "too large to read as a workbook"),
    "row.xlsx": (lambda: padded_workbook("xl/worksheets/sheet1.xml"), "too large to read as a workbook"),
    "blank.json.zst": (lambda: endless(TIMELINE, b" "), "an entry of more than 16 MiB"),
    "empty_entries.json.zst": (lambda: endless(TIMELINE + b'"timestep_data": [', b"{},"), "all but empty"),
    "deep_zones.json": (
        lambda: TIMELINE + b'"zones": ' + b'[{"zones":' * 200 + b"[]" + b"}]" * 200 + b"}",
        "254 levels",
    ),
    "deep_objects.json": (lambda: TIMELINE + STEP + b'{"a":' * MIB + b"1" + b"}" * MIB + b"}]}", "nested more than"),
    "deep_lists.json": (lambda: TIMELINE + STEP + b"[" * MIB + b"]" * MIB + b"}]}", "deep_lists.json"),
    "deep.yaml": (lambda: DESCRIPTOR + b"a:\n" + b"- " * MIB, "nested more than 32 levels"),
    "deep_flow.yaml": (lambda: DESCRIPTOR + b"a: " + b"[" * MIB, "cannot be read"),
    "aliases.yaml": (lambda: aliased(12), "more than 200,000 values"),
    "endless.yaml.zst": (lambda: endless(DESCRIPTOR, b"#\n"), "larger than 4"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (content, _) in CASES.items():
        (folder / name).write_bytes(content())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TTVIZ_HOME", str(folder / "home"))
        command = [sys.executable, "-c", CAPPED, *(folder / name for name in CASES)]
        result = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert not list(folder.glob("home/cache/*/.*.tmp"))
    return json.loads(result.stdout)


@pytest.mark.slow
def test_input_past_a_limit_is_refused_within_the_cap(messages):
    missed = {name: messages.get(name) for name, (_, words) in CASES.items() if words not in messages.get(name, "")}
    assert missed == {}
    assert [name for name, message in messages.items() if name not in message or "\n" in message] == []


def test_input_just_within_the_limits_opens(tmp_path):
    attributes = '"é' * 600_000
    trace = build.trace(tmp_path / "t.csv", [build.row(cells={"ATTRIBUTES": attributes})])
    (tmp_path / "aliases.yaml").write_bytes(aliased(4))
    query = "SELECT attributes, (SELECT count(*) FROM cluster_chips) FROM _perf_rows"
    assert build.rows(open_run(trace, tmp_path / "aliases.yaml"), query) == [(attributes, 1)]


def test_the_archives_of_one_upload_share_the_limits(monkeypatch):
    monkeypatch.setenv("TTVIZ_MAX_FILES", "3")
    packed = zipped({"a.csv": HEADER, "b.csv": HEADER})
    with pytest.raises(ReportError, match="more than 3 files"):
        library.add_files((name, io.BytesIO(packed)) for name in ("one.zip", "two.zip"))


def test_empty_folders_count_as_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TTVIZ_MAX_FILES", "3")
    (tmp_path / "a.tar").write_bytes(tar_header(tarfile.DIRTYPE, 0) * 4 + bytes(1024))
    with pytest.raises(ReportError, match="more than 3 files"):
        open_run(tmp_path / "a.tar")


@pytest.mark.parametrize(
    ("content", "words"),
    [(lambda: b'{"a":' * 300 + b"1" + b"}" * 300, "254 levels"), (lambda: endless(b"{", b" "), "larger than 64")],
)
def test_a_side_file_past_a_limit_is_left_out(tmp_path, content, words):
    folder = build.memory_report(tmp_path / "run", [build.op()])
    (folder / "config.json").write_bytes(content())
    assert words in open_run(folder).notices()[0]
