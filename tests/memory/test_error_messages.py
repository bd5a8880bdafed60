import re
import textwrap

import pytest

from tests.support.build import memory_report, op
from ttviz_core import open_run
from ttviz_core.memory import failures
from ttviz_core.memory.error_messages import parse

NEARLY_FULL = (
    "Out of Memory: Not enough space to allocate 120000000 B DRAM buffer across 12 banks, where each bank needs to "
    "store 10000000 B, but bank size is 1000000000 B (allocated: 988000000 B, free: 12000000 B, "
    "largest free block: 6000000 B)"
)
DEPENDENCIES = (
    "Out of Memory: Not enough space after considering dependencies to allocate 1600000 B L1 across 2 banks "
    "(800000 B per bank), bank size is 1400000 B (allocated: 400000 B, free: 1000000 B, largest free block: 300000 B)"
)
CLASH = (
    "Statically allocated circular buffers in program 2 clash with L1 buffers on core range [0-0 - 7-7]. "
    "L1 buffer allocated at 163840 and static circular buffer region ends at 367680"
)
# Each message, its cause, and words of its account.
MESSAGES = [
    (NEARLY_FULL, "capacity", "alone: DRAM is 98.8 % full."),
    (DEPENDENCIES, "fragmentation", "largest free block was only 300,000 bytes"),
    (DEPENDENCIES.replace("300000", "900000"), "reserved", "must also be free in other allocators"),
    (
        "Out of Memory: Not enough space to allocate 409600000 B L1 buffer across 64 banks, "
        "where each bank needs to store 6400000 B",
        "capacity",
        "can never fit. The operation asked for 6,400,000 bytes (6.1 MiB) of L1 per core",
    ),
    (
        "Out of Memory: Not enough space to allocate 8000000 B L1 buffer across 2 banks, "
        "where each bank needs to store 4000000 B, but bank size is only 1000000 B",
        "capacity",
        "shard it over at least 8 cores",
    ),
    (
        "Out of Memory: Not enough space to allocate 120000000 B DRAM buffer across 12 banks "
        "(allocated: 600000000 B, free: 400000000 B, largest free block: 8000000 B)",
        "fragmentation",
        "DRAM is fragmented. The operation asked for at least 10,000,000 bytes",
    ),
    (
        "LayerNorm streaming circular buffers require 204800 bytes, but only 102400 bytes of the allocator's L1 span "
        "are available",
        "scratch_room",
        "100 KiB more than there was",
    ),
    (CLASH, "clash", "an overlap of 199.1 KiB"),
    (
        "Statically allocated dataflow buffers on core range [(x=0,y=0) - (x=7,y=7)] grow to 1738528 B "
        "which is beyond max L1 size of 1499136 B",
        "circular_buffers",
        "233.8 KiB more",
    ),
    (
        "Out of Memory: Cannot allocate at an address below 524288. Allocation at 491520",
        "address_limit",
        "32 KiB below the limit",
    ),
    (
        "Creating trace buffers of size 41943040B on MeshDevice 0, but only 40000000B is allocated for trace region.",
        "trace_region",
        "Raise trace_region_size to at least 41,943,040",
    ),
    ("Trace buffer at address 1048640 overlaps with DRAM activity", "trace_overlap", "non-zero trace_region_size"),
    (
        "Cannot set circular buffer size to 65536. This is larger than the associated dynamically allocated "
        "L1 buffer bank size of 49152 B",
        "shard",
        "16 KiB larger than its shard",
    ),
    (
        "Cannot set to globally allocated buffer. Circular buffer size 65536 B exceeds allocated "
        "L1 buffer bank size of 49152 B",
        "shard",
        "16 KiB larger than its shard",
    ),
    (
        "Program size (25700) too large for kernel config buffer (25600) on ACTIVE_ETH",
        "kernel_config",
        "100 B too large: it takes 25,700 bytes, and there are 25,600 on ACTIVE_ETH",
    ),
    (
        "Persistent L1 arena is out of memory: cannot place 8192 bytes aligned to 32 on cores {[0-0 - 3-3]}",
        "arena",
        "8,192 bytes (8 KiB) on cores {[0-0 - 3-3]}",
    ),
]
TEXTS = [message for message, _, _ in MESSAGES]
PREFIXES = [
    "",
    "E       ",
    "2026-01-05 10:11:12.131 | critical |          Always | ",
    "tests\tRun the model\t2026-01-05T10:11:12.1314151Z E   ",
    "[1,0]<stderr>: ",
    "[rank3]: ",
    "\x1b[1;36m(EngineCore_0 pid=812)\x1b[0m ERROR 01-05 10:11:12 [core.py:710] ",
    "server-1  | ",
    "> ",
]


def account(failure):
    return f"{failure.headline} {failure.explanation} {failure.remedy}"


def with_figures(message, spell):
    return re.sub(r"\b\d{4,}", lambda number: spell(int(number[0])), message)


@pytest.mark.parametrize(("message", "cause", "words"), MESSAGES)
def test_each_wording(message, cause, words):
    (failure,) = failures.pasted(message)
    assert failure.cause == cause
    assert words in account(failure)


@pytest.mark.parametrize("message", TEXTS)
def test_how_a_log_prints_it_changes_nothing(message):
    clean = parse(message)
    for width in range(17, 90, 7):
        cut = [message[start : start + width] for start in range(0, len(message), width)]
        for lines in (cut, textwrap.wrap(message, width)):
            for prefix in PREFIXES:
                log = "".join(f"{prefix}{line}\r\n" for line in ["info:", *lines, "1 failed in 3.2s"])
                assert parse(log) == clean, log
    assert parse(with_figures(message, "{:,}".format)) == clean
    for escape in ("\x1b", "^[", "\\u001b", ""):
        assert parse(with_figures(message, lambda n, e=escape: f"{e}[1;31m{n}{e}[0m")) == clean
    assert parse(repr(RuntimeError(f"info:\n{message}\nbacktrace:\n --- 0x7f"))) == clean


@pytest.mark.parametrize("message", TEXTS)
def test_a_message_that_is_cut_short_gives_no_wrong_figure(message):
    (whole,) = parse(message)
    for end in range(len(message)):
        for request in parse(f"{message[:end]}..."):
            numbers = {name: value for name, value in vars(request).items() if type(value) is int}
            assert numbers.items() <= vars(whole).items(), message[:end]
            assert "None" not in request.explanation() + request.general_remedy()


@pytest.mark.parametrize(("message", "cause", "words"), MESSAGES)
def test_placeholders_are_explained_without_figures(message, cause, words):
    (failure,) = failures.pasted(with_figures(message, lambda _: "{}"))
    assert failure.request.kind == parse(message)[0].kind
    assert "None" not in account(failure)
    assert "has no figures" in account(failure) or cause == "trace_overlap"


def test_each_error_of_a_log_is_told_once(cli, tmp_path):
    other = NEARLY_FULL.replace("10000000 B, but", "20000000 B, but")
    log = tmp_path / "run.log"
    log.write_text("\n".join([NEARLY_FULL, NEARLY_FULL, CLASH, other, f"FAILED test_a - {NEARLY_FULL[:90]}..."]))
    found = cli("memory", "--error", log, "--json").json()["failures"]
    assert [failure["request"]["needed_bytes"] for failure in found] == [10_000_000, None, 20_000_000]
    assert "Error 3 of 3." in cli("memory", "--error", log.read_text()).out
    log.write_text(log.read_text(), encoding="utf-16")
    assert cli("memory", "--error", log, "--json").json()["failures"] == found


def test_each_wording_in_a_report(tmp_path):
    ops = [op(error=f"TT_THROW @ a.cpp:1\ninfo:\n{textwrap.fill(text)}\nbacktrace:\n --- x") for text in TEXTS]
    run = open_run(memory_report(tmp_path, ops))
    assert [failure.cause for failure in run.failures()] == [cause for _, cause, _ in MESSAGES]
