"""Doubts about a memory report, each with what to do about it."""

from collections.abc import Iterator

from ttviz_core.basics import units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.engine.database import Database


def memory_doubts(database: Database) -> Iterator[Doubt]:
    facts = database.query(
        """SELECT has_journal, has_other_capture, notes,
            (SELECT count(*) FROM _calls) AS operations,
            (SELECT max(operation_id) FROM _calls WHERE status = 'unfinished') AS unfinished,
            (SELECT max(value) FROM _metadata WHERE key = 'stopped_by') AS stopped_by,
            (SELECT bool_or(status = 'failed') FROM _calls) AS has_failed,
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
    elif facts["stopped_by"] and not facts["has_failed"]:
        fact = f"The recording was ended by {facts['stopped_by'].rstrip('.')}. What would have run next is unknown."
        remedy = "If the model had more to do, let it finish, and record it again with `ttviz record`."
        yield Doubt("stopped_early", "The program stopped before its end", fact, remedy)
    if facts["has_other_capture"]:
        fact = (
            "The graph_capture.json beside the database was not imported into it. When tests share a report_name, "
            "the database keeps the first one, so a later test's report was probably lost."
        )
        remedy = (
            "Run `python -m ttnn.graph_report graph_capture.json NEW_FOLDER` to get it back, "
            "or record with `ttviz record`, which keeps each test apart."
        )
        yield Doubt("lost_report", "A later test's report was not imported", fact, remedy)
    if not facts["operations"]:
        fact = "The memory report holds no operations."
        yield Doubt("empty_report", "The memory report is empty", fact, "Record it again with `ttviz record`.")
    if (facts["major"] or 0) > 3:
        fact = "The memory report's format is newer than this ttviz knows."
        yield Doubt("newer_format", "The memory report may be misread", fact, "Upgrade ttviz if figures look wrong.")
    if database.has("dry"):
        yield from _about_dry_capture(database)


def _about_dry_capture(database: Database) -> Iterator[Doubt]:
    for difference in database.query("SELECT difference FROM _dry_matches WHERE difference IS NOT NULL").column():
        fact = f"The capture in the folder dry is not joined to this report: {difference}."
        remedy = "Record both again with `ttviz record`."
        yield Doubt("dry_capture_differs", "The dry capture was left out", fact, remedy)
    squeezed = database.query(
        """SELECT operation_id, c.name, roomy_cb_bytes FROM _launches JOIN _calls c USING (rank, operation_id)
        WHERE roomy_cb_bytes IS NOT NULL ORDER BY rank, operation_id, step"""
    ).rows()
    if squeezed:
        first, others = squeezed[0], len({row["operation_id"] for row in squeezed}) - 1
        fact = (
            f"Operation {first['operation_id']} ({first['name']}) takes {units.size(first['roomy_cb_bytes'])} of "
            "scratch space per core when L1 is empty. Here it ran with less room, so it chose smaller blocks, "
            "whose size no capture shows."
        )
        if others:
            fact += f" So did {units.count(others, 'later one')}."
        remedy = "Smaller blocks can be slower. Give it a program_config to fix their size."
        yield Doubt("blocks_fitted_to_l1", "An operation fitted its blocks to the free L1", fact, remedy)
