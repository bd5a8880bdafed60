"""A file that can be recognised is told for what it is, and never called damaged."""

import pytest

from tests.support import saved
from ttviz_core import ReportError, library, open_run

HEADER = "OP CODE,OP TYPE,DEVICE KERNEL DURATION [ns]\n"
ROW = "Add,tt_dnn_device,1000\n"
LOG = """ARCH: wormhole_b0, CHIP_FREQ[MHz]: 1000
PCIe slot, core_x, core_y, RISC processor type, time[cycles since reset], run host ID, zone name, type, source file
0,1,1,BRISC,100,1,BRISC-FW,ZONE_START,a.cc
0,1,1,BRISC,200,1,BRISC-FW,ZONE_END,a.cc
"""
DESCRIPTOR = """arch:
  0: wormhole_b0
  1: wormhole_b0
chips:
  0: [0, 0, 0, 0]
  1: [1, 0, 0, 0]
ethernet_connections:
  -
    - chip: 0
      chan: 8
    - chip: 1
      chan: 0
chips_with_mmio:
  - 0: 0
"""
REFUSED = {
    "pointer": ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "Run `git lfs pull`"),
    "old stacked": ("%,OP Code Joined,Device_Time_Sum_us\n100,Add,5\n", "is only the stacked report"),
    "table without its header": (" 2  100.0 %  Add  0  5 μs\n", "but not its header"),
    "host zones": ("name,zone_text,ns_since_start\nTT_DNN_DEVICE_OP,id:1,5\n", "Tracy's export of host zones"),
    "zone summary": ("name,src_file,total_ns,total_perc\nf,a.cc,5,1\n", "Tracy's summary of host zones"),
    "no rows": (HEADER + "\n", "has a header but no rows"),
    "no whole row": (HEADER + "Add,tt_d", "has a header but no whole row"),
    "cut in a late column": (HEADER[:20], "is cut off inside its header"),
    "cut in the first column": (HEADER[:5], "is cut off inside its header"),
    "buried header": ("note\n" * 50 + HEADER + ROW, "has 50 lines above its header, and ttviz looks past at most 49"),
    "log without rows": (f"{saved.LOG_HEADER}\n", "has a header but no rows"),
    "log cut in its header": (LOG[:45], "is cut off inside its header"),
    "one chip's cores": ("grid:\n  x_size: 10\nfunctional_workers:\n  [1-1]\n", "the cores of one kind of chip"),
    "descriptor cut in its first list": (DESCRIPTOR[:30], "is cut off"),
    "descriptor cut in a link": (DESCRIPTOR.partition("    - chip: 1")[0], "is cut off"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_named_and_never_joins_the_library(tmp_path, cli, case):
    content, words = REFUSED[case]
    (path := tmp_path / "given.csv").write_text(content)
    result = cli("add", path)
    assert words in result.err
    assert (result.status, "given.csv" in result.err, "damaged" in result.err) == (1, True, False)
    assert library.reports() == []


def test_a_header_may_lie_under_49_lines(tmp_path):
    (path := tmp_path / "t.csv").write_text("note\n" * 49 + HEADER + ROW)
    assert open_run(path).performance()["device_time_us"].tolist() == [1]


def test_a_pointer_under_a_reports_name_is_not_passed_over(tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + ROW)
    (tmp_path / "db.sqlite").write_text(REFUSED["pointer"][0])
    with pytest.raises(ReportError, match="git lfs pull"):
        open_run(tmp_path)


@pytest.mark.parametrize("kept", ["0,1,1,BRISC,2", "0,1,1,BR"])
def test_a_device_log_that_was_cut_short_says_so(tmp_path, cli, kept):
    (path := tmp_path / "log.csv").write_text(LOG[: LOG.rindex(kept) + len(kept)])
    said = cli("summary", path).out
    assert ("log.csv is cut off" in said, "overflowed" in said) == (True, False)


def test_a_descriptor_that_was_cut_short_says_so_and_does_not_blame_the_cables(tmp_path):
    (whole := tmp_path / "whole.yaml").write_text(DESCRIPTOR)
    (cut := tmp_path / "cut.yaml").write_text(DESCRIPTOR.partition("  -\n")[0])
    kinds = [[doubt.kind for doubt in open_run(path).topology().doubts] for path in (whole, cut)]
    assert kinds == [[], ["cut_off"]]
