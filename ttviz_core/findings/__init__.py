"""What to look at first in a run. Each module of `rules/` is one rule, with a `find(subject)` that yields findings."""

from ttviz_core.engine import steps
from ttviz_core.engine.database import Database
from ttviz_core.ingest.job import Job


def _fill(job: Job, database: Database) -> None:
    # Most commands never ask for findings, and should not pay for importing the rules.
    from ttviz_core.findings import ranking

    found, places = ranking.evaluate(database)
    job.write_rows("_findings", found)
    job.write_rows("_finding_places", places)


def register() -> None:
    steps.add(steps.Derivation(("_findings", "_finding_places"), _fill))
