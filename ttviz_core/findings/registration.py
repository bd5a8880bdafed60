"""What the engine is told about this subject."""

from pathlib import Path

from ttviz_core.engine.database import Database
from ttviz_core.engine.job import Job
from ttviz_core.engine.registry import Derivation, Subject


def _fill(job: Job, database: Database) -> None:
    # Most commands never ask for findings, and should not pay for importing the rules.
    from ttviz_core.findings import ranking

    found, places, ops = ranking.evaluate(database)
    job.write_rows("_findings", found)
    job.write_rows("_finding_places", places)
    job.write_rows("_finding_ops", ops)


SUBJECT = Subject(
    package=Path(__file__).parent, steps=(Derivation(("_findings", "_finding_places", "_finding_ops"), _fill),)
)
