"""Asking about a report where it lies. The host's python3 does the reading, and only the answer travels."""

from pathlib import Path
from typing import Any

import orjson

from ttviz_core.basics import progress, settings, units
from ttviz_core.basics.doubt import Doubt
from ttviz_core.basics.errors import QueryError
from ttviz_core.basics.query_result import QueryResult
from ttviz_core.memory.memory_db import MEMORIES
from ttviz_core.remote.answers import MemoryInPlace, OpCodeSum, PeakBetweenOperations, RecordedError, TraceInPlace
from ttviz_core.remote.errors import RemoteError
from ttviz_core.remote.listing import RemoteReport
from ttviz_core.remote.session import Session, complaint

_MAX_ANSWER_BYTES = 40 << 20


def summary(session: Session, report: RemoteReport) -> MemoryInPlace | TraceInPlace:
    found = _ask(session, report, None, None)
    if report.kind == "memory":
        peaks = [PeakBetweenOperations(**peak) for peak in found.pop("peaks")]
        errors = [RecordedError(**error) for error in found.pop("errors")]
        return MemoryInPlace(peaks=peaks, errors=errors, **found)
    op_codes = [OpCodeSum(**row) for row in found.pop("op_codes")]
    return TraceInPlace(op_codes=op_codes, **found)


def query(session: Session, report: RemoteReport, text: str) -> QueryResult:
    """One SELECT, in SQLite's dialect, on the report's own tables."""
    if not text.strip() or "\0" in text or text.encode(errors="replace").decode() != text:
        raise QueryError("The query is empty, or is not plain text. Type one SELECT statement.")
    found = _ask(session, report, text, settings.sql_seconds())
    names, rows = found["columns"], [tuple(row) for row in found["rows"]]
    # SQLite allows a name twice, which neither a table on the screen nor JSON does.
    columns = [name if names.index(name) == i else f"{name} ({i + 1})" for i, name in enumerate(names)]
    fact = f"Only the first {units.count(len(rows), 'row')} came back."
    cut = Doubt("rows_cut", "Rows were left out", fact, "Narrow the query, or sync the report.")
    return QueryResult(columns, rows, cut if found["is_cut"] else None)


def caveat(report: RemoteReport) -> str | None:
    if report.has_journal:
        return "The run may still be writing. Its latest rows are in a journal, which is read only after a sync."
    if len(report.traces) > 1:
        newest, *older = report.traces
        return f"Only the folder's newest run, {newest}, is read here. Sync it to see {units.listing(older, 3)}."
    return None


def _ask(session: Session, report: RemoteReport, text: str | None, seconds: float | None) -> dict[str, Any]:
    if "python3" not in session.tools:
        raise RemoteError(f"{session.host} offers no python3 to read the report with. Install it, or sync the report.")
    name = next(iter(report.traces.values()), "db.sqlite")
    if name not in report.files or name.endswith(".zst"):
        raise RemoteError(f"{report.name} has no plain db.sqlite or ops CSV to read in place. Sync it instead.")
    request = {
        "kind": report.kind,
        "path": f"{report.folder.rstrip('/')}/{name}",
        "query": text,
        "seconds": seconds,
        "rows": settings.sql_rows(),
        "memory_bytes": settings.sql_memory_mb() << 20,
        "memories": MEMORIES,
    }
    # The request is one line of ASCII in a quoted here-document, so nothing in it is ever read by the shell.
    program = Path(__file__).with_name("on_host.py").read_text(encoding="utf-8")
    script = f"python3 -I -B -S - <<'TTVIZ_END'\n{program}\nmain({orjson.dumps(request).decode()!a})\nTTVIZ_END"

    def pulse() -> None:
        progress.report(f"Reading {report.name} on {session.host}", 0)

    with session.run(script, pulse) as output:
        while (line := output.readline(_MAX_ANSWER_BYTES)) == b"\n":
            pulse()
        try:
            answer: dict[str, Any] = orjson.loads(line)
        except ValueError as error:
            session.require_alive()
            raise RemoteError(
                f"python3 on {session.host} gave no answer ({complaint(output) or 'it was stopped'}). "
                "It must be 3.6 or later, with sqlite3; else sync the report."
            ) from error
    if "failure" in answer:
        raise _failure(report, answer["failure"], str(answer.get("detail", "")).partition("\n")[0])
    return answer


def _failure(report: RemoteReport, word: str, detail: str) -> Exception:
    of_queries = {
        "not read-only": "Only a single SELECT can run in place. Nothing on the host is ever changed.",
        "query": f"SQLite on the host says: {detail}. The summary lists the report's own tables and columns.",
        "time": f"The query took over {settings.sql_seconds():g} s (TTVIZ_SQL_SECONDS). Narrow it, or raise the limit.",
        "memory": f"That needs over {settings.sql_memory_mb():,} MB of the host's memory (TTVIZ_SQL_MEMORY_MB). "
        "Raise the limit, or sync the report.",
    }
    if word in of_queries:
        return QueryError(of_queries[word])
    return RemoteError(
        f"{report.name} cannot be read in place: {detail or f'it is {word}'}. "
        "Check its permissions, and that the run has finished."
    )
