"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.database import Database
from ttviz_core.engine.job import Job
from ttviz_core.engine.registry import Derivation, Subject

_TABLES = ("_findings", "_finding_places", "_finding_parts", "_finding_ops")


def _fill(job: Job, database: Database) -> None:
    # Most commands never ask for findings, and should not pay for importing the rules.
    from ttviz_core.findings import ranking
    from ttviz_core.findings.study import Study

    for table, rows in zip(_TABLES, ranking.evaluate(Study(database)), strict=True):
        job.write_rows(table, rows)


SUBJECT = Subject(package=Path(__file__).parent, steps=(Derivation(_TABLES, _fill),))
