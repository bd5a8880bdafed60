"""An output never takes the place of a report, and a failed write leaves the earlier file."""

import resource
import shutil
import subprocess
import sys

import pytest

from tests.support.build import memory_report, op, row, trace
from ttviz_core import ReportError, outputs


@pytest.mark.thorough(every=2)
@pytest.mark.parametrize(
    "victim", ["mine.csv", "a.csv", "other.csv", "link.md", "runs.zip", "m/db.sqlite", "m/config.json"]
)
@pytest.mark.parametrize(
    "command",
    [
        ["check", "mine.csv", "--baseline", "a.csv", "--markdown"],
        ["perf", "mine.csv", "--no-summary", "--csv"],
        ["history", "--parquet"],
    ],
    ids=lambda words: words[0],
)
def test_no_command_writes_onto_an_input_or_a_report(command, victim, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mine", "a", "other"):
        trace(tmp_path / f"{name}.csv", [row()])
    (memory_report(tmp_path / "m", [op()]) / "config.json").write_text("{}")
    shutil.make_archive("runs", "zip", "m")
    (tmp_path / "link.md").symlink_to("mine.csv")
    before = (tmp_path / victim).read_bytes()
    result = cli(*command, victim)
    assert (result.status, (tmp_path / victim).read_bytes()) == (1, before)
    assert "was left as it is" in result.err


def test_an_earlier_output_is_replaced_and_keeps_its_mode(cli, tmp_path):
    target = tmp_path / "table.csv"
    cli("perf", trace(tmp_path / "t.csv", [row()]), "--csv", target, "--no-summary")
    target.chmod(0o640)
    again = cli("perf", trace(tmp_path / "t.csv", [row()] * 2), "--csv", target, "--no-summary")
    assert f"Wrote {target} in place of the earlier file" in again.err
    assert (len(target.read_text().splitlines()), target.stat().st_mode & 0o777) == (3, 0o640)


def test_a_table_takes_the_place_only_of_a_table_of_its_kind(tmp_path):
    table = b"ID,Total %,Bound,OP Code,Device Time\r\n2,100.0,,Matmul,1.0\r\n"
    stacked = b"Total % [%],Op Code,Device Time Sum\n100.0,Matmul,1.0\n"
    profiled = trace(tmp_path / "t.csv", [row()]).read_bytes()
    target = tmp_path / "out.csv"
    for earlier, content in (
        (table, stacked),
        (table, b"### ttviz check"),
        (b"My notes on this run\n" + table, table),
        (b"a line of the log\n" * 60 + profiled, table),
        (b"GLOBAL CALL COUNT,DEVICE KERNEL DURATION [ns]\n1,1000\n", table),
    ):
        target.write_bytes(earlier)
        with pytest.raises(ReportError, match="is a report, and was left as it is"):
            outputs.save(target, content)
        assert target.read_bytes() == earlier
    for earlier in (table, stacked, b"### ttviz check"):
        target.write_bytes(earlier)
        outputs.save(target, earlier * 2)
        assert target.read_bytes() == earlier * 2


def test_a_write_that_fails_part_way_keeps_the_earlier_file(cli, tmp_path):
    source, target = trace(tmp_path / "t.csv", [row()] * 3000), tmp_path / "out" / "table.csv"
    target.parent.mkdir()
    words = ["perf", source, "--csv", target, "--no-summary"]
    assert cli(*words).status == 0
    before = target.read_bytes()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "ttviz_core", *words],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert done.stderr.splitlines()[-1].startswith(f"ttviz: {target} could not be written: File too large. ")
    assert (done.returncode, target.read_bytes(), [*target.parent.iterdir()]) == (1, before, [target])


def test_standard_output_can_be_the_target(tmp_path):
    words = ["perf", trace(tmp_path / "t.csv", [row()]), "--csv", "/dev/stdout", "--no-summary"]
    done = subprocess.run([sys.executable, "-m", "ttviz_core", *words], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("ID,Total %")
