"""Doubts about a trace, each with what to do about it."""

from collections.abc import Iterator

from ttviz_core.basics import hardware, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.engine.database import Database
from ttviz_core.ingest.csv_tidy import ORIGINAL
from ttviz_core.perf.answers.trace import MODELLED, Window
from ttviz_core.perf.window import ResolvedWindow, resolve

UNTIMED_CAUSES = (
    "Either the profiler's buffer overflowed (raise --op-support-count, or call ttnn.ReadDeviceProfiler(device) more "
    "often), or those ops were captured into a trace that was never replayed."
)


def trace_doubts(database: Database, resolved: ResolvedWindow | None = None) -> Iterator[Doubt]:
    """Timing faults are counted within `resolved`, by default the default window."""
    files = database.query("FROM _perf_files, _perf_setup ORDER BY host").rows()
    if not files:
        return
    yield from resolved.doubts if resolved else ()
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
    yield from _timing_doubts(resolved or resolve(database, Window()))


def _timing_doubts(resolved: ResolvedWindow) -> Iterator[Doubt]:
    query = """SELECT count(*) AS ops, count(device_time_us) AS timed, coalesce(sum(device_time_us), 0) AS total_us,
            list(id ORDER BY id) FILTER (device_time_us IS NULL AND has_timing) AS corrupt_ids
        FROM this WHERE kind = 'device'"""
    counts = resolved.scores().then(query).one()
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
            UNTIMED_CAUSES,
        )
