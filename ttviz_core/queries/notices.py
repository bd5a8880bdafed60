"""Doubts about a run's data, as sentences that say what to do."""

from ttviz_core import hardware, units
from ttviz_core.engine.database import Database
from ttviz_core.queries.window import Span, Window, resolve

MODELLED = "The timings of this trace are modelled from the ops' shapes, not measured on a chip."


def about_memory(database: Database) -> list[str]:
    facts = database.query(
        """SELECT has_journal,
            (SELECT count(*) FROM _calls) AS operations,
            (SELECT max(operation_id) FROM _calls WHERE status = 'unfinished') AS unfinished,
            (SELECT max(try_cast(split_part(value, '.', 1) AS INTEGER)) FROM _metadata
                WHERE key = 'schema_version') AS major
        FROM _memory_facts"""
    ).first()
    if facts is None:
        return []
    found = []
    if facts["has_journal"]:
        found.append("The database is still being written, so the run may be unfinished. Open it again later.")
    elif facts["unfinished"] is not None:
        found.append(
            f"Operation {facts['unfinished']} never returned, so the run may be unfinished: hung, "
            "stopped or still going."
        )
    if not facts["operations"]:
        found.append("The memory report holds no operations. Check that enable_logging was on.")
    if (facts["major"] or 0) > 3:
        found.append("The memory report's format is newer than this ttviz knows. Upgrade ttviz if figures look wrong.")
    return found


def about_trace(database: Database, span: Span | None = None) -> list[str]:
    """Timing faults are counted within `span`, by default the default window."""
    files = database.query("FROM _perf_files, _perf_setup ORDER BY host").rows()
    if not files:
        return []
    span = span or resolve(database, Window())
    found = [*span.warnings, *[MODELLED] * any(file["is_modelled"] for file in files)]
    found += [
        f"{file['file']} is cut off inside line {file['cut_off_line']:,}; the whole rows before it are used."
        for file in files
        if file["cut_off_line"]
    ]
    if hardware.find_architecture(files[0]["arch"]) is None:
        found.append(f"There are no peak figures for {files[0]['arch']}, so ops have no percentages or bounds.")
    return found + _about_timings(span)


def _about_timings(span: Span) -> list[str]:
    counts = (
        span.scores()
        .then(
            """SELECT count(*) AS ops, count(device_time_us) AS timed, coalesce(sum(device_time_us), 0) AS total_us,
            list(id ORDER BY id) FILTER (device_time_us IS NULL AND has_timing) AS corrupt_ids
        FROM this WHERE kind = 'device'"""
        )
        .one()
    )
    ops, corrupt = counts["ops"], counts["corrupt_ids"] or []
    found = []
    if corrupt:
        found.append(
            f"Corrupt timings are left out of the totals for {units.count(len(corrupt), 'op')}: "
            f"ID {units.listing(corrupt)}."
        )
    if ops > len(corrupt) and not counts["total_us"]:
        found.append(
            "No device time was recorded. Use a tt-metal build with the profiler, and run under `python -m tracy -r`."
        )
    elif ops - len(corrupt) > counts["timed"]:
        found.append(
            f"Totals are partial: only {counts['timed']:,} of {ops:,} device ops "
            f"({units.percent(100 * counts['timed'] / ops)}) "
            "have a time. The profiler's buffer probably overflowed; call ttnn.ReadDeviceProfiler(device) more often."
        )
    return found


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
