"""The sentence and the picture that open a report."""

import sqlite3
from contextlib import closing
from urllib.parse import parse_qsl

import pytest

from tests.support import build, needs
from tests.support.build import KIB, L1_START, buffer, cb, host_op, launch, memory_report, op, row, trace
from ttviz_core import ReportError, export, open_run

DEMO = needs.ROOT / "ttviz_core" / "demo"
KINDS = [row(f"Kind{number}", 100_000 - number) for number in range(7)]


def summary_of(*paths, rank=None):
    with open_run(*paths) as run:
        return run.summary(rank)


def holding(size, **columns):
    return op(buffers=[buffer(L1_START, size)], graph=launch("Add", cb(KIB)), **columns)


def test_the_three_largest_savings_are_marked_on_the_parts_they_come_from(tmp_path):
    entries = [
        *KINDS,
        row("Untilize", 60_000),
        row("Tilize", 5_000),
        row("ReshardDeviceOperation", 30_000),
        host_op(80_000),
        row("Kind0", 1_000, gap=80_000),
        row("Kind0", 1_000, gap=56_000),
    ]
    summary = summary_of(trace(tmp_path / "t.csv", entries))
    time = summary.time
    assert [saving.kind for saving in time.savings] == ["host_ops", "layout_conversions", "dispatch_gaps"]
    assert {part.label: part.savings_us for part in time.parts if any(part.savings_us)} == {
        "Untilize": [0, 60, 0],
        "5 other kinds of op": [0, 5, 0],
        "Ops on the host": [80, 0, 0],
        "Waiting between ops": [0, 0, 50],
    }
    assert time.total_us == pytest.approx(open_run(tmp_path / "t.csv").time_split().total_us)
    assert summary.headline == (
        "Fix first: some ops run on the host instead of the chip, which costs up to 80.0 µs (8.5 % of the time)."
    )
    assert "host_ops" not in [finding.kind for finding in summary.others]


def test_a_cold_run_is_a_doubt_and_its_waits_are_neither_drawn_nor_called_time(tmp_path):
    path = trace(tmp_path / "t.csv", [row("A", 90_000), row("Untilize", 30_000, gap=2_000_000_000)])
    summary = summary_of(path)
    assert (summary.lead.kind, [doubt.kind for doubt in summary.doubts]) == ("layout_conversions", ["cold_run"])
    assert [(part.label, part.time_us) for part in summary.time.parts] == [("A", 90), ("Untilize", 30)]
    with open_run(path) as run:
        assert "| Wait before them | ID |\n| --- | --: | --: | --: |\n| Untilize | 1 | 2.00 s" in export.render(
            run, "md"
        )


def test_a_cut_off_trace_overturns_the_verdict(tmp_path):
    path = trace(tmp_path / "t.csv", [row("Untilize", 30_000), *KINDS])
    path.write_bytes(path.read_bytes()[:-20])
    summary = summary_of(path)
    assert summary.headline == "This run cannot be judged yet: the trace is cut off."
    assert summary.doubts == []


def test_a_failure_leads_and_is_marked_on_its_memory():
    summary = summary_of(DEMO / "wh_oom")
    assert summary.headline.startswith("Fix first: the run ran out of L1")
    l1, dram = summary.memories
    assert (l1.failed_at, dram.failure) == (summary.lead.places[0].operation_id, None)


def test_a_thinned_course_keeps_its_peak(tmp_path):
    calls = [holding(100 * KIB if number == 333 else KIB) for number in range(600)]
    (course,) = summary_of(memory_report(tmp_path, calls)).memories
    assert len(course.levels) < 300
    assert max(level for _, level in course.levels) == course.peak.peak_bytes >= 100 * KIB


def test_a_peak_is_a_lower_bound_when_the_failed_call_is_lost(tmp_path):
    memory_report(tmp_path, [holding(100 * KIB), holding(KIB, name="ttnn.matmul", error="No room")])
    assert "at least" not in summary_of(tmp_path).verdict
    with closing(sqlite3.connect(tmp_path / "db.sqlite")) as connection, connection:
        connection.execute("DELETE FROM operations WHERE name = 'ttnn.matmul'")
    summary = summary_of(tmp_path)
    assert "is at least" in summary.verdict
    assert (summary.memories[0].failure, summary.memories[0].failed_at) == ("A call that the report lost failed", None)


def test_the_chosen_rank_is_judged_named_and_linked(tmp_path):
    memory_report(tmp_path, [holding(10 * KIB), holding(1300 * KIB)])
    with closing(sqlite3.connect(tmp_path / "db.sqlite")) as connection, connection:
        for table in ("operations", "buffers", "captured_graph"):
            connection.execute(f"ALTER TABLE {table} ADD COLUMN rank")
            connection.execute(f"UPDATE {table} SET rank = operation_id - 1")
        connection.execute("ALTER TABLE devices ADD COLUMN rank")
        connection.execute("INSERT INTO devices SELECT * FROM devices")
        connection.execute("UPDATE devices SET rank = rowid - 1")
    first, second = (summary_of(tmp_path, rank=rank) for rank in (0, 1))
    assert (first.lead, second.lead.kind) == (None, "l1_nearly_full")
    assert [summary.memories[0].title[:12] for summary in (first, second)] == ["L1 of rank 0", "L1 of rank 1"]
    assert second.headline.startswith("Fix first on rank 1: L1")
    assert dict(parse_qsl(second.lead.page_query)) == {"rank": "1"}
    assert summary_of(tmp_path).lead == second.lead
    with pytest.raises(ReportError, match="no rank 2"):
        summary_of(tmp_path, rank=2)


def test_the_command_keeps_a_long_label_apart_from_its_figure(tmp_path, cli):
    one_pass = [build.signpost("start"), row("A", 40_000), row("B", 15_000), row("C", 5_000)]
    assert "Device time per pass  60.0 µs" in cli("summary", trace(tmp_path / "t.csv", one_pass * 3)).out
