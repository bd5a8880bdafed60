"""Doubts about a run's data, each with what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from ttviz_core import hardware, units
from ttviz_core.engine.database import Database
from ttviz_core.ingest.csv_tidy import ORIGINAL
from ttviz_core.queries.window import Span, Window, resolve

MODELLED = "The timings of this trace are modelled from the ops' shapes, not measured on a chip."


class Doubt(NamedTuple):
    kind: str
    title: str
    fact: str
    remedy: str


def about_memory(database: Database) -> list[str]:
    return [f"{doubt.fact} {doubt.remedy}" for doubt in memory_doubts(database)]


def about_trace(database: Database, span: Span | None = None) -> list[str]:
    return [*(span.warnings if span else ()), *(f"{d.fact} {d.remedy}" for d in trace_doubts(database, span))]


def memory_doubts(database: Database) -> Iterator[Doubt]:
    facts = database.query(
        """SELECT has_journal, notes,
            (SELECT count(*) FROM _calls) AS operations,
            (SELECT max(operation_id) FROM _calls WHERE status = 'unfinished') AS unfinished,
            (SELECT max(try_cast(split_part(value, '.', 1) AS INTEGER)) FROM _metadata WHERE key = 'schema_version')
                AS major
        FROM _memory_facts"""
    ).first()
    if facts is None:
        return
    for note in facts["notes"]:
        yield Doubt("side_file", "A file of the report cannot be read", note, "Copy it again.")
    if facts["has_journal"]:
        fact = "The database is still being written, so the run may be unfinished."
        yield Doubt("still_writing", "The memory report is still being written", fact, "Open it again later.")
    elif facts["unfinished"] is not None:
        fact = (
            f"Operation {facts['unfinished']} never returned, so the run may be unfinished: hung, "
            "stopped or still going."
        )
        yield Doubt("unfinished", "The run did not finish", fact, "The figures cover what ran before it.")
    if not facts["operations"]:
        fact = "The memory report holds no operations."
        yield Doubt("empty_report", "The memory report is empty", fact, "Check that enable_logging was on.")
    if (facts["major"] or 0) > 3:
        fact = "The memory report's format is newer than this ttviz knows."
        yield Doubt("newer_format", "The memory report may be misread", fact, "Upgrade ttviz if figures look wrong.")


def trace_doubts(database: Database, span: Span | None = None) -> Iterator[Doubt]:
    """Timing faults are counted within `span`, by default the default window."""
    files = database.query("FROM _perf_files, _perf_setup ORDER BY host").rows()
    if not files:
        return
    if any(file["is_modelled"] for file in files):
        yield Doubt(
            "modelled_timings", "The timings are modelled", MODELLED, "Profile a real run before acting on them."
        )
    for file in files:
        if file["cut_off_line"]:
            fact = f"{file['file']} is cut off inside line {file['cut_off_line']:,}; the whole rows before it are used."
            yield Doubt("cut_off", "The trace is cut off", fact, "Copy the file again to get the rest.")
        for note in file["notes"]:
            yield Doubt("saved_again", "The trace was changed after it was recorded", note, ORIGINAL)
    if hardware.find_architecture(files[0]["arch"]) is None:
        fact = f"There are no peak figures for {files[0]['arch']}, so ops have no percentages or bounds."
        yield Doubt("unknown_chip", "Efficiency cannot be judged on this chip", fact, "Go by device time.")
    yield from _timing_doubts(span or resolve(database, Window()))


def _timing_doubts(span: Span) -> Iterator[Doubt]:
    query = """SELECT count(*) AS ops, count(device_time_us) AS timed, coalesce(sum(device_time_us), 0) AS total_us,
            list(id ORDER BY id) FILTER (device_time_us IS NULL AND has_timing) AS corrupt_ids
        FROM this WHERE kind = 'device'"""
    counts = span.scores().then(query).one()
    ops, corrupt = counts["ops"], counts["corrupt_ids"] or []
    if corrupt:
        yield Doubt(
            "corrupt_timings",
            "Some timings are corrupt",
            f"Corrupt timings are left out of the totals for {units.count(len(corrupt), 'op')}: "
            f"ID {units.listing(corrupt)}.",
            "Record the run again if those ops matter.",
        )
    if ops > len(corrupt) and not counts["total_us"]:
        yield Doubt(
            "no_timings",
            "The trace has no device times",
            "No device time was recorded.",
            "Use a tt-metal build with the profiler, and run under `python -m tracy -r`.",
        )
    elif ops - len(corrupt) > counts["timed"]:
        yield Doubt(
            "missing_timings",
            "Some ops have no time",
            f"Totals are partial: only {counts['timed']:,} of {ops:,} device ops "
            f"({units.percent(100 * counts['timed'] / ops)}) have a time.",
            "The profiler's buffer probably overflowed; call ttnn.ReadDeviceProfiler(device) more often.",
        )


def about_link(database: Database) -> tuple[bool, str] | None:
    """Whether the two reports are linked, and a sentence on how well or why not. None unless the run has both."""
    status = database.query("FROM link_status").first()
    if status is None:
        return None
    if status["reason"]:
        return False, f"The reports are not linked. {status['reason']}"
    share = units.percent(100 * status["linked"] / status["launches"])
    how = "by call id" if status["method"] == "ids" else "by op order"
    how += " and confirmed by shapes" if status["shapes_compared"] else ""
    passes = f", in the last of {status['passes']} whole passes" if status["passes"] > 1 else ""
    return (
        True,
        f"{status['linked']:,} of {status['launches']:,} device operations ({share}) are linked to the trace "
        f"{how}{passes}.",
    )
